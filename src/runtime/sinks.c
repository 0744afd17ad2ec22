#include "runtime/sinks.h"

#include <sys/mman.h>

#include "runtime/client.h"
#include "runtime/quiet.h"
#include "runtime/settings.h"
#include "runtime/uplink.h"

static const uint32_t asleep = 0;
static const uint32_t awake = 1;

/* A view of some ring's first page. It is never unmapped, since any thread may be reading it. */
static _Atomic(struct ring *) watched;
static _Atomic uint32_t watched_epoch;

uint32_t sprof_gate_ = GATE_UNKNOWN;
const uint32_t *sprof_awake_ = &awake;
struct sinks sinks;
static uint32_t last_epoch; /* under the lock */

/* It holds a pointer, because the loader may move the gate into the executable. */
static volatile struct attach_flag attach_flag
    __attribute__((section(ATTACH_FLAG_SECTION))) = {.word = &sprof_gate_};

static bool gate_swap(uint32_t from, uint32_t to)
{
    return __atomic_compare_exchange_n(attach_flag.word, &from, to, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

static bool any_sink_is_open(void)
{
    return sinks.epochs[SINK_PROFILER] || sinks.epochs[SINK_FILE];
}

void gate_update(void)
{
    uint32_t profiler = sinks.epochs[SINK_PROFILER];
    uint32_t file = sinks.epochs[SINK_FILE];
    bool is_plain = !settings.disabled && !settings.with_stacks && !(profiler && file);
    sinks.fast_epoch = is_plain ? profiler | file : 0;
    const uint32_t *awake_word = &awake;
    if (settings.disabled)
        awake_word = &asleep;
    else if (!file && profiler && profiler == watched_epoch)
        awake_word = (const uint32_t *)&watched->state;
    __atomic_store_n(&sprof_awake_, awake_word, __ATOMIC_RELEASE);
}

void gate_watch(struct ring *ring, uint32_t epoch)
{
    if (epoch == watched_epoch || epoch != sinks.epochs[SINK_PROFILER])
        return;
    void *view = mremap(ring, 0, offsetof(struct ring, words),
                        MREMAP_MAYMOVE | (watched ? MREMAP_FIXED : 0), watched);
    if (view == MAP_FAILED)
        return;
    watched = view;
    watched_epoch = epoch;
    gate_update();
}

/* With the lock held. sprof may set the attach flag at any moment, and that must not be
 * overwritten. */
static void gate_settle(uint32_t from)
{
    gate_update();
    gate_swap(from, any_sink_is_open() ? GATE_LIVE : GATE_IDLE);
}

/* With the lock held. False if a profiler may be there, and could not be asked. */
static bool ask_for_profiler(void)
{
    static pid_t reader_pid; /* of the present rings */
    int status = client_ask(REQUEST_HELLO, ASK_TIMEOUT_NS, NULL);
    if (status == SPROF_E_INACTIVE)
        sinks.epochs[SINK_PROFILER] = 0;
    else if (status != SPROF_OK)
        return false;
    else if (!sinks.epochs[SINK_PROFILER] || profiler_pid != reader_pid)
        sinks.epochs[SINK_PROFILER] = ++last_epoch;
    reader_pid = profiler_pid;
    return true;
}

bool gate_discover(void)
{
    static _Atomic uint64_t retry_ns;
    if (this_thread.level >= LEVEL_MUTED)
        return false;
    if (retry_ns && clock_now_ns() < retry_ns) {
        if (!sinks.epochs[SINK_PROFILER])
            sinks.pending_losses[SINK_PROFILER]++;
        return any_sink_is_open();
    }
    LOCKED();
    attach_flag.magic = ATTACH_FLAG_MAGIC;
    uint64_t start_ns = clock_now_ns();
    bool may_ask = start_ns >= retry_ns && gate_swap(GATE_UNKNOWN, GATE_ASKING);
    if (may_ask && !ask_for_profiler()) {
        /* A sprof that does not answer may take half of the time, and no more. */
        retry_ns = clock_now_ns() + (clock_now_ns() - start_ns) + MILLISECOND;
        sinks.pending_losses[SINK_PROFILER]++;
        gate_swap(GATE_ASKING, GATE_UNKNOWN);
    }
    gate_settle(GATE_ASKING);
    return any_sink_is_open();
}

void sink_count_loss(enum sink sink)
{
    uint32_t epoch = sinks.epochs[sink];
    if (epoch && epoch == watched_epoch)
        watched->lost += watched->state == RING_RECORDING;
    else if (epoch && sink == SINK_PROFILER && uplink.board)
        uplink.board->lost_events++;
    else if (epoch)
        sinks.pending_losses[sink]++;
}

void sinks_count_loss(void)
{
    sink_count_loss(SINK_PROFILER);
    sink_count_loss(SINK_FILE);
}

void sink_open(enum sink sink)
{
    LOCKED();
    sinks.epochs[sink] = ++last_epoch;
    gate_settle(GATE_IDLE);
}

void sink_close(enum sink sink, uint32_t epoch)
{
    LOCKED();
    if (sinks.epochs[sink] == epoch)
        sinks.epochs[sink] = 0;
    gate_settle(GATE_LIVE);
}

void sinks_forget_after_fork(void)
{
    for (enum sink sink = 0; sink < SINK_COUNT; sink++) {
        sinks.epochs[sink] = 0;
        sinks.pending_losses[sink] = 0;
    }
    sprof_gate_ = GATE_UNKNOWN;
    gate_update();
}
