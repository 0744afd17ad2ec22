#include "symbols/perf_map.h"

#include "base/numbers.h"

enum {
    MAX_OVERLAPS = 1000
};

static void add_line(struct perf_map *map, const char *line)
{
    char *after_start;
    char *name;
    uint64_t start = strtoull(line, &after_start, 16);
    uint64_t size = strtoull(after_start, &name, 16);
    size_t gap = strspn(name, " \t");
    size_t length = strcspn(name + gap, "\r");
    if (start + size <= start || !gap || !length || map->functions.count == PERF_MAP_MAX_ENTRIES)
        return;
    vec_push(
        &map->functions,
        (struct jit_function){.start = start, .end = start + size, .name_at = map->names.count});
    vec_append(&map->names, name + gap, length);
    vec_push(&map->names, '\0');
    map->sorted = false;
}

void perf_map_feed(struct perf_map *map, const char *bytes, size_t size)
{
    for (const char *end = bytes + size; bytes < end;) {
        const char *newline = memchr(bytes, '\n', (size_t)(end - bytes));
        size_t length = (size_t)((newline ? newline : end) - bytes);
        vec_append(&map->line, bytes, min_u64(length, PERF_MAP_MAX_LINE - map->line.count));
        if (!newline)
            return;
        vec_push(&map->line, '\0');
        add_line(map, map->line.items);
        map->line.count = 0;
        bytes = newline + 1;
    }
}

const char *perf_map_find(struct perf_map *map, uint64_t address)
{
    if (!map->sorted) {
        vec_sort(&map->functions, compare_starts);
        uint64_t reach = 0;
        vec_each(function, &map->functions) {
            reach = max_u64(reach, function->end);
            function->reach = reach;
        }
        map->sorted = true;
    }
    const struct jit_function *floor = vec_floor(&map->functions, address);
    size_t candidates = floor ? (size_t)(floor - map->functions.items) + 1 : 0;
    const struct jit_function *newest = NULL;
    for (size_t back = 0; back < min_u64(candidates, MAX_OVERLAPS); back++) {
        const struct jit_function *function = floor - back;
        if (function->reach <= address)
            break;
        if (address < function->end && (!newest || function->name_at > newest->name_at))
            newest = function;
    }
    return newest ? map->names.items + newest->name_at : NULL;
}

void perf_map_deinit(struct perf_map *map)
{
    vec_deinit(&map->functions);
    vec_deinit(&map->names);
    vec_deinit(&map->line);
}
