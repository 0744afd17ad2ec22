/* What the parts of src/collector share. Nothing outside includes this. */
#pragma once

#include "base/clock.h"
#include "base/numbers.h"
#include "collector/collector.h"
#include "wire/ring_reader.h"
#include "wire/tick_clock.h"

struct name_slot {
    char *text;
    uint32_t label; /* 0 until it is needed in this file */
};

/* A ring, and the thread that writes to it now. */
struct track {
    struct instrumented_process *instrumented;
    struct ring_reader reader;
    struct spr_event_totals counted; /* of the ring's own counts */
    struct name_slot *slots;

    pid_t tid;
    char thread_name[TASK_NAME_SIZE];
    char *given_name;
    uint32_t id;
    uint64_t last_ns;       /* from the start of the file */
    uint64_t depth;         /* of the writer's open spans */
    uint64_t earlier_depth; /* the outer ones among them, which began before this file */
};

struct trampoline_area {
    uint64_t start, bias;
    const struct trace_plan *plan;
};

/* The code that tracing has added to one process. */
struct detours {
    pid_t pid;
    uint64_t stubs;
    const volatile uint64_t *returns; /* shared with the process */
    VEC(struct trampoline_area) areas;
};

/* One program that one process runs. */
struct instrumented_process {
    /* Its mappings are those that its events saw, which those among the tasks may no longer be. */
    struct process process;
    char *given_name;
    VEC(struct track *) tracks;
    VEC(struct call_source *) sources;
    struct detours *detours;
    uint64_t born_ns, calls_due_ns;
    uint64_t clock_shift_ns; /* from its time namespace to sprof's */
};

struct collector {
    struct tasks *tasks;
    struct collector_output output;
    VEC(struct instrumented_process *) all;
    size_t ring_count, next_checked, next_drained;
    bool recording;
    struct tick_clock clock;
    uint64_t due_ns, check_due_ns;

    /* Tracing; the planner is NULL without it */
    struct planner *planner;
    uint64_t long_call_ns, matched_methods;
    size_t table_count;
    uint32_t loss_causes;
    VEC(struct trace_plan *) plans; /* by serial number, from 1 */
    struct map serials, detours;    /* by module, and by pid */
    VEC(struct detours *) retired_detours;

    /* Of this file */
    struct spr_event_totals totals, written_totals;
    struct map strings, labels;
    struct text_budget {
        size_t count, size;
        bool is_spent;
    } names, details;

    uint64_t words[RING_BLOCK_WORDS];
    VEC(uint8_t) bytes;
};

/* Adds to a total what a count in shared memory has gained. The count is not trusted. */
static inline void add_gain(uint64_t *total, uint64_t *counted, uint64_t now)
{
    *total += min_u64(saturating_sub(now, *counted), UINT64_C(1) << 50);
    *counted = max_u64(now, *counted);
}

/* instrumented.c: the life of an instrumented process */
struct instrumented_process *find_or_add_process(struct collector *collector, pid_t pid);
void instrumented_destroy(struct collector *collector, struct instrumented_process *instrumented);

/* Reads the rest of its events and calls, and ends its open spans. */
void instrumented_end(struct collector *collector, struct instrumented_process *instrumented,
                      uint64_t time_ns, bool goes_on);

/* Removes the process at `index` if it has ended, and otherwise reads its calls if they are due. */
void instrumented_check(struct collector *collector, size_t index, uint64_t now_ns);

/* Sets collector->clock to convert the times of this one. */
void instrumented_update_clock(struct collector *collector,
                               const struct instrumented_process *instrumented);

/* The id that the thread's samples have too. */
uint32_t instrumented_thread_id(struct collector *collector,
                                struct instrumented_process *instrumented, pid_t tid,
                                const char *name);

/* rings.c: makes the rings, and chooses when to read each */
void rings_drain(struct collector *collector, struct instrumented_process *instrumented,
                 enum drain_amount amount);

/* Gives when the next round is due. */
uint64_t rings_drain_round(struct collector *collector, uint64_t now_ns);
void rings_deinit(struct collector *collector, struct instrumented_process *instrumented);

/* calls.c. With an `end_ns`, the calls that are open end then. */
void calls_read(struct collector *collector, struct instrumented_process *instrumented,
                uint64_t end_ns);
void calls_set_state(struct instrumented_process *instrumented, enum ring_state state);
void calls_forget_extremes(struct instrumented_process *instrumented);
void calls_forget_ids(struct instrumented_process *instrumented);
void calls_deinit(struct collector *collector, struct instrumented_process *instrumented);

/* plans.c. The first gives 0 for a key that names no function. */
uint32_t plans_stack_of(struct collector *collector,
                        const struct instrumented_process *instrumented, uint32_t caller,
                        uint64_t key);
void plans_note_foreign_caller(struct collector *collector, uint64_t key);
void plans_write_outcome(struct collector *collector);

/* detours.c */
void detours_add_area(struct collector *collector, pid_t pid, struct trampoline_area added);
struct detour_guide detours_guide(const void *collector, const struct process *process);
void detours_retire(struct collector *collector, struct detours *detours);
void detours_deinit(struct collector *collector);

/* track.c: from a ring's records to the file's */

/* Gives the number of words read; 0 if there were none. */
size_t track_read(struct collector *collector, struct track *track);
void track_abandon_spans(struct collector *collector, struct track *track, uint64_t time_ns);
void track_write_open_call(struct collector *collector, uint32_t thread, uint32_t stack,
                           uint64_t start_ns, uint64_t duration_ns);
void track_forget_ids(struct track *track);

/* labels.c: an instrumented process's text, of which a file takes only so much */
uint32_t name_id(struct collector *collector, const char *text);
uint32_t detail_id(struct collector *collector, const char *text);
uint32_t label_id(struct collector *collector, unsigned phase, unsigned category, const char *name);
