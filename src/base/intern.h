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

/* The same for keys that fit in 64 bits, in a map that holds nothing else. */
static inline uint32_t intern_u64(struct map *map, uint64_t key)
{
    uint64_t number = map_get(map, key).number;
    if (number)
        return (uint32_t)number;
    map_put_number(map, key, map->count + 1);
    return (uint32_t)map->count;
}

uint64_t hash_bytes(const void *bytes, size_t size);
