/* Unwinds raw samples into stacks of typed frames, puts those in the results file, and asks the
 * symbolizer for their names. */
#pragma once

#include <sched.h>

#include "samplers/sampler.h"
#include "spr/builder.h"
#include "stacks/places.h"
#include "stacks/unwound.h"
#include "symbols/symbolizer.h"

/* Set the first group, and zero the rest. */
struct stacks {
    struct tasks *tasks;
    struct interpreters *interpreters; /* may be NULL */
    struct symbolizer *symbolizer;
    bool uses_ptrace_alone; /* so mappings come from /proc */
    bool is_launch;         /* sprof's command line has started all of the processes */
    const cpu_set_t *cpus;  /* borrowed: where workers may run; with NULL there are none */
    bool reuses_nothing;    /* every walk goes to the root, as a check on those that do not */

    /* Set in tracing mode */
    struct detour_guide (*find_guide)(const void *context, const struct process *process);
    const void *guide_context;

    uint64_t file_number;
    struct spr_builder builder;
    struct unwinder *unwinder;
    struct run *run;
    struct places places;
    struct map language_modules; /* their ids in this file */
    VEC(uint64_t) woven;
    /* The latest sample: its walk, unless it is only a marker. */
    struct walk walk;
    VEC(uint32_t) frame_ids; /* of its innermost addresses, where a worker has found them; else 0 */
    const struct language *unread_language; /* whose frames its sampler has left out; or NULL */
    bool is_marker;
    enum spr_pseudo_frame marker;
};

void stacks_deinit(struct stacks *stacks);

/* Every id belongs to one results file. */
void stacks_start_file(struct stacks *stacks, struct spr_writer *writer);

/* Announces the samples that stacks_unwind will get next, as pointers into this array and in order,
 * though it need not get them all. Workers walk a long run before this returns. The array, the
 * tasks and their mappings must not change until the last has been given. A run lasts until the
 * next call, so announce an empty one before the array's memory is put to another use. */
void stacks_unwind_ahead(struct stacks *stacks, const struct raw_sample *samples, size_t count);

struct unwound stacks_unwind(struct stacks *stacks, const struct raw_sample *sample);

/* The id of the stack that was unwound last, which is this thread's. */
uint32_t stacks_keep(struct stacks *stacks, struct thread *thread);

/* This file's id for one that the thread had in the file before; or 0, unless that was its last. */
uint32_t stacks_carry_over(struct stacks *stacks, struct thread *thread, uint32_t stack);

/* The id of a stack that a program took of itself: return addresses, innermost first. */
uint32_t stacks_add_returns(struct stacks *stacks, const struct process *process,
                            const uint64_t *returns, size_t count, bool is_whole);

/* The id of `caller`, which may be 0, with one more frame at an address as linked. */
uint32_t stacks_add_call(struct stacks *stacks, const struct process *process, uint32_t caller,
                         struct module *module, uint64_t address);

/* The id of the frame at an address in the process, or 0 if this file has none. It changes nothing.
 */
uint32_t stacks_find_frame(const struct stacks *stacks, const struct process *process,
                           uint64_t address);

/* The id of a stack that is one marker. */
uint32_t stacks_add_marker(struct stacks *stacks, enum spr_pseudo_frame marker);

/* Asks for the name of the lock with that id, which lies in a module at an address as linked. */
void stacks_name_lock(struct stacks *stacks, const struct process *process, uint32_t lock,
                      struct module *module, uint64_t address);

/* For modules_sweep. */
void stacks_retire_module(void *stacks, struct module *module);
