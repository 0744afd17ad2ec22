/* The library's state in a process: its lock, its gate, and what fork and exit do to them. */
#include <sys/mman.h>

#include "runtime/loader.h"
#include "runtime/runtime.h"

enum {
    DEFAULT_MIN_OBJECT_SIZE = 4096
};

static const uint32_t asleep = 0;
static const uint32_t awake = 1;

/* A view of some ring's first page. It is never unmapped, since any thread may be reading it. */
static _Atomic(struct ring *) watched;
static _Atomic uint32_t watched_epoch;

uint32_t sprof_gate_ = GATE_LOOK;
const uint32_t *sprof_awake_ = &awake;
struct runtime runtime = {.lock = PTHREAD_MUTEX_INITIALIZER,
                          .min_object_size = DEFAULT_MIN_OBJECT_SIZE,
                          .least_min_object_size = DEFAULT_MIN_OBJECT_SIZE};
__thread struct local local;

/* It holds a pointer, because the loader may move the gate into the executable. */
static volatile struct attach_flag attach_flag
    __attribute__((section(ATTACH_FLAG_SECTION))) = {.word = &sprof_gate_};

struct quiet quiet_begin(bool locks)
{
    /* The program's own fork handlers may run while the lock is held for a fork. */
    struct quiet quiet = {.errnum = errno, .locks = locks && !local.holds_lock};
    sigset_t all;
    sigfillset(&all);
    /* The kernel kills a thread that blocks the signal of its own fault. */
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    sigdelset(&all, SIGSYS);
    pthread_sigmask(SIG_BLOCK, &all, &quiet.blocked);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &quiet.cancellation);
    local.quiet++;
    if (quiet.locks)
        pthread_mutex_lock(&runtime.lock);
    local.holds_lock |= quiet.locks;
    return quiet;
}

void quiet_end(const struct quiet *quiet)
{
    local.holds_lock &= !quiet->locks;
    if (quiet->locks)
        pthread_mutex_unlock(&runtime.lock);
    local.quiet--;
    pthread_setcancelstate(quiet->cancellation, NULL);
    pthread_sigmask(SIG_SETMASK, &quiet->blocked, NULL);
    errno = quiet->errnum;
}

static bool gate_swap(uint32_t from, uint32_t to)
{
    return __atomic_compare_exchange_n(attach_flag.word, &from, to, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

void gate_update(void)
{
    uint32_t profiler = runtime.epochs[SINK_PROFILER];
    uint32_t file = runtime.epochs[SINK_FILE];
    bool is_plain = !runtime.disabled && !runtime.with_stacks && !(profiler && file);
    runtime.express_epoch = is_plain ? profiler | file : 0;
    bool is_watched = !file && profiler && profiler == watched_epoch;
    __atomic_store_n(&sprof_awake_,
                     runtime.disabled ? &asleep
                     : is_watched     ? (const uint32_t *)&watched->state
                                      : &awake,
                     __ATOMIC_RELEASE);
}

void gate_watch(struct ring *ring, uint32_t epoch)
{
    if (epoch == watched_epoch || epoch != runtime.epochs[SINK_PROFILER])
        return;
    void *view = mremap(ring, 0, offsetof(struct ring, words),
                        MREMAP_MAYMOVE | (watched ? MREMAP_FIXED : 0), watched);
    if (view == MAP_FAILED)
        return;
    watched = view;
    watched_epoch = epoch;
    gate_update();
}

/* With the lock held. sprof may ring at any moment, and that must not be overwritten. */
static bool gate_settle(uint32_t from)
{
    bool live = runtime.epochs[SINK_PROFILER] || runtime.epochs[SINK_FILE];
    gate_update();
    gate_swap(from, live ? GATE_LIVE : GATE_IDLE);
    return live;
}

/* With the lock held. False if a profiler may be there, and could not be asked. */
static bool look_for_profiler(void)
{
    static pid_t reader_pid; /* of the present rings */
    int status = client_ask(REQUEST_HELLO, ASK_TIMEOUT_NS, NULL);
    if (status == SPROF_E_INACTIVE)
        runtime.epochs[SINK_PROFILER] = 0;
    else if (status != SPROF_OK)
        return false;
    else if (!runtime.epochs[SINK_PROFILER] || runtime.profiler_pid != reader_pid)
        runtime.epochs[SINK_PROFILER] = ++runtime.last_epoch;
    reader_pid = runtime.profiler_pid;
    return true;
}

bool gate_look(void)
{
    static _Atomic uint64_t retry_ns;
    if (local.level >= LEVEL_MUTED)
        return false;
    if (retry_ns && clock_now_ns() < retry_ns) {
        runtime.unplaced[SINK_PROFILER] += !runtime.epochs[SINK_PROFILER];
        return runtime.epochs[SINK_PROFILER] || runtime.epochs[SINK_FILE];
    }
    LOCKED();
    attach_flag.magic = ATTACH_FLAG_MAGIC;
    uint64_t start_ns = clock_now_ns();
    if (start_ns >= retry_ns && gate_swap(GATE_LOOK, GATE_LOOKING) && !look_for_profiler()) {
        retry_ns = clock_now_ns() + (clock_now_ns() - start_ns) + MILLISECOND;
        runtime.unplaced[SINK_PROFILER]++;
        gate_swap(GATE_LOOKING, GATE_LOOK);
    }
    return gate_settle(GATE_LOOKING);
}

void sink_count_loss(enum sink sink)
{
    uint32_t epoch = runtime.epochs[sink];
    if (epoch && epoch == watched_epoch)
        watched->lost += watched->state == RING_RECORDING;
    else if (epoch)
        runtime.unplaced[sink]++;
}

void count_loss(void)
{
    sink_count_loss(SINK_PROFILER);
    sink_count_loss(SINK_FILE);
}

void sink_open(enum sink sink)
{
    LOCKED();
    runtime.epochs[sink] = ++runtime.last_epoch;
    gate_settle(GATE_IDLE);
}

void sink_close(enum sink sink, uint32_t epoch)
{
    LOCKED();
    if (runtime.epochs[sink] == epoch)
        runtime.epochs[sink] = 0;
    gate_settle(GATE_LIVE);
}

void sprof_release(void)
{
    KEEP_ERRNO();
    trace_release();
    self_detach();
    sink_close(SINK_PROFILER, runtime.epochs[SINK_PROFILER]);
    pens_release();
}

static struct quiet forking;

static void before_fork(void)
{
    struct quiet quiet = quiet_begin(true);
    forking = quiet;
    local.level += LEVEL_MUTED;
}

static void after_fork_in_parent(void)
{
    struct quiet quiet = forking;
    local.level -= LEVEL_MUTED;
    quiet.errnum = errno;
    quiet_end(&quiet);
}

/* The rings, the trace and the attach are the parent's. The child asks for rings of its own. */
static void after_fork_in_child(void)
{
    runtime.epochs[SINK_PROFILER] = runtime.epochs[SINK_FILE] = 0;
    runtime.unplaced[SINK_PROFILER] = runtime.unplaced[SINK_FILE] = 0;
    local.level -= LEVEL_MUTED;
    runtime.process_name[0] = '\0';
    sprof_gate_ = GATE_LOOK;
    gate_update();
    loader_note_fork();
    pens_forget_after_fork();
    trace_forget_after_fork();
    self_forget_after_fork();
    quiet_end(&forking);
}

/* These two run outside the program's own constructors and destructors. */
__attribute__((constructor(101))) static void load(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

__attribute__((destructor(101))) static void unload(void)
{
    sprof_trace_close();
    self_detach();
    pens_unload();
}
