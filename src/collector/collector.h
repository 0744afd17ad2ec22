/* The processes that send events through libsprof: gives them rings, and writes what comes through
 * those to the results file. Nothing in a ring is trusted. It runs on the sampling thread, a
 * little at a time. */
#pragma once

#include <sprof/sprof.h>

#include "stacks/stacks.h"
#include "tracing/planner.h"
#include "wire/board.h"
#include "wire/calls.h"

struct collector_output {
    struct spr_writer *writer;
    struct stacks *stacks;
    uint64_t start_ns;
    uint32_t (*thread_id)(void *context, struct thread *followed, struct process *process,
                          pid_t tid, const char *name);
    void *context;
};

struct collector;

/* `tasks` is borrowed. The rings start paused. */
struct collector *collector_create(struct tasks *tasks);

/* Tells every instrumented process that nothing more is read. NULL is allowed. */
void collector_destroy(struct collector *collector);

/* For each results file, in turn. Spans that are open at the end are closed as unfinished. So are
 * traced calls, unless the recording `goes_on`: then their time is in the file in which they end.
 */
void collector_start_output(struct collector *collector, const struct collector_output *output);
void collector_end_output(struct collector *collector, uint64_t end_ns, bool goes_on);

void collector_set_recording(struct collector *collector, bool recording);

/* A descriptor of a new ring, to be closed; or -1. */
int collector_add_ring(struct collector *collector, pid_t pid);

enum drain_amount {
    DRAIN_SOME,
    DRAIN_ALL, /* that was there at the call */
};

void collector_drain(struct collector *collector, pid_t pid, enum drain_amount amount);

/* Writes every event and call so far. */
void collector_flush(struct collector *collector);
void collector_refresh_maps(struct collector *collector, pid_t pid);

/* For calls and events that found no table or ring to be counted in. */
void collector_add_losses(struct collector *collector, uint64_t calls, uint64_t events);

/* A bit for each enum loss_cause that the collector has met since the last call. */
uint32_t collector_take_loss_causes(struct collector *collector);

/* NULL on failure. It is sealed, so that the program cannot make sprof's reads fault. The file has
 * `size` bytes, of which the first `mapped` are mapped. */
void *shared_memory_create(const char *name, size_t size, size_t mapped, int *fd);

/* For modules_sweep. */
void collector_mark_modules(struct collector *collector);

/* Does what is due, and gives the time at which it wants the next call. */
uint64_t collector_tick(struct collector *collector, uint64_t now_ns);

/* Tracing mode. Call the first before any output. The rest answer the preloaded library, as
 * wire/request.h describes; each descriptor is to be closed, and is -1 if there is none. */
void collector_trace(struct collector *collector, struct planner *planner, uint64_t long_call_ns);
int collector_add_call_table(struct collector *collector, pid_t pid);

/* Call before the first collector_plan for a module in a process. While it gives false, call it
 * again once the planner is not busy. */
bool collector_prepare_plan(struct collector *collector, pid_t pid, uint64_t bias);
int collector_plan(struct collector *collector, pid_t pid, uint64_t bias, uint64_t area);
void collector_note_failed_plan(struct collector *collector, pid_t pid, uint64_t bias, int errnum);
bool collector_add_stubs(struct collector *collector, pid_t pid, uint64_t address,
                         pid_t forked_from, int *fd);
