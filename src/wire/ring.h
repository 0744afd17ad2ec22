/* One thread's events on their way to one reader. Programs ship with libsprof, so nothing here may
 * change its meaning without a new RING_VERSION.
 *
 * The ring is made of blocks. The writer takes the first one that the reader is done with, so a
 * thread with few events touches few pages. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include <sprof/sprof.h>

enum {
    RING_VERSION = 1,
    RING_BLOCKS = 64,
    RING_BLOCK_WORDS = 8192, /* the last is never used */
    RING_NAME_SLOTS = 1024,
    RING_MAX_NAME = 1024,
    RING_MAX_DETAIL = 4096,
    RING_MAX_CONTENT = 4096,
    RING_MAX_STACK = 8192, /* in bytes */
};

enum ring_state {
    RING_PAUSED = 0,
    RING_RECORDING = 1,
    RING_CLOSED = 2,
};

struct ring {
    /* Written by the reader */
    _Atomic uint32_t state;
    uint32_t uses_ticks; /* times are arch_ticks(), and not CLOCK_MONOTONIC */
    _Alignas(128) _Atomic uint64_t blocks_read;

    /* Written by the writer */
    _Alignas(128) _Atomic uint64_t head; /* the index of the next word to be written */
    _Alignas(128) _Atomic uint64_t lost, waits, wait_ns;
    struct ring_exit {
        _Atomic uint32_t used, next;
    } exits[RING_BLOCKS]; /* set before the head leaves a block */
    _Alignas(128) _Atomic uint64_t allocations, allocated_bytes; /* by the preloaded library */
    _Alignas(4096) uint64_t words[RING_BLOCKS * RING_BLOCK_WORDS];
};

/* A record starts with a word of 2 bits of form, 14 of argument, and the time's low 48 bits. */
enum ring_form {
    RING_BEGIN = 1, /* of a plain scope; the argument is the slot of its name */
    RING_END = 2,   /* the argument is the number of spans that end */
    RING_LONG = 3,  /* the argument is the number of words that follow: a ring_event */
};

enum {
    RING_MAX_ARGUMENT = (1 << 14) - 1
};

static inline uint64_t ring_word(enum ring_form form, uint32_t argument, uint64_t time)
{
    return time << 16 | argument << 2 | form;
}

static inline enum ring_form ring_word_form(uint64_t word)
{
    return (enum ring_form)(word & 3);
}

static inline uint32_t ring_word_argument(uint64_t word)
{
    return word >> 2 & RING_MAX_ARGUMENT;
}

/* The whole time, given a whole one within 2^47 of it. */
static inline uint64_t ring_word_time(uint64_t word, uint64_t near)
{
    return near + (uint64_t)((int64_t)((word & ~UINT64_C(0xffff)) - (near << 16)) >> 16);
}

/* Kinds of long record, beside the values of enum sprof_phase. Readers skip unknown ones. */
enum ring_kind {
    RING_BYTES = 32,        /* for the span `id` levels out from the innermost */
    RING_DISCARD = 33,      /* the innermost span ends, and is too short to keep */
    RING_ABANDON = 34,      /* the ends of all spans deeper than `id` were not seen */
    RING_SLOT = 35,         /* slot `id` now holds this name */
    RING_THREAD = 36,       /* what follows is from thread `id`, which the kernel calls this */
    RING_THREAD_NAME = 37,  /* given by the program */
    RING_PROCESS_NAME = 38, /* given by the program */
    RING_CALL = 39, /* of the function with key `id`; `size` is its start, and both times are raw */
    RING_HEAP_SAMPLE = 40, /* like a create; the block stands for `value` of its size */
};

enum ring_flags {
    RING_STACK_CUT = 1,
    RING_NAME_IS_TYPE = 2, /* a mangled C++ type */
};

/* Followed by the stack, and then the name, detail and content, each ended by NUL. For sprof the
 * stack is return addresses, innermost first; for a trace file it is text. */
struct ring_event {
    uint8_t kind, category;
    uint16_t flags, stack_size, name_size, detail_size, content_size; /* sizes leave NUL out */
    uint32_t unused;
    uint64_t time_ns; /* on CLOCK_MONOTONIC; or 0, for the record's own time */
    uint64_t duration_ns, id, size;
    double value;
};

/* A long record, taken apart. */
struct ring_message {
    struct ring_event event;
    const void *stack;
    const char *name, *detail, *content;
};
