/* A hash map from 64-bit keys to numbers or pointers. A zeroed one is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Zero (or NULL) stands for "absent" and cannot be stored. */
union map_value {
    uint64_t number;
    void *pointer;
};

struct map_entry {
    uint64_t key;
    union map_value value;
};

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

static inline uint64_t map_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static inline size_t map_home_(const struct map *map, uint64_t key)
{
    return ((key ^ key >> 29) * 0x9e3779b97f4a7c15U >> 32) & (map->capacity - 1);
}

static inline struct map_entry *map_probe_(const struct map *map, uint64_t key)
{
    size_t i = map_home_(map, key);
    while (map->entries[i].value.number && map->entries[i].key != key)
        i = (i + 1) & (map->capacity - 1);
    return &map->entries[i];
}

static inline union map_value map_get(const struct map *map, uint64_t key)
{
    return map->capacity ? map_probe_(map, key)->value : (union map_value){0};
}

/* Starts to fetch the key's place into the cache. gcc 12 drops a call of this as having no effect,
 * unless it is inlined first. */
__attribute__((always_inline)) static inline void map_prefetch(const struct map *map, uint64_t key)
{
    if (map->capacity)
        __builtin_prefetch(&map->entries[map_home_(map, key)]);
}

void map_put_number(struct map *map, uint64_t key, uint64_t number);
void map_put_pointer(struct map *map, uint64_t key, void *pointer);
void map_remove(struct map *map, uint64_t key);

/* Empties it, and keeps its room. */
void map_clear(struct map *map);
void map_deinit(struct map *map);
