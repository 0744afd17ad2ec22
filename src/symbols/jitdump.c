#include "symbols/jitdump.h"

#include "base/numbers.h"

#define JITDUMP_MAGIC 0x4A695444U
#define V8_PADDING 0xDEADBEEFU

enum {
    LATEST_VERSION = 2,
    FLAG_TICK_TIMES = 1,
};

enum record_type {
    CODE_LOAD = 0,
    CODE_MOVE = 1,
    DEBUG_INFO = 2,
};

struct file_header {
    uint32_t magic, version, size, machine, padding, pid;
    uint64_t time, flags;
};

struct record_header {
    uint32_t type, size;
    uint64_t time;
};

/* The name follows, and then the code. */
struct load_record {
    struct record_header header;
    uint32_t pid, tid;
    uint64_t virtual_address, start, size, index;
};

struct move_record {
    struct record_header header;
    uint32_t pid, tid;
    uint64_t virtual_address, old_start, start, size, index;
};

/* The entries follow. */
struct debug_record {
    struct record_header header;
    uint64_t start, entry_count;
};

_Static_assert(sizeof(struct file_header) == JITDUMP_HEADER_SIZE, "the format fixes it");

static void stop(struct jitdump *dump, enum jitdump_state state)
{
    dump->state = state;
    if (dump->loads.count)
        vec_push(&dump->loads,
                 (struct jit_code_load){.end = UINT64_MAX, .time = vec_last(&dump->loads)->time});
}

static void take_header(struct jitdump *dump)
{
    struct file_header header;
    memcpy(&header, dump->record.items, sizeof header);
    memcpy(dump->header, &header, sizeof header);
    if (header.magic != JITDUMP_MAGIC || header.version > LATEST_VERSION ||
        header.size < sizeof header || header.flags & ~(uint64_t)FLAG_TICK_TIMES) {
        stop(dump, JITDUMP_FOREIGN);
        return;
    }
    dump->has_header = true;
    dump->has_tick_times = header.flags & FLAG_TICK_TIMES;
    dump->lines.is_v8 = header.padding == V8_PADDING;
    dump->bytes_to_skip = header.size - sizeof header;
    vec_push(&dump->names, '\0');
}

static void add_load(struct jitdump *dump, struct jit_code_load load, uint64_t index)
{
    if (load.end < load.start) {
        stop(dump, JITDUMP_DAMAGED);
    } else if (dump->loads.count == JITDUMP_MAX_CODES ||
               dump->names.count > JITDUMP_MAX_NAME_BYTES) {
        stop(dump, JITDUMP_TOO_LARGE);
    } else {
        vec_push(&dump->loads, load);
        map_put_number(&dump->loads_by_index, index, dump->loads.count);
    }
}

static struct jit_line_table take_lines(struct jitdump *dump, const struct load_record *load,
                                        const char *name)
{
    struct debug_record debug;
    size_t size = dump->debug_record.count;
    if (size < sizeof debug)
        return (struct jit_line_table){0};
    memcpy(&debug, dump->debug_record.items, sizeof debug);
    if (debug.start != load->start)
        return (struct jit_line_table){0};
    dump->debug_record.count = 0;
    return jit_lines_add(&dump->lines,
                         &(struct jit_debug_info){.bytes = dump->debug_record.items + sizeof debug,
                                                  .size = size - sizeof debug,
                                                  .entry_count = debug.entry_count,
                                                  .code_start = load->start,
                                                  .code_size = load->size,
                                                  .name = name});
}

static void take_load(struct jitdump *dump)
{
    struct load_record record;
    if (dump->record.count < sizeof record) {
        stop(dump, JITDUMP_DAMAGED);
        return;
    }
    memcpy(&record, dump->record.items, sizeof record);
    AUTO_FREE char *name = estrndup((const char *)dump->record.items + sizeof record,
                                    dump->record.count - sizeof record);
    struct jit_code_load load = {.start = record.start,
                                 .end = record.start + record.size,
                                 .time = record.header.time,
                                 .name_at = *name ? (uint32_t)dump->names.count : 0,
                                 .lines = take_lines(dump, &record, name)};
    vec_append(&dump->names, name, strlen(name) + 1);
    add_load(dump, load, record.index);
}

static void take_move(struct jitdump *dump)
{
    struct move_record record;
    if (dump->record.count < sizeof record) {
        stop(dump, JITDUMP_DAMAGED);
        return;
    }
    memcpy(&record, dump->record.items, sizeof record);
    size_t number = map_get(&dump->loads_by_index, record.index).number;
    struct jit_code_load load = {0};
    if (number && dump->loads.items[number - 1].start == record.old_start)
        load = dump->loads.items[number - 1];
    load.start = record.start;
    load.end = record.start + record.size;
    load.time = record.header.time;
    add_load(dump, load, record.index);
}

static struct record_header header_of_record(const struct jitdump *dump)
{
    struct record_header header;
    memcpy(&header, dump->record.items, sizeof header);
    return header;
}

static void take_record(struct jitdump *dump)
{
    struct record_header header = header_of_record(dump);
    dump->bytes_to_skip = saturating_sub(header.size, dump->record.count);
    if (header.size < sizeof header) {
        stop(dump, JITDUMP_DAMAGED);
    } else if (header.type == CODE_LOAD) {
        take_load(dump);
    } else if (header.type == CODE_MOVE) {
        take_move(dump);
    } else if (header.type == DEBUG_INFO) {
        dump->debug_record.count = 0;
        if (!dump->bytes_to_skip)
            vec_append(&dump->debug_record, dump->record.items, dump->record.count);
    }
}

/* How much of the unfinished record is needed, as far as its bytes so far tell. */
static size_t wanted_size(const struct jitdump *dump)
{
    if (!dump->has_header)
        return sizeof(struct file_header);
    if (dump->record.count < sizeof(struct record_header))
        return sizeof(struct record_header);
    struct record_header header = header_of_record(dump);
    size_t most = header.type == DEBUG_INFO ? JITDUMP_MAX_DEBUG_RECORD
                                            : sizeof(struct load_record) + JITDUMP_MAX_NAME;
    return max_u64(min_u64(header.size, most), sizeof header);
}

/* Gives the number of bytes that it has used. */
static size_t feed_record(struct jitdump *dump, const uint8_t *bytes, size_t size)
{
    size_t used = min_u64(size, dump->bytes_to_skip);
    dump->bytes_to_skip -= used;
    if (used)
        return used;
    used = min_u64(size, wanted_size(dump) - dump->record.count);
    vec_append(&dump->record, bytes, used);
    if (dump->record.count < wanted_size(dump))
        return used;
    if (dump->has_header)
        take_record(dump);
    else
        take_header(dump);
    dump->record.count = 0;
    return used;
}

void jitdump_feed(struct jitdump *dump, const uint8_t *bytes, size_t size)
{
    for (size_t at = 0; at < size && dump->state == JITDUMP_SOUND;)
        at += feed_record(dump, bytes + at, size - at);
    dump->byte_count += size;
    if (dump->byte_count > JITDUMP_MAX_BYTES && dump->state == JITDUMP_SOUND)
        stop(dump, JITDUMP_TOO_LARGE);
}

void jitdump_deinit(struct jitdump *dump)
{
    vec_deinit(&dump->loads);
    vec_deinit(&dump->names);
    vec_deinit(&dump->record);
    vec_deinit(&dump->debug_record);
    map_deinit(&dump->loads_by_index);
    jit_lines_deinit(&dump->lines);
}
