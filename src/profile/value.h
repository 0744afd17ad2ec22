/* What samples measure. A value has a kind, and value_kinds says all that readers know of it. */
#pragma once

#include "base/text.h"
#include "spr/format.h"

enum value_kind {
    VALUE_USER,
    VALUE_KERNEL,
    VALUE_WAIT,
    VALUE_RUNNABLE,
    VALUE_IDLE, /* of a CPU, and so no part of any thread's time */
    VALUE_KIND_COUNT
};

typedef unsigned kind_set;

#define KIND_BIT(kind) (1U << (kind))
#define EVERY_KIND (KIND_BIT(VALUE_KIND_COUNT) - 1)
#define THREAD_KINDS (EVERY_KIND & ~KIND_BIT(VALUE_IDLE))
#define RUNNING_KINDS (KIND_BIT(VALUE_USER) | KIND_BIT(VALUE_KERNEL))

/* `kind` is each member of the set in turn. */
#define each_kind(kind, set)                                                                       \
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++)                                \
        if (KIND_BIT(kind) & (set))

/* All the values of a profile have one: nanoseconds, the events of a counter, or one of the heap's.
 */
struct value_unit {
    const char *name; /* a counter's is as the file has it, so it may not be printable */
    bool is_time, is_of_heap;
    bool is_bytes;    /* its name then starts with "bytes " */
    const char *noun; /* "time", "count" or "size" */
    struct short_text (*text)(uint64_t value);
};

extern const struct value_unit time_unit;
extern const struct value_unit heap_units[]; /* by enum heap_value */

/* `name` is borrowed. */
struct value_unit counter_unit(const char *name);

/* What a report shows as one number: one kind, or the sum of several. */
struct measure {
    kind_set kinds;
    const char *name; /* for people */
    const char *key;  /* in JSON, pprof and the page */
    const char *callgrind_event;
    bool is_cold;          /* its bars are blue, and not red */
    bool needs_all_states; /* it is unknown in a file that does not tell the four kinds apart */
};

extern const struct kind_spec {
    struct measure measure; /* of this kind alone */
    enum spr_state state;   /* of its samples in the file */
    bool is_interval;       /* a range of time cuts a sample; else it counts whole, or not at all */
} value_kinds[VALUE_KIND_COUNT];

extern const struct measure running_time; /* user and kernel */
extern const struct measure all_time;     /* running and waiting */
extern const struct measure wall_time;    /* all of a thread's kinds */

static inline bool kind_is_running(enum value_kind kind)
{
    return KIND_BIT(kind) & RUNNING_KINDS;
}

static inline const struct measure *measure_of(enum value_kind kind)
{
    return &value_kinds[kind].measure;
}

struct values {
    uint64_t of[VALUE_KIND_COUNT];
};

static inline void values_add(struct values *sum, struct values added)
{
    each_kind(kind, EVERY_KIND)
        sum->of[kind] += added.of[kind];
}

static inline uint64_t values_sum(struct values values, const struct measure *measure)
{
    uint64_t sum = 0;
    each_kind(kind, measure->kinds)
        sum += values.of[kind];
    return sum;
}

static inline uint64_t values_running(struct values values)
{
    return values.of[VALUE_USER] + values.of[VALUE_KERNEL];
}

static inline bool values_any(struct values values)
{
    return memcmp(&values, &(struct values){0}, sizeof values) != 0;
}
