/* A thread that ends leaves its writer, rings and all, to the next one. Writers are mapped and not
 * allocated, so that a signal handler or an allocator may be the first to need one. */
#include "runtime/thread_writer.h"

#include <pthread.h>
#include <sys/mman.h>

#include "runtime/own_memory.h"
#include "runtime/quiet.h"
#include "runtime/trace_file.h"

__thread struct thread_state this_thread;

/* Set under the lock */
static struct thread_writer *all_writers;
static uint64_t released_events; /* the count of the writers that have been freed */
static pthread_key_t exit_key;
static atomic_bool has_exit_key;

static void writer_destroy(struct thread_writer *thread)
{
    for (int sink = 0; sink < SINK_COUNT; sink++)
        ring_writer_close(&thread->ring_writers[sink]);
    own_unmap(thread, sizeof *thread);
}

static void writer_retire(struct thread_writer *thread)
{
    for (enum sink sink = 0; sink < SINK_COUNT; sink++) {
        struct ring_writer *writer = &thread->ring_writers[sink];
        if (ring_writer_is_current(writer) && writer->depth)
            ring_writer_write(writer, &(struct ring_message){.event.kind = RING_ABANDON});
        writer->depth = 0;
    }
    thread->scopes.count = thread->tasks.count = 0;
    LOCKED();
    thread->in_use = false;
}

static void retire_own_writers(void)
{
    QUIETLY();
    this_thread.fast_writer = NULL;
    for (int level = 0; level < WRITER_LEVELS; level++)
        if (this_thread.writers[level])
            writer_retire(TAKE(this_thread.writers[level]));
    this_thread.level = 0;
}

static void thread_exits(void *unused)
{
    (void)unused;
    this_thread.is_ending = true;
    retire_own_writers();
}

void thread_writers_retire_if_ending(void)
{
    if (this_thread.is_ending && !this_thread.level)
        retire_own_writers();
}

static struct thread_writer *writer_create(void)
{
    struct thread_writer *thread = own_map_zeros(sizeof *thread);
    if (!thread)
        return NULL;
    for (int sink = 0; sink < SINK_COUNT; sink++)
        thread->ring_writers[sink] =
            (struct ring_writer){.sink = (enum sink)sink, .names = thread->names[sink]};
    thread->next = all_writers;
    all_writers = thread;
    return thread;
}

static struct thread_writer *writer_take(void)
{
    LOCKED();
    struct thread_writer *thread = all_writers;
    while (thread && thread->in_use)
        thread = thread->next;
    if (!thread)
        thread = writer_create();
    if (!thread)
        return NULL;
    thread->in_use = true;
    if (!has_exit_key)
        has_exit_key = pthread_key_create(&exit_key, thread_exits) == 0;
    return thread;
}

struct thread_writer *thread_writer_assign(void)
{
    if (this_thread.level >= LEVEL_MUTED)
        return NULL;
    QUIETLY();
    /* A handler may have come in between, and done all this. */
    if (this_thread.level < WRITER_LEVELS && this_thread.writers[this_thread.level])
        return this_thread.writers[this_thread.level];
    struct thread_writer *thread = this_thread.level < WRITER_LEVELS ? writer_take() : NULL;
    if (!thread) {
        sinks_count_loss();
        return NULL;
    }
    for (enum sink sink = 0; sink < SINK_COUNT; sink++)
        if (ring_writer_is_current(&thread->ring_writers[sink]))
            ring_writer_name_thread(&thread->ring_writers[sink]);
    this_thread.writers[this_thread.level] = thread;
    if (has_exit_key)
        pthread_setspecific(exit_key, thread);
    return thread;
}

/* Whether the code at `frame` is no signal handler that has interrupted the innermost claim. */
static bool has_left_claim(uintptr_t frame)
{
    /* A handler runs below what it interrupts by more than this, or on a stack of its own. */
    const uintptr_t signal_frame_bytes = 1024;
    uint32_t level = this_thread.level;
    if (!level || level > WRITER_LEVELS ||
        frame + signal_frame_bytes <= this_thread.frames[level - 1])
        return false;
    stack_t stack;
    return sigaltstack(NULL, &stack) == 0 && !(stack.ss_flags & SS_ONSTACK);
}

void thread_writers_recover(uintptr_t frame)
{
    while (has_left_claim(frame)) {
        QUIETLY();
        struct thread_writer *thread = this_thread.writers[--this_thread.level];
        /* The reader may have seen a begin that the writer had yet to count; never the reverse. */
        for (enum sink sink = 0; thread && sink < SINK_COUNT; sink++) {
            struct ring_writer *writer = &thread->ring_writers[sink];
            if (ring_writer_is_current(writer))
                ring_writer_write(writer, &(struct ring_message){.event = {.kind = RING_ABANDON,
                                                                           .id = writer->depth}});
        }
    }
}

uint64_t sprof_event_count(void)
{
    LOCKED();
    uint64_t count = released_events;
    for (const struct thread_writer *thread = all_writers; thread; thread = thread->next)
        count += RELAXED(thread->event_count);
    return count;
}

void thread_writers_free(void)
{
    if (!this_thread.level)
        retire_own_writers();
    LOCKED();
    /* Another thread has opened a trace since, and that may be reading any ring. */
    if (trace_is_open())
        return;
    for (struct thread_writer **link = &all_writers; *link;) {
        struct thread_writer *thread = *link;
        if (!thread->in_use) {
            released_events += thread->event_count;
            *link = thread->next;
            writer_destroy(thread);
            continue;
        }
        /* Its thread may be in the middle of an event, so the addresses must stay. The profiler's
         * rings are emptied by sprof, which may have yet to read them. */
        struct ring *ring = thread->ring_writers[SINK_FILE].ring;
        if (ring)
            madvise(ring->words, sizeof ring->words, MADV_DONTNEED);
        link = &thread->next;
    }
}

void thread_writers_forget_after_fork(void)
{
    for (struct thread_writer *thread = all_writers, *next; thread; thread = next) {
        next = thread->next;
        /* A handler that forked in the middle of an event returns to it, and then must not write
         * to the parent's ring. */
        bool is_writing = this_thread.level &&
                          (thread == this_thread.writers[0] || thread == this_thread.writers[1]);
        if (!is_writing)
            writer_destroy(thread);
        else if (thread->ring_writers[SINK_PROFILER].ring)
            (void)mmap(thread->ring_writers[SINK_PROFILER].ring, sizeof(struct ring),
                       PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    }
    all_writers = NULL;
    released_events = 0;
    this_thread.fast_writer = NULL;
    memset(this_thread.writers, 0, sizeof this_thread.writers);
}

/* A plugin with the static library in it may be unloaded, and thread_exits with it. */
void thread_writers_unload(void)
{
    LOCKED();
    if (has_exit_key)
        pthread_key_delete(exit_key);
}
