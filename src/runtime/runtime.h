/* What the parts of libsprof share. Events go from a thread's pen, through one lane for each sink,
 * into a ring. Nothing here may abort, print, or leave errno changed. */
#pragma once

#include <pthread.h>
#include <signal.h>

#include "arch/ticks.h"
#include "base/clock.h"
#include "base/glibc.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "wire/request.h"
#include "wire/ring.h"

#pragma GCC visibility push(hidden)

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define RELAXED(place) atomic_load_explicit(&(place), memory_order_relaxed)
#define SET_RELAXED(place, value) atomic_store_explicit(&(place), value, memory_order_relaxed)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define INITIAL_TLS __thread __attribute__((tls_model("initial-exec")))
#define CALLER __builtin_return_address(0)

static inline void errno_restore(const int *saved)
{
    errno = *saved;
}

#define KEEP_ERRNO() CLEANUP(errno_restore) __attribute__((unused)) const int saved_errno_ = errno

/* The values of sprof_gate_ */
enum {
    GATE_IDLE = 0,
    GATE_LOOK = ATTACH_FLAG_SET, /* a profiler may be there */
    GATE_LOOKING,
    GATE_LIVE = SPROF_LIVE_,
};

enum sink {
    SINK_PROFILER,
    SINK_FILE,
    SINK_COUNT
};

enum {
    /* A signal handler that interrupts an event writes with a second pen. */
    PEN_LEVELS = 2,
    LEVEL_MUTED = 16, /* added to the level of a thread whose events do not count */
    MAX_MARKS = 4096,
    MAX_GIVEN_NAME = 64,
    MAX_GLOB = 256,
    SLOT_TEXT_SIZE = 248,
    MAX_FRAMES = 256,
    MAX_SEEN_MODULES = 512,
};

/* What the reader has under one number; or, with a size of 0, something that is not known. */
struct name_slot {
    size_t size;
    char text[SLOT_TEXT_SIZE];
};

struct lane {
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
    uint64_t modules_seen;         /* the pen's module_changes, as last told to sprof */
    struct name_slot *names;
};

/* A scope or task that an explicit call ends. */
struct mark {
    uint64_t token;
    uint64_t keep_from_ns; /* a wait that ends earlier is not kept */
};

struct marks {
    uint32_t count; /* may exceed MAX_MARKS */
    struct mark items[MAX_MARKS];
};

struct stack_sample {
    bool cut;
    size_t count;
    uint64_t module_changes;
    struct seen_module {
        const void *start;
        uint64_t identity;
    } modules[MAX_SEEN_MODULES];
    void *frames[MAX_FRAMES];
};

struct pen {
    struct lane lanes[SINK_COUNT];
    _Atomic uint64_t event_count;
    struct pen *next; /* in runtime.pens */
    bool in_use;
    struct marks scopes, tasks;
    struct stack_sample stack;
    char stack_text[RING_MAX_STACK];
    char content[RING_MAX_CONTENT + 1];
    struct name_slot names[SINK_COUNT][RING_NAME_SLOTS];
};

struct local {
    struct pen *pens[PEN_LEVELS];
    struct lane *express; /* of the first pen: where the last scope went, or NULL */
    uint32_t level;       /* the number of pens that are writing */
    uint32_t suspended;
    uintptr_t frames[PEN_LEVELS]; /* where on the stack each was picked up */
    bool holds_lock;
    uint32_t quiet; /* the depth of quiet spans */
    uint32_t task_depth;
    uint32_t secure_depth; /* that of the outermost security task, or 0 */
    char name[MAX_GIVEN_NAME];
};

struct runtime {
    _Atomic uint32_t epochs[SINK_COUNT]; /* 0 while the sink takes nothing */
    _Atomic uint32_t express_epoch;      /* that of the only sink, if scopes are on and plain */
    atomic_bool disabled, with_stacks;
    _Atomic uint64_t min_wait_ns, min_object_size, least_min_object_size;
    _Atomic size_t capture_size;
    _Atomic char stack_glob[MAX_GLOB];
    _Atomic uint64_t unplaced[SINK_COUNT]; /* losses that have found no ring to be counted in */
    _Atomic pid_t profiler_pid;
    const void *unseen_module; /* its frames are left out of stacks */

    _Alignas(64) pthread_mutex_t lock; /* held only in a quiet span; for the rest */
    uint32_t last_epoch;
    struct pen *pens;
    uint64_t released_events;
    char process_name[MAX_GIVEN_NAME];
};

extern struct runtime runtime;
extern INITIAL_TLS struct local local;

/* process.c: the lock, the gate, fork and exit -------------------------------------------- */

/* A span in which no signal handler runs and no cancellation acts, and which keeps errno. */
struct quiet {
    sigset_t blocked;
    int cancellation, errnum;
    bool locks;
};

struct quiet quiet_begin(bool locks);
void quiet_end(const struct quiet *quiet);
#define QUIETLY()                                                                                  \
    CLEANUP(quiet_end) __attribute__((unused)) struct quiet quiet_ = quiet_begin(false)
#define LOCKED() CLEANUP(quiet_end) __attribute__((unused)) struct quiet locked_ = quiet_begin(true)

/* Looks for a profiler if there may be a new one. True if any sink takes events. */
bool gate_look(void);

ALWAYS_INLINE bool gate_is_live(void)
{
    uint32_t gate = __atomic_load_n(&sprof_gate_, __ATOMIC_RELAXED);
    return LIKELY(gate == GATE_LIVE) || (gate != GATE_IDLE && gate_look());
}

/* With the lock held: after a change of `disabled` or `with_stacks`; and for a new ring of the
 * profiler's, whose state then tells scopes of a pause. */
void gate_update(void);
void gate_watch(struct ring *ring, uint32_t epoch);

/* For an event that has no ring of its own to be counted in. */
void sink_count_loss(enum sink sink);
void count_loss(void);

void sink_open(enum sink sink);

/* Does nothing if the sink has since been opened again. */
void sink_close(enum sink sink, uint32_t epoch);

/* client.c: requests to sprof ------------------------------------------------------------- */

/* Gives an enum sprof_status. `fd`, unless NULL, gets the descriptor that came with the answer. */
int client_request(struct request request, uint64_t timeout_ns, int *fd);
int client_ask(enum request_kind kind, uint64_t timeout_ns, int *fd);

#define ASK_TIMEOUT_NS SECOND

/* pens.c: who writes with which pen ------------------------------------------------------- */

/* Gives the calling thread a pen for its level. NULL, with a loss counted, if there is none. */
struct pen *pen_acquire(void);

/* Frees what no other thread may be using, and empties the rest. */
void pens_release(void);
void pens_forget_after_fork(void);
void pens_unload(void);

/* Takes back the pens of events that a signal handler has jumped out of. */
void pens_recover(uintptr_t frame);

#define FRAME ((uintptr_t)__builtin_dwarf_cfa())

/* The calling thread's pen for its level, or NULL. */
ALWAYS_INLINE struct pen *pen_at_hand(void)
{
    if (UNLIKELY(local.level))
        pens_recover(FRAME);
    return LIKELY(local.level < PEN_LEVELS) ? local.pens[local.level] : NULL;
}

/* A call that gives a pen is followed by pen_put_down. */
ALWAYS_INLINE struct pen *pen_pick_up(void)
{
    struct pen *pen = pen_at_hand();
    if (UNLIKELY(!pen) && !(pen = pen_acquire()))
        return NULL;
    local.frames[local.level] = FRAME;
    local.level++;
    atomic_signal_fence(memory_order_seq_cst);
    return pen;
}

ALWAYS_INLINE void pen_put_down(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    local.level--;
}

ALWAYS_INLINE void pen_count(struct pen *pen)
{
    SET_RELAXED(pen->event_count, RELAXED(pen->event_count) + 1);
}

ALWAYS_INLINE bool thread_records(void)
{
    return !RELAXED(runtime.disabled) && !local.suspended;
}

/* lane.c: writing to a ring --------------------------------------------------------------- */

/* Gives the lane a ring of the sink's present epoch. */
bool lane_open(struct lane *lane, uint32_t epoch);
void lane_close(struct lane *lane);

/* Says which thread writes from now on. */
void lane_introduce(struct lane *lane);

/* Moves to a new block, waiting for one if need be. False, with a loss counted, if none came. */
bool lane_advance(struct lane *lane);

/* Sets the message's sizes, except that of its stack. False if it was lost. */
bool lane_write(struct lane *lane, struct ring_message *message);

/* RING_CLOSED if the lane cannot be written to. */
ALWAYS_INLINE enum ring_state lane_state(struct lane *lane, enum sink sink)
{
    uint32_t epoch = RELAXED(runtime.epochs[sink]);
    if (!epoch || (UNLIKELY(lane->epoch != epoch) && !lane_open(lane, epoch)))
        return RING_CLOSED;
    enum ring_state state = RELAXED(lane->ring->state);
    if (UNLIKELY(state == RING_CLOSED))
        sink_close(sink, epoch);
    return state;
}

/* Whether it has a ring that is still read. It never opens one. */
ALWAYS_INLINE bool lane_is_current(const struct lane *lane)
{
    return lane->epoch && lane->epoch == RELAXED(runtime.epochs[lane->sink]);
}

ALWAYS_INLINE uint64_t lane_time(const struct lane *lane)
{
    return LIKELY(lane->uses_ticks) ? arch_ticks() : clock_now_ns();
}

ALWAYS_INLINE void lane_publish(struct lane *lane, uint64_t *end)
{
    struct ring *ring = lane->ring;
    lane->at = end;
    atomic_store_explicit(&ring->head, (uint64_t)(end - ring->words), memory_order_release);
}

/* emit.c: long events --------------------------------------------------------------------- */

enum delivery {
    WHILE_RECORDING,
    /* What ends something, or names it, must arrive even if recording has been paused since. */
    ALWAYS,
};

/* Writes to every sink, with the stack from `caller` outward if stacks are on and that is not
 * NULL. For a begin it gives the token that ends it; otherwise, not 0 if it was written. */
uint64_t pen_emit(struct pen *pen, struct ring_message *message, enum delivery delivery,
                  const void *caller);

/* The same, with the calling thread's pen. */
bool emit(struct ring_message message, enum delivery delivery, const void *caller);

/* A token holds, for each sink, the span's depth there; or 0. */
ALWAYS_INLINE uint32_t token_depth(uint64_t token, enum sink sink)
{
    return (uint32_t)(token >> 32 * sink);
}

/* events.c -------------------------------------------------------------------------------- */

void emit_signal(int number, const void *caller);
void emit_thread_start(long parent_tid, const void *caller);

/* tasks.c --------------------------------------------------------------------------------- */

void task_begin(struct ring_message message, const void *caller);

/* stack.c: call stacks -------------------------------------------------------------------- */

void stack_capture(struct stack_sample *stack, const void *caller);

/* Writes a string with a line for each frame. Gives its size with the NUL, or 0 for no frames. */
size_t stack_describe(const struct stack_sample *stack, char *text, size_t room);

/* trace_file.c: the trace that the program writes itself ---------------------------------- */

/* A new ring that the open trace reads, or NULL. */
struct ring *trace_add_ring(uint32_t epoch);

/* Waits a moment for the rings to be read. False if the trace is closed. */
bool trace_hurry(void);

/* Call with the lock held. */
bool trace_is_open(void);
void trace_release(void);
void trace_forget_after_fork(void);

/* self_attach.c --------------------------------------------------------------------------- */

/* Detaches the sprof that this process started, if there is one. */
void self_detach(void);
void self_forget_after_fork(void);

#pragma GCC visibility pop
