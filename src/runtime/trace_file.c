/* A thread of the library's own reads the rings, and either writes their events or holds their
 * records until the close. */
#include "runtime/trace_file.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "runtime/quiet.h"
#include "runtime/sinks.h"
#include "runtime/trace_events.h"
#include "runtime/trace_stream.h"

#define DEFAULT_PATH "Profiling-Results.json"
#define IDLE_INTERVAL_NS (10 * MILLISECOND)
#define BUSY_INTERVAL_NS MILLISECOND

struct source {
    struct source *next;
    struct ring_reader reader;
    struct trace_track track;
};

/* Records that wait for the close, and the clock as it stood when they were read. */
struct held_run {
    struct held_run *next;
    struct source *source;
    struct tick_clock clock;
    size_t count;
    uint64_t words[];
};

struct trace {
    bool in_memory;
    pthread_t thread;
    atomic_bool closing;
    _Atomic(struct source *) sources; /* added to under the runtime's lock */
    struct held_run *held, **held_end;
    char name[RING_MAX_NAME + 1];
    uint64_t words[RING_BLOCK_WORDS];
    struct tick_clock clock;
    struct trace_events events;
    struct trace_stream stream;
};

static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER; /* for a whole open or close */
static struct trace *open_trace;                            /* set under both locks */
static char path_in_use[PATH_MAX];
static atomic_bool has_path;
static sem_t wake;

struct ring *trace_add_ring(uint32_t epoch)
{
    LOCKED();
    if (sinks.epochs[SINK_FILE] != epoch)
        return NULL;
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    struct source *source = mmap(NULL, sizeof *source, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (source == MAP_FAILED)
        return NULL;
    struct ring *ring = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (ring == MAP_FAILED) {
        munmap(source, sizeof *source);
        return NULL;
    }
    ring->state = RING_RECORDING;
    ring->uses_ticks = open_trace->clock.uses_ticks;
    source->reader.ring = ring;
    source->next = open_trace->sources;
    open_trace->sources = source;
    return ring;
}

bool trace_hurry(void)
{
    sem_post(&wake);
    nanosleep(&(struct timespec){.tv_nsec = 50 * MICROSECOND}, NULL);
    return sinks.epochs[SINK_FILE];
}

static void hold(struct trace *trace, struct source *source, size_t count)
{
    struct held_run *run = malloc(sizeof *run + count * sizeof *run->words);
    if (!run) {
        trace->events.lost += count / 2;
        return;
    }
    *run = (struct held_run){.source = source, .clock = trace->clock, .count = count};
    memcpy(run->words, trace->words, count * sizeof *run->words);
    *trace->held_end = run;
    trace->held_end = &run->next;
}

/* The time of the last reading of the rings, from the start of the trace. */
static uint64_t elapsed_ns(const struct trace *trace)
{
    return trace->clock.now_ns - trace->events.start_ns;
}

/* Reads no more than the ring can hold, so that every ring gets its turn. True if there was
 * anything. */
static bool read_ring(struct trace *trace, struct source *source)
{
    for (int runs = 0; runs <= RING_BLOCKS; runs++) {
        size_t count = ring_read(&source->reader, trace->words);
        if (!count)
            return runs > 0;
        if (trace->in_memory)
            hold(trace, source, count);
        else
            trace_take(&trace->events, &source->track, &trace->clock, trace->words, count);
        if (source->reader.offset)
            break; /* it has caught up */
    }
    return true;
}

static bool read_rings(struct trace *trace)
{
    bool found = false;
    tick_clock_update(&trace->clock);
    for (struct source *source = trace->sources; source; source = source->next) {
        found |= read_ring(trace, source);
        if (!trace->in_memory)
            trace_show_open(&trace->events, &source->track, elapsed_ns(trace));
    }
    if (!trace->in_memory)
        trace_links_write(&trace->events.links, elapsed_ns(trace));
    trace_stream_flush(&trace->stream);
    return found;
}

/* Whether the main thread has called pthread_exit, and all of the program's others have ended. */
static bool is_last_thread(void)
{
    /* The main thread's files under /proc are gone once it has exited, and asking for one is cheap.
     */
    if (readlink("/proc/self/exe", &(char){0}, 1) > 0)
        return false;
    char text[2048] = "";
    AUTO_CLOSE int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    return read(fd, text, sizeof text - 1) > 0 && strstr(text, "\nState:\tZ") &&
           strstr(text, "\nThreads:\t2\n");
}

static void *keep_reading(void *argument)
{
    struct trace *trace = argument;
    this_thread.level = LEVEL_MUTED; /* the program's allocator may send events */
    pthread_setname_np(pthread_self(), "sprof trace");
    while (!trace->closing && !is_last_thread()) {
        uint64_t interval_ns = read_rings(trace) ? BUSY_INTERVAL_NS : IDLE_INTERVAL_NS;
        struct timespec due = timespec_from_ns(clock_read_ns(CLOCK_REALTIME) + interval_ns);
        sem_timedwait(&wake, &due);
        while (sem_trywait(&wake) == 0)
            continue;
    }
    return NULL;
}

static void set_open_trace(struct trace *trace)
{
    LOCKED();
    open_trace = trace;
}

static int start_trace(struct trace *trace, const char *name, const char *path)
{
    if (!trace_stream_open(&trace->stream, path))
        return SPROF_E_FILE;
    snprintf(trace->name, sizeof trace->name, "%s", name);
    tick_clock_init(&trace->clock);
    trace->held_end = &trace->held;
    struct json_writer *json = &trace->stream.json;
    uint64_t pid = (uint64_t)getpid();
    trace->events = (struct trace_events){
        .json = json, .pid = pid, .start_ns = trace->clock.now_ns, .links.json = json};
    chrome_name_process(json, pid, program_invocation_short_name);
    chrome_label_process(json, pid, trace->name);
    trace_stream_flush(&trace->stream);
    if (!has_path)
        sem_init(&wake, 0, 0);
    /* It inherits the blocked signals, and so takes none of the program's. */
    if (pthread_create(&trace->thread, NULL, keep_reading, trace) != 0)
        return SPROF_E_RESOURCES;
    snprintf(path_in_use, sizeof path_in_use, "%s", path);
    has_path = true;
    set_open_trace(trace);
    sink_open(SINK_FILE);
    return SPROF_OK;
}

static void trace_destroy(struct trace *trace)
{
    trace_stream_close(&trace->stream);
    free(trace);
}

static int create_trace(const char *name, const char *path, bool in_memory)
{
    struct trace *trace = calloc(1, sizeof *trace);
    if (!trace)
        return SPROF_E_RESOURCES;
    trace->in_memory = in_memory;
    int status = start_trace(trace, name ? name : "", path ? path : DEFAULT_PATH);
    if (status != SPROF_OK)
        trace_destroy(trace);
    return status;
}

int sprof_trace_open(const char *name, const char *path, int in_memory)
{
    QUIETLY();
    pthread_mutex_lock(&opening);
    int status = open_trace ? SPROF_E_ORDER : create_trace(name, path, in_memory);
    pthread_mutex_unlock(&opening);
    return status;
}

static void write_held_runs(struct trace *trace)
{
    while (trace->held) {
        AUTO_FREE struct held_run *run = trace->held;
        trace->held = run->next;
        trace_take(&trace->events, &run->source->track, &run->clock, run->words, run->count);
    }
}

static bool write_the_rest(struct trace *trace)
{
    struct trace_events *events = &trace->events;
    uint64_t lost = atomic_exchange(&sinks.pending_losses[SINK_FILE], 0);
    uint64_t waits = 0;
    uint64_t wait_ns = 0;
    while (trace->sources) {
        struct source *source = trace->sources;
        trace->sources = source->next;
        trace_end_track(events, &source->track, elapsed_ns(trace));
        lost += source->reader.ring->lost;
        waits += source->reader.ring->waits;
        wait_ns += source->reader.ring->wait_ns;
        munmap(source, sizeof *source);
    }
    trace_links_finish(&events->links, elapsed_ns(trace));
    if (trace_stream_end_events(&trace->stream)) {
        json_word(events->json, "displayTimeUnit", "ms");
        json_begin_object(events->json, "otherData");
        json_string(events->json, "name", trace->name);
        json_integer(events->json, "lost_events", lost + events->lost + events->links.lost);
        json_integer(events->json, "ring_waits", waits);
        json_integer(events->json, "ring_wait_ns", wait_ns);
        json_end_object(events->json);
        json_end_object(events->json);
    }
    return trace_stream_finish(&trace->stream);
}

static int close_trace(struct trace *trace)
{
    sink_close(SINK_FILE, sinks.epochs[SINK_FILE]);
    trace->closing = true;
    sem_post(&wake);
    if (!pthread_equal(trace->thread, pthread_self()))
        pthread_join(trace->thread, NULL);
    while (read_rings(trace))
        continue;
    write_held_runs(trace);
    int status = write_the_rest(trace) ? SPROF_OK : SPROF_E_FILE;
    set_open_trace(NULL);
    trace_destroy(trace);
    return status;
}

int sprof_trace_close(void)
{
    QUIETLY();
    pthread_mutex_lock(&opening);
    int status = open_trace ? close_trace(open_trace) : SPROF_E_ORDER;
    pthread_mutex_unlock(&opening);
    return status;
}

const char *sprof_trace_path(void)
{
    return has_path ? path_in_use : NULL;
}

bool trace_is_open(void)
{
    return open_trace;
}

void trace_release(void)
{
    sprof_trace_close();
    has_path = false;
}

/* The reading thread may have been anywhere, so what it was working on is left as it is. */
void trace_forget_after_fork(void)
{
    if (open_trace)
        trace_stream_close(&open_trace->stream);
    opening = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    open_trace = NULL;
    has_path = false;
}
