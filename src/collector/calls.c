/* Reads the tables in which traced processes sum their calls, and writes what each path has gained
 * since the last reading. The tables are not trusted. */
#include <sys/mman.h>

#include "collector/state.h"

enum {
    MAX_TABLES = 8192,
    MAX_PATH_DEPTH = 4096, /* deeper calls are put under [truncated] */
};

/* What has been written of a node. */
struct path {
    uint64_t calls;
    int64_t total, self;
    uint32_t stack, depth; /* in this file; 0 until needed */
    uint32_t thread;
};

struct call_source {
    struct call_table *table;
    size_t room; /* the nodes that are mapped here */
    VEC(struct path) paths;
    uint64_t overhead, lost;
};

int collector_add_call_table(struct collector *collector, pid_t pid)
{
    struct instrumented_process *instrumented = find_or_add_process(collector, pid);
    int fd = -1;
    struct call_table *table =
        collector->planner && collector->table_count < MAX_TABLES
            ? shared_memory_create("sprof-calls", call_table_size(CALL_NODES),
                                   call_table_size(CALL_FIRST_NODES), &fd)
            : NULL;
    if (!table) {
        collector->loss_causes |= 1U << LOSS_NO_MEMORY;
        return -1;
    }
    tick_clock_update(&collector->clock);
    table->state = collector->recording ? RING_RECORDING : RING_PAUSED;
    table->uses_ticks = collector->clock.uses_ticks;
    table->long_call = (uint64_t)(((__uint128_t)collector->long_call_ns << TICK_FRACTION_BITS) /
                                  (uint64_t)collector->clock.ns_per_tick);
    struct call_source *source = *vec_push(&instrumented->sources, ecalloc(1, sizeof *source));
    source->table = table;
    source->room = CALL_FIRST_NODES;
    collector->table_count++;
    return fd;
}

void calls_set_state(struct instrumented_process *instrumented, enum ring_state state)
{
    vec_each(source, &instrumented->sources)
        (*source)->table->state = state;
}

void calls_forget_ids(struct instrumented_process *instrumented)
{
    vec_each(source, &instrumented->sources)
        vec_each(path, &(*source)->paths)
            path->stack = path->thread = 0;
}

void calls_deinit(struct collector *collector, struct instrumented_process *instrumented)
{
    calls_set_state(instrumented, RING_CLOSED);
    vec_each(source, &instrumented->sources) {
        munmap((*source)->table, call_table_size((*source)->room));
        vec_deinit(&(*source)->paths);
        free(*source);
        collector->table_count--;
    }
    vec_deinit(&instrumented->sources);
}

struct reading {
    struct collector *collector;
    struct instrumented_process *instrumented;
    struct call_source *source;
    VEC(uint32_t) without_ids;
    struct spr_tracing totals;
};

static uint64_t to_ns(const struct reading *reading, int64_t time)
{
    return tick_clock_span_ns(&reading->collector->clock, time > 0 ? (uint64_t)time : 0);
}

static uint32_t parent_of(const struct call_table *table, uint32_t number)
{
    uint32_t parent = table->nodes[number].parent;
    return parent < number ? parent : 0;
}

static void give_path_ids(struct reading *reading, uint32_t number)
{
    struct collector *collector = reading->collector;
    const struct call_node *node = &reading->source->table->nodes[number];
    struct path *path = &reading->source->paths.items[number];
    uint32_t parent = parent_of(reading->source->table, number);
    const struct path *outer = &reading->source->paths.items[parent];
    if (!parent) {
        AUTO_FREE char *name =
            estrndup(node->thread_name, node->kind == CALL_ROOT ? TASK_NAME_SIZE - 1 : 0);
        path->thread = instrumented_thread_id(collector, reading->instrumented,
                                              (pid_t)(node->key & INT32_MAX), name);
        path->depth = node->kind == CALL_ROOT ? 0 : MAX_PATH_DEPTH;
        return;
    }
    uint32_t caller = outer->depth < MAX_PATH_DEPTH
                          ? outer->stack
                          : stacks_add_marker(collector->output.stacks, SPR_FRAME_TRUNCATED);
    path->thread = outer->thread;
    path->depth = outer->depth + 1;
    path->stack = plans_stack_of(collector, reading->instrumented, caller, node->key);
}

static const struct path *path_with_ids(struct reading *reading, uint32_t number)
{
    const struct path *paths = reading->source->paths.items;
    for (uint32_t at = number; at && !paths[at].thread; at = parent_of(reading->source->table, at))
        vec_push(&reading->without_ids, at);
    while (reading->without_ids.count)
        give_path_ids(reading, reading->without_ids.items[--reading->without_ids.count]);
    return &paths[number];
}

static void write_calls(struct reading *reading, uint32_t number, struct spr_calls calls)
{
    const struct path *path = path_with_ids(reading, number);
    calls.thread = path->thread;
    calls.stack = path->stack;
    if (calls.stack)
        spr_write(reading->collector->output.writer,
                  &(struct spr_record){SPR_CALLS, .calls = calls});
}

/* What is taken off can exceed a short function's time, so a sum may fall. It is written only as it
 * passes its highest value. */
static int64_t take_gain(int64_t *written, int64_t now)
{
    int64_t gained = now > *written ? now - *written : 0;
    *written += gained;
    return gained;
}

static void read_node(struct reading *reading, uint32_t number)
{
    struct call_node node = reading->source->table->nodes[number];
    struct path *path = &reading->source->paths.items[number];
    if (node.kind > CALL_INSTRUMENTED ||
        (node.calls <= path->calls && node.total <= path->total && node.self <= path->self))
        return;
    bool is_timed = node.shortest != INT64_MAX;
    struct spr_calls calls = {.count = saturating_sub(node.calls, path->calls),
                              .total_ns = to_ns(reading, take_gain(&path->total, node.total)),
                              .self_ns = to_ns(reading, take_gain(&path->self, node.self)),
                              .shortest = is_timed ? to_ns(reading, node.shortest) + 1 : 0,
                              .longest_ns = to_ns(reading, node.longest)};
    path->calls += calls.count;
    if (node.has_foreign_caller)
        plans_note_foreign_caller(reading->collector, node.key);
    reading->totals.calls += calls.count;
    if (reading->source->table->nodes[parent_of(reading->source->table, number)].kind ==
        CALL_PATHLESS)
        reading->totals.untimed += calls.count;
    write_calls(reading, number, calls);
}

/* Gives the time of the calls that are still open, and leaves the table ready for another file.
 * Callees come after their callers, so this goes backwards. */
static void end_open_calls(struct reading *reading, uint64_t end_ns)
{
    struct collector *collector = reading->collector;
    struct call_table *table = reading->source->table;
    struct map callee_ns = {0};
    for (uint32_t number = (uint32_t)reading->source->paths.count; number-- > 1;) {
        struct call_node *node = &table->nodes[number];
        if (node->kind > CALL_INSTRUMENTED || !node->is_counted)
            continue;
        node->is_counted = false;
        uint64_t start_ns = tick_clock_ns(&collector->clock, node->entered);
        uint64_t real_ns = saturating_sub(end_ns, start_ns);
        uint64_t total_ns = saturating_sub(
            real_ns, to_ns(reading, (int64_t)(table->overhead - node->overhead_then)));
        uint64_t inner_ns = to_ns(reading, node->inner) + map_get(&callee_ns, number).number;
        write_calls(reading, number,
                    (struct spr_calls){.total_ns = total_ns,
                                       .self_ns = saturating_sub(total_ns, inner_ns),
                                       .shortest = total_ns + 1,
                                       .longest_ns = total_ns});
        if (total_ns)
            map_put_number(&callee_ns, parent_of(table, number), total_ns);
        const struct path *path = path_with_ids(reading, number);
        if (real_ns >= collector->long_call_ns && path->depth <= MAX_PATH_DEPTH)
            track_write_open_call(collector, path->thread,
                                  plans_stack_of(collector, reading->instrumented, 0, node->key),
                                  start_ns, real_ns);
    }
    map_deinit(&callee_ns);
}

void calls_forget_extremes(struct instrumented_process *instrumented)
{
    vec_each(source, &instrumented->sources) {
        for (size_t number = 1; number < (*source)->paths.count; number++) {
            struct call_node *node = &(*source)->table->nodes[number];
            if (node->kind > CALL_INSTRUMENTED)
                continue;
            node->shortest = INT64_MAX;
            node->longest = 0;
        }
    }
}

/* Gives the number of nodes that can be read, with the unused first one. */
static size_t map_nodes(struct collector *collector, struct call_source *source)
{
    uint32_t count = atomic_load_explicit(&source->table->count, memory_order_acquire);
    size_t wanted = min_u64(count, CALL_NODES - 1) + 1;
    if (wanted <= source->room)
        return wanted;
    void *table = mremap(source->table, call_table_size(source->room), call_table_size(wanted),
                         MREMAP_MAYMOVE);
    if (table == MAP_FAILED) {
        collector->loss_causes |= 1U << LOSS_NO_MEMORY;
        return source->room;
    }
    source->table = table;
    source->room = wanted;
    return wanted;
}

void calls_read(struct collector *collector, struct instrumented_process *instrumented,
                uint64_t end_ns)
{
    if (!instrumented->sources.count)
        return;
    instrumented_update_clock(collector, instrumented);
    struct reading reading = {.collector = collector, .instrumented = instrumented};
    vec_each(entry, &instrumented->sources) {
        struct call_source *source = *entry;
        reading.source = source;
        vec_extend(&source->paths, map_nodes(collector, source));
        for (uint32_t number = 1; number < source->paths.count; number++)
            read_node(&reading, number);
        if (end_ns)
            end_open_calls(&reading, end_ns);
        uint64_t overhead = 0;
        add_gain(&overhead, &source->overhead, source->table->overhead);
        reading.totals.overhead_ns += to_ns(&reading, (int64_t)overhead);
        add_gain(&reading.totals.lost, &source->lost, source->table->lost);
    }
    if (reading.totals.calls || reading.totals.lost)
        spr_write(collector->output.writer,
                  &(struct spr_record){SPR_TRACING, .tracing = reading.totals});
    vec_deinit(&reading.without_ids);
}
