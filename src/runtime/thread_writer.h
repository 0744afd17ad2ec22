/* All that a thread needs to send events: a ring writer for each sink, its open spans, and room to
 * work in. A thread claims its writer for each event, so that a signal handler takes another. */
#pragma once

#include "runtime/ring_writer.h"
#include "runtime/stack.h"
#include "runtime/thread_state.h"

enum {
    MAX_OPEN_SPANS = 4096,
    HEAP_SAMPLER_SIZE = 49 << 10,
};

/* A scope or task that an explicit call ends. */
struct open_span {
    uint64_t token;
    uint64_t keep_from_ns; /* a wait that ends earlier is not kept */
};

struct span_stack {
    uint32_t count; /* may exceed MAX_OPEN_SPANS */
    struct open_span items[MAX_OPEN_SPANS];
};

struct thread_writer {
    struct ring_writer ring_writers[SINK_COUNT];
    _Atomic uint64_t event_count;
    struct thread_writer *next; /* among all of them */
    bool in_use;
    struct span_stack scopes, tasks;
    struct stack_sample stack;
    char stack_text[RING_MAX_STACK];
    char content[RING_MAX_CONTENT + 1];
    struct name_slot names[SINK_COUNT][RING_NAME_SLOTS];
    _Alignas(8) char heap_sampler[HEAP_SAMPLER_SIZE]; /* room for that of the preloaded library */
};

/* Gives the calling thread a writer for its level. NULL, with a loss counted, if there is none. */
struct thread_writer *thread_writer_assign(void);

/* Call after an event. A thread that is past its destructors would else keep its writer for ever.
 */
void thread_writers_retire_if_ending(void);

/* Frees what no other thread may be using, and empties the rest. */
void thread_writers_free(void);
void thread_writers_forget_after_fork(void);
void thread_writers_unload(void);

/* Releases the writers of events that a signal handler has jumped out of. */
void thread_writers_recover(uintptr_t frame);

/* Recovers, and then gives the calling thread's writer for its level, or NULL. */
ALWAYS_INLINE struct thread_writer *thread_writer_find(void)
{
    if (UNLIKELY(this_thread.level))
        thread_writers_recover(FRAME);
    return LIKELY(this_thread.level < WRITER_LEVELS) ? this_thread.writers[this_thread.level]
                                                     : NULL;
}

/* Assigns one if need be. A claim that gives a writer is followed by thread_writer_release. */
ALWAYS_INLINE struct thread_writer *thread_writer_claim(void)
{
    struct thread_writer *thread = thread_writer_find();
    if (UNLIKELY(!thread))
        thread = thread_writer_assign();
    if (UNLIKELY(!thread))
        return NULL;
    this_thread.frames[this_thread.level] = FRAME;
    this_thread.level++;
    atomic_signal_fence(memory_order_seq_cst);
    return thread;
}

/* For an end: a thread that has no writer has begun nothing. */
ALWAYS_INLINE struct thread_writer *thread_writer_claim_existing(void)
{
    return thread_writer_find() ? thread_writer_claim() : NULL;
}

ALWAYS_INLINE void thread_writer_release(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    this_thread.level--;
}

ALWAYS_INLINE void thread_writer_count_event(struct thread_writer *thread)
{
    SET_RELAXED(thread->event_count, RELAXED(thread->event_count) + 1);
}

/* A span's token holds its depth in each sink's ring, or 0 for a sink that did not get it. */
ALWAYS_INLINE uint64_t token_of(enum sink sink, uint32_t depth)
{
    return (uint64_t)depth << 32 * sink;
}

ALWAYS_INLINE uint32_t token_depth(uint64_t token, enum sink sink)
{
    return (uint32_t)(token >> 32 * sink);
}

ALWAYS_INLINE void thread_writer_end_span(struct thread_writer *thread, uint64_t token)
{
    ring_writer_end_span(&thread->ring_writers[SINK_PROFILER], token_depth(token, SINK_PROFILER));
    ring_writer_end_span(&thread->ring_writers[SINK_FILE], token_depth(token, SINK_FILE));
}

/* NULL past the limit, where the span is lost. */
ALWAYS_INLINE struct open_span *span_stack_push(struct span_stack *spans)
{
    if (UNLIKELY(spans->count++ >= MAX_OPEN_SPANS)) {
        sinks_count_loss();
        return NULL;
    }
    return &spans->items[spans->count - 1];
}

/* NULL if there is none, or if the innermost was lost. */
ALWAYS_INLINE struct open_span *span_stack_top(struct span_stack *spans)
{
    return spans->count - 1 < MAX_OPEN_SPANS ? &spans->items[spans->count - 1] : NULL;
}

ALWAYS_INLINE void span_stack_pop(struct span_stack *spans)
{
    spans->count -= spans->count > 0;
}
