/* Where events go: to sprof, to the program's own trace, or to both. Each opening of a sink has a
 * new number, its epoch, by which a writer sees that its ring is no longer read. The gate is the
 * word that <sprof/sprof.h> tests before it calls the library at all. */
#pragma once

#include "runtime/macros.h"
#include "wire/request.h"
#include "wire/ring.h"

enum sink {
    SINK_PROFILER,
    SINK_FILE,
    SINK_COUNT
};

struct sinks {
    _Alignas(64) _Atomic uint32_t epochs[SINK_COUNT]; /* 0 while the sink takes nothing */
    _Atomic uint32_t fast_epoch; /* that of the only sink, if scopes are on and have no stacks */
    _Atomic uint64_t pending_losses[SINK_COUNT]; /* they have found no ring to be counted in */
};

extern HIDDEN struct sinks sinks;

void sink_open(enum sink sink);

/* Does nothing if the sink has since been opened again. */
void sink_close(enum sink sink, uint32_t epoch);

/* For an event that has no ring of its own to be counted in. */
void sink_count_loss(enum sink sink);
void sinks_count_loss(void);

/* With the lock held. */
void sinks_forget_after_fork(void);

/* The values of sprof_gate_ */
enum {
    GATE_IDLE = 0,
    GATE_UNKNOWN = ATTACH_FLAG_SET, /* a profiler may be there */
    GATE_ASKING,
    GATE_LIVE = SPROF_LIVE_,
};

bool gate_discover(void); /* the slow part of gate_poll */

/* Asks for a profiler if there may be a new one. True if any sink then takes events. */
ALWAYS_INLINE bool gate_poll(void)
{
    uint32_t gate = __atomic_load_n(&sprof_gate_, __ATOMIC_RELAXED);
    return LIKELY(gate == GATE_LIVE) || (gate != GATE_IDLE && gate_discover());
}

/* Call with the lock held, after a change of `disabled` or `with_stacks`. */
void gate_update(void);

/* Call with the lock held, for a new ring of sprof's. Its state then tells scopes of a pause. */
void gate_watch(struct ring *ring, uint32_t epoch);
