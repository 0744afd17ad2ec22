/* A results file in memory. Every table is indexed by id, and entry 0 is a blank. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "filter/filter.h"
#include "profile/lock_records.h"
#include "profile/sample_log.h"
#include "profile/site_changes.h"
#include "profile/value.h"
#include "profile/wake_records.h"
#include "spr/events.h"
#include "spr/frame.h"
#include "spr/reader.h"

struct stack {
    uint32_t caller, frame;
    uint16_t depth;
    bool truncated;
    bool is_interpreted : 1;    /* it has an interpreter's frames, or should have */
    bool lacks_interpreted : 1; /* some of those could not be read */
};

struct site {
    uint32_t inlined_at, function, file, line, column;
    uint32_t depth;
};

/* Where a sample is in the kernel. Samples share these, so that each needs only one id. */
struct kernel_part {
    uint32_t syscall, stack; /* either may be 0 */
};

enum {
    SAMPLE_KERNEL_PART_BITS = 26,
    SAMPLE_KIND_BITS = 3,
    MAX_KERNEL_PART = (1 << SAMPLE_KERNEL_PART_BITS) - 1,
};

struct profile_sample {
    uint64_t time_ns; /* where its span ends */
    uint64_t value;   /* in the profile's unit */
    uint32_t thread, stack;
    uint32_t count; /* of the samples that were added up in it; 0 if it is unsampled */
    uint32_t kernel_part : SAMPLE_KERNEL_PART_BITS;
    uint32_t kind : SAMPLE_KIND_BITS; /* enum value_kind */
    bool idle : 1, in_fault : 1, unsampled : 1;
};

_Static_assert(VALUE_KIND_COUNT <= 1 << SAMPLE_KIND_BITS, "a sample must have room for its kind");
_Static_assert(sizeof(struct profile_sample) == 32, "a profile may have ten million samples");

/* Its spr_sample_flags. */
static inline unsigned sample_flags(const struct profile_sample *sample)
{
    return (sample->idle ? SPR_IDLE : 0) | (sample->kind == VALUE_KERNEL ? SPR_IN_KERNEL : 0) |
           (sample->in_fault ? SPR_IN_FAULT : 0) | (sample->unsampled ? SPR_UNSAMPLED : 0);
}

/* The wait that it ends, as one sample over its whole span. */
static inline struct profile_sample wake_as_sample(const struct wake *wake)
{
    return (struct profile_sample){.time_ns = wake->time_ns,
                                   .value = wake->span_ns,
                                   .thread = wake->thread,
                                   .stack = wake->stack,
                                   .kernel_part = wake->kernel_part & MAX_KERNEL_PART,
                                   .kind = VALUE_WAIT,
                                   .idle = wake->idle};
}

static inline struct profile_sample lock_wait_as_sample(const struct spr_lock_wait *wait)
{
    return (struct profile_sample){.time_ns = wait->time_ns,
                                   .value = wait->span_ns,
                                   .thread = (uint32_t)wait->thread,
                                   .stack = (uint32_t)wait->stack,
                                   .kind = VALUE_WAIT};
}

struct thread_span {
    uint32_t thread;
    uint64_t start_ns, end_ns;
};

typedef VEC(struct thread_span) thread_span_list;

/* With sums, a thread's records of the same stack become one, which has the time of the last. */
enum summing {
    SUM_NOTHING,
    SUM_ALL,     /* memory then does not grow with the length of a recording */
    SUM_SAMPLES, /* and not wakes or waits for locks; `sample_log` keeps the times */
};

struct profile {
    struct spr_run run;
    struct value_unit unit;
    struct spr_totals totals;
    uint64_t duration_ns;
    size_t running_count; /* samples of running threads */
    uint64_t running_sum; /* of their values */
    enum spr_ending ending;
    bool finished; /* the recording came to its end */
    FILE *file;    /* events stay in it */
    struct spr_reader reader;
    enum summing sums;
    struct map sum_at, kernel_part_ids;
    VEC(struct profile_sample) unsummed; /* while it is being read */
    struct sample_log sample_log;
    bool has_kernel_stacks, has_interpreted_frames;
    bool has_idle_cpus;    /* it has the process whose threads stand for them */
    size_t stand_in_count; /* names that were made up for frames; they end their tables */
    size_t sample_record_count, event_run_count;
    struct spr_event_totals event_totals;
    bool has_heap; /* some of the events are allocations */
    bool is_traced;
    struct spr_tracing tracing;
    struct lock_records locks;
    struct wake_records wakes;
    thread_span_list kept_spans; /* in order, if it has been cut down to them; see scope_filter.h */
    struct site_changes site_changes;

    VEC(char *) strings; /* valid UTF-8 */
    VEC(struct spr_module) modules;
    VEC(struct frame) frames; /* one that has no site in the file is given one */
    VEC(struct stack) stacks;
    VEC(struct spr_function) functions;
    VEC(struct site) sites;
    VEC(struct spr_process) processes;
    VEC(struct spr_thread) threads;
    VEC(struct spr_label) labels;
    VEC(struct spr_track) tracks;
    VEC(struct kernel_part) kernel_parts;

    /* These have no ids, and no blank. A thread's samples are in order of time, but for a few that
     * came late. */
    VEC(struct profile_sample) samples;
    VEC(struct spr_setting) settings;
    VEC(struct spr_note) notes;
    VEC(struct spr_counter) counters;
    VEC(struct spr_marker) markers;
    VEC(struct spr_gap) gaps;
    VEC(struct spr_given_name) given_names;
    VEC(struct spr_calls) calls;
    VEC(struct spr_untraced) untraced;
    VEC(struct spr_source) sources;
};

/* Takes `file` over. A file in which a frame changes its site is read without sums all the same. */
void profile_init(struct profile *profile, FILE *file, enum summing sums);

/* Reads what is sound, and on a later call what has been written since. */
MUST_USE struct error *profile_read_on(struct profile *profile);

/* Both of those. Call profile_deinit even after a failure. */
MUST_USE struct error *profile_read(struct profile *profile, FILE *file, enum summing sums);
void profile_deinit(struct profile *profile);

static inline const char *profile_text(const struct profile *profile, uint64_t string)
{
    return profile->strings.items[string];
}

/* The length of timeline that it covers. */
static inline uint64_t sample_span_ns(const struct profile *profile,
                                      const struct profile_sample *sample)
{
    return profile->unit.is_time ? sample->value : 0;
}

/* What one sample usually stands for. It is never 0. */
static inline uint64_t profile_sample_weight(const struct profile *profile)
{
    if (profile->unit.is_time || profile->running_sum <= profile->running_count ||
        !profile->running_count)
        return profile->run.period_ns;
    return profile->running_sum / profile->running_count;
}

/* That of a file which holds its samples. */
static inline uint32_t profile_version(const struct profile *profile)
{
    return profile->unit.is_time ? SPR_VERSION_OF_TIME : SPR_VERSION_OF_COUNTS;
}

/* Whether it has the records that say what its samples mean. */
static inline bool profile_is_ready(const struct profile *profile)
{
    bool lacks_unit = profile->reader.version == SPR_VERSION_OF_COUNTS && profile->unit.is_time;
    return profile->run.period_ns && !lacks_unit;
}

/* For people: "running", or "page-faults". */
static inline const char *profile_measure_name(const struct profile *profile,
                                               const struct measure *measure)
{
    return profile->unit.is_time || measure != &running_time ? measure->name : profile->unit.name;
}

/* A string id. */
static inline uint32_t sample_syscall(const struct profile *profile,
                                      const struct profile_sample *sample)
{
    return profile->kernel_parts.items[sample->kernel_part].syscall;
}

static inline uint32_t sample_kernel_stack(const struct profile *profile,
                                           const struct profile_sample *sample)
{
    return profile->kernel_parts.items[sample->kernel_part].stack;
}

/* A number that two samples share if they have the same profile_state_name. 0 for user time. */
static inline uint64_t sample_state_key(const struct profile *profile,
                                        const struct profile_sample *sample)
{
    if (sample->kind != VALUE_KERNEL && sample->kind != VALUE_WAIT)
        return sample->kind;
    return map_pair(sample->in_fault ? UINT32_MAX : sample_syscall(profile, sample), sample->kind);
}

static inline const struct spr_process *profile_process_of(const struct profile *profile,
                                                           uint64_t thread)
{
    return &profile->processes.items[profile->threads.items[thread].process];
}

/* Whether it is no thread, but holds the time of a process's short threads or children. */
static inline bool profile_thread_is_stand_in(const struct profile *profile, uint64_t thread)
{
    return !profile->threads.items[thread].tid;
}

/* Whether the file tells how much of this there was. */
static inline bool profile_knows(const struct profile *profile, const struct measure *measure)
{
    if (!profile->unit.is_time && measure->kinds & ~RUNNING_KINDS)
        return false;
    if (measure->kinds & KIND_BIT(VALUE_IDLE))
        return profile->has_idle_cpus;
    return profile->totals.has_all_states || !measure->needs_all_states;
}

/* Whether a part of the measure is the kernel's, and the file tells how much. */
static inline bool profile_tells_kernel_part(const struct profile *profile,
                                             const struct measure *measure)
{
    return profile->totals.has_all_states && measure->kinds & KIND_BIT(VALUE_KERNEL);
}

/* "[waiting: read]", "[runnable]" or "[kernel: page fault]", to be freed; NULL for user time. */
char *profile_state_name(const struct profile *profile, const struct profile_sample *sample);

struct function profile_function(const struct profile *profile, uint64_t id);

enum {
    MOST_KERNEL_FRAMES = 256 /* of a deeper stack, the outer ones are left out */
};

/* Gives the number of a kernel stack's frames, and their sites, the innermost first. */
size_t profile_kernel_sites(const struct profile *profile, uint32_t stack,
                            uint32_t sites[MOST_KERNEL_FRAMES]);

/* Whether all that an event refers to is there, and its times are in range. */
static inline bool profile_knows_event(const struct profile *profile, const struct spr_event *event)
{
    const union spr_event_fields *fields = &event->fields;
    return (event->step < SPR_STEP_LABEL ||
            spr_label_of_step(event->step) < profile->labels.count) &&
           event->time_step_ns <= INT64_MAX &&
           (!event->has_fields ||
            (fields->detail < profile->strings.count && fields->content < profile->strings.count &&
             fields->stack < profile->stacks.count &&
             (fields->given_time | fields->duration_ns) <= INT64_MAX));
}

/* What is missing from a file that is not whole, to be freed; or NULL. */
char *profile_shortfall(const struct profile *profile);
