/* The processes that send events through libsprof: gives them rings, and writes what comes through
 * those to the results file. Nothing in a ring is trusted. It runs on the sampling thread, a
 * little at a time. */
#pragma once

#include <sprof/sprof.h>

#include "engine/stacks.h"
#include "tracing/planner.h"
#include "wire/calls.h"

struct guest_output {
    struct spr_writer *writer;
    struct stacks *stacks;
    uint64_t start_ns;
    uint32_t (*thread_id)(void *context, struct thread *thread);
    void *context;
};

struct guests;

/* `tasks` is borrowed. The rings start paused. */
struct guests *guests_create(struct tasks *tasks);

/* Tells every guest that nothing more is read. NULL is allowed. */
void guests_destroy(struct guests *guests);

/* For each results file, in turn. Spans that are open at the end are closed as unfinished. So are
 * traced calls, unless the recording `goes_on`: then their time is in the file in which they end.
 */
void guests_start_output(struct guests *guests, const struct guest_output *output);
void guests_end_output(struct guests *guests, uint64_t end_ns, bool goes_on);

void guests_set_recording(struct guests *guests, bool recording);

/* A descriptor of a new ring, to be closed; or -1. */
int guests_add_ring(struct guests *guests, pid_t pid);

enum drain_amount {
    DRAIN_SOME,
    DRAIN_ALL, /* that was there at the call */
};

void guests_drain(struct guests *guests, pid_t pid, enum drain_amount amount);

/* Writes every event and call so far. */
void guests_flush(struct guests *guests);
void guests_refresh_maps(struct guests *guests, pid_t pid);

/* For modules_sweep. */
void guests_mark_modules(struct guests *guests);

/* Does what is due, and gives the time at which it wants the next call. */
uint64_t guests_tick(struct guests *guests, uint64_t now_ns);

/* Tracing mode. Call the first before any output. The rest answer the preloaded library, as
 * wire/request.h describes; each descriptor is to be closed, and is -1 if there is none. */
void guests_trace(struct guests *guests, struct planner *planner, uint64_t long_call_ns);
int guests_add_call_table(struct guests *guests, pid_t pid);

/* Call before the first guests_plan for a module in a process. While it gives false, call it again
 * once the planner is not busy. */
bool guests_prepare_plan(struct guests *guests, pid_t pid, uint64_t bias);
int guests_plan(struct guests *guests, pid_t pid, uint64_t bias, uint64_t area);
void guests_note_failed_plan(struct guests *guests, pid_t pid, uint64_t bias, int errnum);
bool guests_add_stubs(struct guests *guests, pid_t pid, uint64_t address, pid_t forked_from,
                      int *fd);
