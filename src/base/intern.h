/* Numbers distinct byte strings from 1 up, in the order first seen. A zeroed table is empty. */
#pragma once

#include <stdbool.h>

#include "base/map.h"
#include "base/vec.h"

struct intern_table {
    struct map by_hash;
    VEC(char) bytes;
    VEC(size_t) ends;
};

/* `added`, unless NULL, tells whether the key was new. */
uint32_t intern(struct intern_table *table, const void *key, size_t size, bool *added);
void intern_deinit(struct intern_table *table);

uint64_t hash_bytes(const void *bytes, size_t size);
