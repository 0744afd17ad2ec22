/* The names that a JIT compiler lists in /tmp/perf-PID.map, as lines of "START SIZE NAME". */
#pragma once

#include <stdint.h>

#include "base/vec.h"

enum {
    PERF_MAP_MAX_LINE = 4096,
    PERF_MAP_MAX_ENTRIES = 4 << 20,
};

struct jit_function {
    uint64_t start, end;
    uint64_t reach; /* the greatest end of this entry and those sorted before it */
    size_t name_at; /* grows with each entry, so it also tells which is the newest */
};

/* A zeroed map is empty. */
struct perf_map {
    VEC(struct jit_function) functions;
    VEC(char) names;
    VEC(char) line; /* the unfinished last line */
    bool sorted;
};

/* Takes the next bytes of the file. Bad lines are passed over and long ones are cut. */
void perf_map_feed(struct perf_map *map, const char *bytes, size_t size);

/* The name given last to code at `address`, or NULL. It lasts until the next feed. */
const char *perf_map_find(struct perf_map *map, uint64_t address);

void perf_map_deinit(struct perf_map *map);
