#include "fuzz.h"

#include "symbols/perf_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(perf_map_deinit) struct perf_map map = {0};
    perf_map_feed(&map, (const char *)data, size / 2);
    perf_map_find(&map, 0x1000);
    perf_map_feed(&map, (const char *)data + size / 2, size - size / 2);
    perf_map_find(&map, 0);
    vec_each(function, &map.functions) {
        const char *name = perf_map_find(&map, function->start);
        if (map.functions.count < 1000 && (!name || strlen(name) > PERF_MAP_MAX_LINE))
            abort();
    }
    return 0;
}
