#include "preload/tracers.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/glibc.h"
#include "preload/hooks.h"
#include "preload/modules.h"
#include "runtime/client.h"
#include "runtime/emit.h"
#include "runtime/quiet.h"
#include "runtime/sinks.h"

enum {
    MAX_SPARE_TABLES = 256
};
#define TABLE_TIMEOUT_NS (10 * SECOND)
#define RETRY_NS SECOND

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
    struct call_table *table = mmap(NULL, sizeof *table, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (table == MAP_FAILED)
        return NULL;
    madvise(table, sizeof *table, MADV_DONTDUMP);
    return table;
}

void tracer_open(void *argument)
{
    struct tracer *tracer = argument;
    if (tracer->retry_ns && clock_now_ns() < tracer->retry_ns) {
        tracing.lost++;
        return;
    }
    QUIETLY();
    struct call_table *table = take_spare();
    if (!table)
        table = ask_for_table();
    if (!table) {
        tracer->retry_ns = clock_now_ns() + RETRY_NS;
        tracing.lost++;
        return;
    }
    tracer->tid = current_tid();
    tracer->top = table_add(table, 0, (uint64_t)tracer->tid, CALL_ROOT, CALL_NODES);
    tracer->top->sp = UINT64_MAX;
    prctl(PR_GET_NAME, tracer->top->thread_name);
    table->lost += atomic_exchange(&tracing.lost, 0);
    tracer->table = table;
    pthread_setspecific(exit_key, table);
}

void tracer_send_long_call(void *argument)
{
    const struct long_call *call = argument;
    KEEP_ERRNO();
    emit((struct ring_message){.event = {.kind = RING_CALL,
                                         .id = call->key,
                                         .size = call->start,
                                         .duration_ns = call->end - call->start}},
         ALWAYS, NULL);
}

static void thread_exits(void *unused)
{
    (void)unused;
    hooks_unwind_to(UINT64_MAX);
    LOCKED();
    for (struct tracer *tracer = tracers.levels; tracer < tracers.levels + TRACER_LEVELS;
         tracer++) {
        if (!tracer->table || tracer->is_spare || !*tracing.is_on)
            continue;
        tracer->is_spare = true;
        tracer->table->lost += atomic_exchange(&tracing.lost, 0);
        if (tracer->table->count < CALL_NODES / 2 && spare_count < MAX_SPARE_TABLES)
            spares[spare_count++] = (struct spare_table){tracer->table, tracer->tid};
    }
}

/* The forking thread's open calls. The parent changes its table as soon as the fork returns. */
static __thread struct inheritance {
    struct call_node *calls;
    size_t count;
} inheritance;

static void before_fork(void)
{
    const struct tracer *tracer = tracers.levels;
    inheritance = (struct inheritance){0};
    if (!*tracing.is_on || !tracer->table || tracers.level)
        return;
    size_t count = 0;
    for (const struct call_node *node = tracer->top; node->kind != CALL_ROOT; count++)
        node = &tracer->table->nodes[node->parent];
    KEEP_ERRNO();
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

static void drop_inheritance(void)
{
    if (inheritance.calls)
        munmap(inheritance.calls, inheritance.count * sizeof *inheritance.calls);
}

/* The child is inside the same calls. They were the parent's to count, but its time is in them. */
static void inherit(struct tracer *tracer)
{
    tracer_open(tracer);
    struct call_table *table = tracer->table;
    for (size_t i = 0; table && i < inheritance.count; i++) {
        const struct call_node *call = &inheritance.calls[i];
        tracer->top = table_add(table, (uint32_t)(tracer->top - table->nodes), call->key,
                                (enum call_kind)call->kind, CALL_NODES);
        tracer->top->sp = call->sp;
        tracer->top->entered = table_time(table);
        tracer->top->is_counted = table->state == RING_RECORDING;
    }
}

static void after_fork_in_child(void)
{
    QUIETLY();
    spare_count = 0;
    tracing.lost = 0;
    /* A handler that forked in the middle of a hook returns to it, with the parent's table. */
    if (!tracers.level) {
        tracers = (struct tracers){0};
        *tracing.is_on = true;
        modules_after_fork();
    }
    if (inheritance.count)
        inherit(tracers.levels);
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

__attribute__((destructor(102))) static void tracers_stop(void)
{
    if (*tracing.is_on && tracers.levels[0].table)
        tracers.levels[0].table->lost += atomic_exchange(&tracing.lost, 0);
    else
        sinks.pending_losses[SINK_PROFILER] += atomic_exchange(&tracing.lost, 0);
}
