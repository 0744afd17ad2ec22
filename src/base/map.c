#include "base/map.h"

#include <string.h>

#include "base/memory.h"

static void map_grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->entries = ecalloc(map->capacity, sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].value.number)
            *map_probe_(map, old.entries[i].key) = old.entries[i];
    free(old.entries);
}

static void map_put(struct map *map, uint64_t key, union map_value value)
{
    if (map->count * 3 >= map->capacity * 2)
        map_grow(map);
    struct map_entry *entry = map_probe_(map, key);
    map->count += !entry->value.number;
    *entry = (struct map_entry){key, value};
}

void map_put_number(struct map *map, uint64_t key, uint64_t number)
{
    map_put(map, key, (union map_value){.number = number});
}

void map_put_pointer(struct map *map, uint64_t key, void *pointer)
{
    map_put(map, key, (union map_value){.pointer = pointer});
}

void map_remove(struct map *map, uint64_t key)
{
    if (!map_get(map, key).number)
        return;
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(map_probe_(map, key) - map->entries);
    /* Entries that probed past the hole move back into it, so that no tombstone is needed. */
    for (size_t i = (hole + 1) & mask; map->entries[i].value.number; i = (i + 1) & mask) {
        if (((i - map_home_(map, map->entries[i].key)) & mask) >= ((i - hole) & mask)) {
            map->entries[hole] = map->entries[i];
            hole = i;
        }
    }
    map->entries[hole].value.number = 0;
    map->count--;
}

void map_clear(struct map *map)
{
    if (map->count)
        memset(map->entries, 0, map->capacity * sizeof *map->entries);
    map->count = 0;
}

void map_deinit(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}
