/* A total must count a recursion once, at its outermost call. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

/* An entry of a tree. Parents come before children; entry 0 is the root. Set the first two. */
struct tree_entry {
    uint32_t parent, key;
    uint32_t first_child, next_sibling;
    bool is_outermost; /* no entry above it has its key */
};

/* Fills in the rest of the entries, which must be zero. Every key is below `key_count`. */
void tree_find_outermost(struct tree_entry *entries, size_t count, size_t key_count);
