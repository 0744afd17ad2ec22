/* The code that a JIT compiler lists in jit-PID.dump, with its times and lines. The format is in
 * tools/perf/Documentation/jitdump-specification.txt of Linux. */
#pragma once

#include "base/map.h"
#include "symbols/jitdump_lines.h"

enum {
    JITDUMP_HEADER_SIZE = 40,
    JITDUMP_MAX_NAME = 4096,
    JITDUMP_MAX_CODES = 2 << 20,
    JITDUMP_MAX_NAME_BYTES = 256 << 20,
    JITDUMP_MAX_DEBUG_RECORD = 4 << 20,
};
#define JITDUMP_MAX_BYTES (UINT64_C(4) << 30)

/* What a load or a move has put at some addresses. */
struct jit_code_load {
    uint64_t start, end;
    uint64_t time;    /* on the program's clock */
    uint32_t name_at; /* 0 if nothing is known of the code */
    struct jit_line_table lines;
};

enum jitdump_state {
    JITDUMP_SOUND,
    JITDUMP_FOREIGN, /* its header is of another format, version or byte order */
    JITDUMP_DAMAGED,
    JITDUMP_TOO_LARGE,
};

/* A zeroed one is empty. */
struct jitdump {
    /* In the order of the file. If reading had to stop, the last one covers all addresses and has
     * no name, since any of them may have been used again. */
    VEC(struct jit_code_load) loads;
    enum jitdump_state state;
    bool has_header, has_tick_times;
    uint8_t header[JITDUMP_HEADER_SIZE];
    uint64_t byte_count;

    VEC(char) names;
    struct jit_lines lines;
    struct map loads_by_index;
    VEC(uint8_t) record, debug_record; /* the unfinished one, and one that awaits its load */
    uint64_t bytes_to_skip;
};

/* Takes the next bytes of the file. */
void jitdump_feed(struct jitdump *dump, const uint8_t *bytes, size_t size);

/* Whether the bytes so far end in the middle of something. */
static inline bool jitdump_is_cut(const struct jitdump *dump)
{
    return dump->state == JITDUMP_SOUND &&
           (!dump->has_header || dump->record.count || dump->bytes_to_skip);
}

/* NULL if it has none. It lasts until the next feed. */
static inline const char *jitdump_name(const struct jitdump *dump, const struct jit_code_load *load)
{
    return load->name_at ? dump->names.items + load->name_at : NULL;
}

void jitdump_deinit(struct jitdump *dump);
