#include "base/intern.h"

uint64_t hash_bytes(const void *bytes, size_t size)
{
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, size - at < 8 ? size - at : 8);
        hash = (hash ^ word) * 0x9fb21c651e98df25U;
        hash ^= hash >> 32;
    }
    return hash;
}

static bool holds(const struct intern_table *table, uint64_t id, const void *key, size_t size)
{
    size_t start = id > 1 ? table->ends.items[id - 2] : 0;
    return table->ends.items[id - 1] - start == size &&
           memcmp(table->bytes.items + start, key, size) == 0;
}

uint32_t intern(struct intern_table *table, const void *key, size_t size, bool *added)
{
    uint64_t hash = hash_bytes(key, size);
    uint64_t id;
    while ((id = map_get(&table->by_hash, hash).number) && !holds(table, id, key, size))
        hash++;
    if (added)
        *added = !id;
    if (id)
        return (uint32_t)id;
    vec_append(&table->bytes, key, size);
    vec_push(&table->ends, table->bytes.count);
    map_put_number(&table->by_hash, hash, table->ends.count);
    return (uint32_t)table->ends.count;
}

void intern_deinit(struct intern_table *table)
{
    map_deinit(&table->by_hash);
    vec_deinit(&table->bytes);
    vec_deinit(&table->ends);
}
