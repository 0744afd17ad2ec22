/* A set of heap blocks, by address. Any thread may use it at any time, with no lock. It is a sparse
 * bitmap, so it takes about a 64th of the memory that its blocks are spread over. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "runtime/macros.h"

enum {
    ADDRESS_SET_GRAIN_BITS = 3, /* no two blocks start closer than this */
    ADDRESS_SET_LEAF_BITS = 25,
    ADDRESS_SET_NODE_BITS = 10, /* twice over, which covers 48 bits of address */
    ADDRESS_SET_FANOUT = 1 << ADDRESS_SET_NODE_BITS,
};

/* Zeroed, it is empty. The root points to nodes like itself, and those to bitmaps. */
struct address_set {
    void *_Atomic children[ADDRESS_SET_FANOUT];
};

struct address_path {
    size_t node, leaf, word;
    uint64_t bit;
};

ALWAYS_INLINE struct address_path address_path_of(const void *block)
{
    uint64_t grain = (uintptr_t)block >> ADDRESS_SET_GRAIN_BITS;
    uint64_t leaf = grain >> ADDRESS_SET_LEAF_BITS;
    return (struct address_path){.node = leaf / ADDRESS_SET_FANOUT % ADDRESS_SET_FANOUT,
                                 .leaf = leaf % ADDRESS_SET_FANOUT,
                                 .word = grain % (1 << ADDRESS_SET_LEAF_BITS) / 64,
                                 .bit = UINT64_C(1) << grain % 64};
}

/* False if there is no memory for it. It may make system calls, so call it aside. */
bool address_set_add(struct address_set *set, const void *block);

/* Gives whether the block was there. */
ALWAYS_INLINE bool address_set_remove(struct address_set *set, const void *block)
{
    struct address_path path = address_path_of(block);
    struct address_set *node = RELAXED(set->children[path.node]);
    _Atomic uint64_t *words = node ? RELAXED(node->children[path.leaf]) : NULL;
    if (LIKELY(!words || !(RELAXED(words[path.word]) & path.bit)))
        return false;
    words[path.word] &= ~path.bit;
    return true;
}
