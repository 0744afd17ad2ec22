/* The writing side of one ring. One thread uses it at a time. */
#pragma once

#include "arch/ticks.h"
#include "base/clock.h"
#include "base/numbers.h"
#include "runtime/sinks.h"

enum {
    SLOT_TEXT_SIZE = 248
};

/* What the reader has under one number; or, with a size of 0, something that is not known. */
struct name_slot {
    size_t size;
    char text[SLOT_TEXT_SIZE];
};

/* Set `sink` and `names`, and zero the rest. */
struct ring_writer {
    struct ring *ring;
    uint64_t *at, *limit;
    uint32_t epoch; /* the sink's, when this was opened */
    uint32_t depth; /* spans that were begun in the ring, and have not ended */
    bool uses_ticks;
    bool overflowed; /* events were lost since the last one written */
    enum sink sink;
    uint64_t blocks_left;          /* ever */
    uint64_t left_as[RING_BLOCKS]; /* blocks_left when each was last left */
    uint64_t retry_ns;             /* after a failure to get a ring */
    uint64_t modules_seen;         /* the stack's module_changes, as last told to sprof */
    struct name_slot *names;
};

/* Gives it a ring of the sink's present epoch. */
bool ring_writer_open(struct ring_writer *writer, uint32_t epoch);
void ring_writer_close(struct ring_writer *writer);

/* Says which thread writes from now on. */
void ring_writer_name_thread(struct ring_writer *writer);

/* Moves to a new block, waiting for one if need be. False, with a loss counted, if none came. */
bool ring_writer_advance(struct ring_writer *writer);

/* Sets the message's sizes, except that of its stack. False if it was lost. */
bool ring_writer_write(struct ring_writer *writer, struct ring_message *message);

/* Opens a ring if need be, and gives its state: RING_CLOSED if nothing can be written. */
ALWAYS_INLINE enum ring_state ring_writer_prepare(struct ring_writer *writer, enum sink sink)
{
    uint32_t epoch = RELAXED(sinks.epochs[sink]);
    if (!epoch)
        return RING_CLOSED;
    if (UNLIKELY(writer->epoch != epoch) && !ring_writer_open(writer, epoch))
        return RING_CLOSED;
    enum ring_state state = RELAXED(writer->ring->state);
    if (UNLIKELY(state == RING_CLOSED))
        sink_close(sink, epoch);
    return state;
}

/* Whether it has a ring that is still read. It never opens one. */
ALWAYS_INLINE bool ring_writer_is_current(const struct ring_writer *writer)
{
    return writer->epoch && writer->epoch == RELAXED(sinks.epochs[writer->sink]);
}

ALWAYS_INLINE uint64_t ring_writer_time(const struct ring_writer *writer)
{
    return LIKELY(writer->uses_ticks) ? arch_ticks() : clock_now_ns();
}

/* Lets the reader see the words up to `end`. */
ALWAYS_INLINE void ring_writer_publish(struct ring_writer *writer, uint64_t *end)
{
    struct ring *ring = writer->ring;
    writer->at = end;
    atomic_store_explicit(&ring->head, (uint64_t)(end - ring->words), memory_order_release);
}

/* False, with a loss counted, if there is no room for a record of one word. */
ALWAYS_INLINE bool ring_writer_reserve_word(struct ring_writer *writer)
{
    return LIKELY(writer->at != writer->limit) || ring_writer_advance(writer);
}

/* Spans inside this one that are still open, as after a longjmp, end with it. */
ALWAYS_INLINE void ring_writer_end_span(struct ring_writer *writer, uint32_t depth)
{
    if (!depth || !ring_writer_is_current(writer))
        return;
    uint64_t time = ring_writer_time(writer);
    while (writer->depth >= depth) {
        uint32_t count = (uint32_t)min_u64(writer->depth - depth + 1, RING_MAX_ARGUMENT);
        bool has_room = ring_writer_reserve_word(writer);
        writer->depth -= count;
        if (has_room) {
            *writer->at = ring_word(RING_END, count, time);
            ring_writer_publish(writer, writer->at + 1);
        }
    }
}
