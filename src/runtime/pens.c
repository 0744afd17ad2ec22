/* Hands pens to threads. A thread that ends leaves its pen, rings and all, to the next one. Pens
 * are mapped and not allocated, so that a signal handler or an allocator may be the first to need
 * one. */
#include <sys/mman.h>

#include "runtime/runtime.h"

/* Set under the lock */
static pthread_key_t exit_key;
static atomic_bool has_exit_key;

static void pen_destroy(struct pen *pen)
{
    for (int sink = 0; sink < SINK_COUNT; sink++)
        lane_close(&pen->lanes[sink]);
    munmap(pen, sizeof *pen);
}

static void pen_retire(struct pen *pen)
{
    for (struct lane *lane = pen->lanes; lane < pen->lanes + SINK_COUNT; lane++) {
        if (lane_is_current(lane) && lane->depth)
            lane_write(lane, &(struct ring_message){.event.kind = RING_ABANDON});
        lane->depth = 0;
    }
    pen->scopes.count = pen->tasks.count = 0;
    LOCKED();
    pen->in_use = false;
}

static void thread_exits(void *unused)
{
    (void)unused;
    QUIETLY();
    local.express = NULL;
    for (int level = 0; level < PEN_LEVELS; level++)
        if (local.pens[level])
            pen_retire(TAKE(local.pens[level]));
    local.level = 0;
}

static struct pen *pen_create(void)
{
    struct pen *pen = mmap(NULL, sizeof *pen, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pen == MAP_FAILED)
        return NULL;
    for (int sink = 0; sink < SINK_COUNT; sink++)
        pen->lanes[sink] = (struct lane){.sink = (enum sink)sink, .names = pen->names[sink]};
    pen->next = runtime.pens;
    return runtime.pens = pen;
}

static struct pen *pen_take(void)
{
    LOCKED();
    struct pen *pen = runtime.pens;
    while (pen && pen->in_use)
        pen = pen->next;
    if (!pen && !(pen = pen_create()))
        return NULL;
    pen->in_use = true;
    if (!has_exit_key)
        has_exit_key = pthread_key_create(&exit_key, thread_exits) == 0;
    return pen;
}

struct pen *pen_acquire(void)
{
    if (local.level >= LEVEL_MUTED)
        return NULL;
    QUIETLY();
    /* A handler may have come in between, and done all this. */
    if (local.level < PEN_LEVELS && local.pens[local.level])
        return local.pens[local.level];
    struct pen *pen = local.level < PEN_LEVELS ? pen_take() : NULL;
    if (!pen) {
        count_loss();
        return NULL;
    }
    for (struct lane *lane = pen->lanes; lane < pen->lanes + SINK_COUNT; lane++)
        if (lane_is_current(lane))
            lane_introduce(lane);
    local.pens[local.level] = pen;
    if (has_exit_key)
        pthread_setspecific(exit_key, pen);
    return pen;
}

void pens_recover(uintptr_t frame)
{
    /* A handler runs below what it interrupts by more than this, or on a stack of its own. */
    const uintptr_t signal_frame_bytes = 1024;
    stack_t stack;
    while (local.level - 1 < PEN_LEVELS &&
           frame + signal_frame_bytes > local.frames[local.level - 1] &&
           sigaltstack(NULL, &stack) == 0 && !(stack.ss_flags & SS_ONSTACK)) {
        QUIETLY();
        struct pen *pen = local.pens[--local.level];
        /* The reader may have seen a begin that the writer had yet to count, but never the reverse.
         */
        for (enum sink sink = 0; pen && sink < SINK_COUNT; sink++)
            if (lane_is_current(&pen->lanes[sink]))
                lane_write(
                    &pen->lanes[sink],
                    &(struct ring_message){.event = {RING_ABANDON, .id = pen->lanes[sink].depth}});
    }
}

uint64_t sprof_event_count(void)
{
    LOCKED();
    uint64_t count = runtime.released_events;
    for (const struct pen *pen = runtime.pens; pen; pen = pen->next)
        count += RELAXED(pen->event_count);
    return count;
}

void pens_release(void)
{
    if (!local.level)
        thread_exits(NULL);
    LOCKED();
    /* Another thread has opened a trace since, and that may be reading any ring. */
    if (trace_is_open())
        return;
    for (struct pen **link = &runtime.pens, *pen; (pen = *link);) {
        if (!pen->in_use) {
            runtime.released_events += pen->event_count;
            *link = pen->next;
            pen_destroy(pen);
            continue;
        }
        /* Its thread may be in the middle of an event, so the addresses must stay. The profiler's
         * rings are emptied by sprof, which may have yet to read them. */
        struct ring *ring = pen->lanes[SINK_FILE].ring;
        if (ring)
            madvise(ring->words, sizeof ring->words, MADV_DONTNEED);
        link = &pen->next;
    }
}

void pens_forget_after_fork(void)
{
    for (struct pen *pen = runtime.pens, *next; pen; pen = next) {
        next = pen->next;
        /* A handler that forked in the middle of an event returns to it, and then must not write
         * to the parent's ring. */
        bool is_writing = local.level && (pen == local.pens[0] || pen == local.pens[1]);
        if (!is_writing)
            pen_destroy(pen);
        else if (pen->lanes[SINK_PROFILER].ring)
            (void)mmap(pen->lanes[SINK_PROFILER].ring, sizeof(struct ring), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    }
    runtime.pens = NULL;
    runtime.released_events = 0;
    local.express = NULL;
    memset(local.pens, 0, sizeof local.pens);
}

/* A plugin with the static library in it may be unloaded, and thread_exits with it. */
void pens_unload(void)
{
    LOCKED();
    if (has_exit_key)
        pthread_key_delete(exit_key);
}
