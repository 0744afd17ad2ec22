#include "preload/tracers.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/glibc.h"
#include "preload/aside.h"
#include "preload/hooks.h"
#include "preload/modules.h"
#include "runtime/client.h"
#include "runtime/emit.h"
#include "runtime/own_memory.h"
#include "runtime/quiet.h"

enum {
    MAX_SPARE_TABLES = 256,
    GROWTH = 4,
    AMPLE_NODES = 1 << 16,
};
#define TABLE_TIMEOUT_NS (10 * SECOND)
#define RETRY_NS (100 * MILLISECOND)

static volatile bool off;
struct tracing tracing = {.is_on = &off};

static pthread_key_t exit_key;

/* Under the lock. A thread may still make calls in later destructors, until it is really gone. */
static struct spare_table {
    struct call_table *table;
    pid_t tid;
} spares[MAX_SPARE_TABLES];
static size_t spare_count;

static struct call_table *take_spare(void)
{
    LOCKED();
    for (struct spare_table *spare = spares; spare < spares + spare_count; spare++) {
        if (own_thread_exists(spare->tid))
            continue;
        struct call_table *table = spare->table;
        *spare = spares[--spare_count];
        return table;
    }
    return NULL;
}

static struct call_table *ask_for_table(void)
{
    AUTO_CLOSE int fd = -1;
    if (client_ask(REQUEST_CALL_TABLE, TABLE_TIMEOUT_NS, &fd) == SPROF_E_INACTIVE)
        *tracing.is_on = false;
    struct call_table *table = own_map_file(fd, call_table_size(CALL_FIRST_NODES));
    if (table)
        table->room = CALL_FIRST_NODES;
    return table;
}

void tracer_open(void *argument)
{
    struct tracer *tracer = argument;
    QUIETLY();
    uint64_t asked_ns = clock_now_ns();
    struct call_table *table = take_spare();
    if (!table)
        table = ask_for_table();
    if (!table) {
        /* A sprof that does not answer may take half of the thread's time, and no more. */
        tracer->retry_ns = clock_now_ns() + RETRY_NS + (clock_now_ns() - asked_ns);
        return;
    }
    tracer->tid = current_tid();
    tracer->top = table_add(table, 0, (uint64_t)tracer->tid, CALL_ROOT, table->room);
    tracer->top->sp = UINT64_MAX;
    prctl(PR_GET_NAME, tracer->top->thread_name);
    tracer->table = table;
    pthread_setspecific(exit_key, table);
}

/* Code that a signal handler has interrupted may still add to the overhead in the old view. */
void tracer_grow(void *argument)
{
    struct tracer *tracer = argument;
    uint32_t room = tracer->table->room;
    uint32_t new_room = room * GROWTH;
    struct call_table *table =
        new_room <= CALL_NODES
            ? own_enlarge(tracer->table, call_table_size(room), call_table_size(new_room))
            : NULL;
    if (!table) {
        tracer->cannot_grow = true;
        return;
    }
    tracer->top = table->nodes + (tracer->top - tracer->table->nodes);
    tracer->table = table;
    table->room = new_room;
}

void tracer_make_ample_room(void *unused)
{
    (void)unused;
    struct tracer *tracer = tracers.levels;
    if (!*tracing.is_on || tracers.level || tracer->is_spare)
        return;
    if (!tracer->table)
        tracer_open(tracer);
    while (tracer->table && tracer->table->room < AMPLE_NODES && !tracer->cannot_grow)
        tracer_grow(tracer);
}

void tracer_send_long_call(void *argument)
{
    const struct long_call *call = argument;
    emit((struct ring_message){.event = {.kind = RING_CALL,
                                         .id = call->key,
                                         .size = call->start,
                                         .duration_ns = call->end - call->start}},
         ALWAYS, NULL);
}

/* A table is on offer by its address, so it must not move any more. */
static void offer_tables(void *unused)
{
    (void)unused;
    LOCKED();
    for (struct tracer *tracer = tracers.levels; tracer < tracers.levels + TRACER_LEVELS;
         tracer++) {
        if (!tracer->table || tracer->is_spare || !*tracing.is_on)
            continue;
        tracer->is_spare = true;
        if (tracer->table->count > tracer->table->room / 2)
            tracer_grow(tracer);
        if (tracer->table->count > tracer->table->room / 2 || spare_count == MAX_SPARE_TABLES)
            continue;
        tracer->cannot_grow = true;
        spares[spare_count++] = (struct spare_table){tracer->table, tracer->tid};
    }
}

static void thread_exits(void *unused)
{
    hooks_unwind_to(UINT64_MAX);
    aside_call(offer_tables, unused);
}

/* The forking thread's open calls. The parent changes its table as soon as the fork returns. */
static __thread struct inheritance {
    struct call_node *calls;
    size_t count;
} inheritance;

static void copy_open_calls(void *unused)
{
    (void)unused;
    const struct tracer *tracer = tracers.levels;
    size_t count = 0;
    for (const struct call_node *node = tracer->top; node->kind != CALL_ROOT; count++)
        node = &tracer->table->nodes[node->parent];
    struct call_node *calls = mmap(NULL, count * sizeof *calls, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (calls == MAP_FAILED)
        return;
    inheritance = (struct inheritance){calls, count};
    const struct call_node *node = tracer->top;
    for (size_t depth = count; depth > 0; depth--) {
        calls[depth - 1] = *node;
        node = &tracer->table->nodes[node->parent];
    }
}

static void before_fork(void)
{
    inheritance = (struct inheritance){0};
    if (*tracing.is_on && tracers.levels[0].table && !tracers.level)
        aside_call(copy_open_calls, NULL);
}

static void drop_inheritance(void)
{
    if (inheritance.calls && !uplink_is_cut())
        munmap(inheritance.calls, inheritance.count * sizeof *inheritance.calls);
}

/* The child is inside the same calls. They were the parent's to count, but its time is in them. */
static void inherit(void *argument)
{
    struct tracer *tracer = argument;
    tracer_open(tracer);
    for (size_t i = 0; tracer->table && i < inheritance.count; i++) {
        if (table_is_full(tracer->table))
            tracer_grow(tracer);
        struct call_table *table = tracer->table;
        if (table_is_full(table))
            return;
        const struct call_node *call = &inheritance.calls[i];
        tracer->top = table_add(table, (uint32_t)(tracer->top - table->nodes), call->key,
                                (enum call_kind)call->kind, table->room);
        tracer->top->sp = call->sp;
        tracer->top->entered = table_time(table);
        tracer->top->is_counted = table->state == RING_RECORDING;
    }
}

static void after_fork_in_child(void)
{
    QUIETLY();
    spare_count = 0;
    /* A handler that forked in the middle of a hook returns to it, with the parent's table. */
    if (!tracers.level) {
        tracers = (struct tracers){0};
        *tracing.is_on = true;
        modules_after_fork();
    }
    if (inheritance.count)
        aside_call(inherit, tracers.levels);
    drop_inheritance();
}

void tracers_start(void)
{
    bool *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED || pthread_key_create(&exit_key, thread_exits) != 0)
        return;
    madvise(page, 1, MADV_WIPEONFORK);
    pthread_atfork(before_fork, drop_inheritance, after_fork_in_child);
    *page = true;
    tracing.is_on = page;
}
