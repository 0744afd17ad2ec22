#include <fcntl.h>
#include <sys/mman.h>

#include "base/text.h"
#include "collector/state.h"
#include "target/rank.h"

enum {
    MAX_RINGS = 8192,
    MAX_BACKLOG = 16 << 20, /* past this the rings fill, and not sprof's memory */
    SOME_BLOCKS = 4,
    CHECKS_PER_TICK = 2,
    MOST_THREADS_TRIED = 4,
};
/* The fastest thread fills its ring in a little more than this. */
#define IDLE_INTERVAL_NS (5 * MILLISECOND)
#define BUSY_INTERVAL_NS MILLISECOND
#define CALLS_INTERVAL_NS SECOND
/* A thread that ptrace has stopped may have to wait this long. */
#define TICK_BUDGET_NS (150 * MICROSECOND)

struct collector *collector_create(struct tasks *tasks)
{
    struct collector *collector = ecalloc(1, sizeof *collector);
    collector->tasks = tasks;
    return collector;
}

void collector_trace(struct collector *collector, struct planner *planner, uint64_t long_call_ns)
{
    collector->planner = planner;
    collector->long_call_ns = long_call_ns;
}

static void instrumented_destroy(struct collector *collector,
                                 struct instrumented_process *instrumented)
{
    calls_deinit(collector, instrumented);
    detours_retire(collector, instrumented->detours);
    vec_each(entry, &instrumented->tracks) {
        struct track *track = *entry;
        struct ring *ring = track->reader.ring;
        ring->state = RING_CLOSED;
        madvise(ring->words, sizeof ring->words, MADV_REMOVE);
        munmap(ring, sizeof *ring);
        for (size_t i = 0; i < RING_NAME_SLOTS; i++)
            free(track->slots[i].text);
        free(track->slots);
        free(track->given_name);
        free(track);
        collector->ring_count--;
    }
    vec_deinit(&instrumented->tracks);
    process_deinit(&instrumented->process);
    free(instrumented->given_name);
    free(instrumented);
}

void collector_destroy(struct collector *collector)
{
    if (!collector)
        return;
    vec_each(instrumented, &collector->all)
        instrumented_destroy(collector, *instrumented);
    vec_deinit(&collector->all);
    detours_deinit(collector);
    vec_each(plan, &collector->plans)
        trace_plan_destroy(*plan);
    vec_deinit(&collector->plans);
    map_deinit(&collector->serials);
    vec_deinit(&collector->bytes);
    map_deinit(&collector->strings);
    map_deinit(&collector->labels);
    free(collector);
}

void collector_set_recording(struct collector *collector, bool recording)
{
    collector->recording = recording;
    enum ring_state state = recording ? RING_RECORDING : RING_PAUSED;
    vec_each(instrumented, &collector->all) {
        calls_set_state(*instrumented, state);
        vec_each(track, &(*instrumented)->tracks)
            if (!(*track)->reader.damaged)
                (*track)->reader.ring->state = state;
    }
}

/* The reader stops inside a block only where the writer is. */
static bool has_caught_up(const struct track *track)
{
    return track->reader.offset != 0;
}

/* Reads up to `most` runs. Gives the number of words. */
static size_t drain_track(struct collector *collector, struct track *track, unsigned most)
{
    size_t words = 0;
    bool was_sound = !track->reader.damaged;
    for (unsigned run = 0; run < most; run++) {
        size_t count = track_read(collector, track);
        words += count;
        if (!count || has_caught_up(track))
            break;
    }
    struct ring *ring = track->reader.ring;
    add_gain(&collector->totals.lost, &track->counted.lost, ring->lost);
    add_gain(&collector->totals.waits, &track->counted.waits, ring->waits);
    add_gain(&collector->totals.wait_ns, &track->counted.wait_ns, ring->wait_ns);
    add_gain(&collector->totals.allocations, &track->counted.allocations, ring->allocations);
    add_gain(&collector->totals.allocated_bytes, &track->counted.allocated_bytes,
             ring->allocated_bytes);
    if (was_sound && track->reader.damaged) {
        ring->state = RING_CLOSED;
        spr_write_note(collector->output.writer, 0,
                       "%s wrote over libsprof's memory, so its later events were not read; look "
                       "for a stray pointer",
                       track->instrumented->process.name);
    }
    return words;
}

static void drain_instrumented(struct collector *collector,
                               struct instrumented_process *instrumented, enum drain_amount amount)
{
    vec_each(track, &instrumented->tracks)
        drain_track(collector, *track, amount == DRAIN_ALL ? RING_BLOCKS + 1 : SOME_BLOCKS);
}

static bool has_backlog(const struct collector *collector)
{
    return spr_writer_backlog(collector->output.writer) > MAX_BACKLOG;
}

void collector_drain(struct collector *collector, pid_t pid, enum drain_amount amount)
{
    vec_each(instrumented, &collector->all)
        if ((*instrumented)->process.pid == pid && (amount == DRAIN_ALL || !has_backlog(collector)))
            drain_instrumented(collector, *instrumented, amount);
    collector->due_ns = 0;
}

void collector_flush(struct collector *collector)
{
    vec_each(instrumented, &collector->all) {
        drain_instrumented(collector, *instrumented, DRAIN_ALL);
        calls_read(collector, *instrumented, 0);
    }
}

static void end_instrumented(struct collector *collector, struct instrumented_process *instrumented,
                             uint64_t time_ns, bool goes_on)
{
    drain_instrumented(collector, instrumented, DRAIN_ALL);
    vec_each(track, &instrumented->tracks)
        track_abandon_spans(collector, *track, time_ns);
    calls_read(collector, instrumented, goes_on ? 0 : time_ns);
    calls_forget_extremes(instrumented);
}

struct live_thread {
    pid_t tid;
    uint64_t image_stamp; /* 0 if no thread could be read */
};

/* A main thread that has exited shows nothing of its process, so the others are tried too. */
static struct live_thread find_live_thread(pid_t pid)
{
    struct live_thread live = {pid, task_image_stamp(pid)};
    pid_list tids = {0};
    if (!live.image_stamp)
        procfs_threads(pid, &tids);
    for (size_t i = 0; !live.image_stamp && i < min_u64(tids.count, MOST_THREADS_TRIED); i++)
        live = (struct live_thread){tids.items[i], task_image_stamp(tids.items[i])};
    vec_deinit(&tids);
    return live;
}

/* An exec ends it too. */
static bool has_ended(const struct instrumented_process *instrumented)
{
    uint64_t stamp = find_live_thread(instrumented->process.pid).image_stamp;
    if (stamp)
        return instrumented->process.image_stamp && stamp != instrumented->process.image_stamp;
    return procfs_process_has_ended(instrumented->process.pid);
}

static void remove_instrumented(struct collector *collector, size_t index)
{
    end_instrumented(collector, collector->all.items[index], clock_now_ns(), false);
    instrumented_destroy(collector, collector->all.items[index]);
    vec_swap_remove(&collector->all, index);
}

struct instrumented_process *find_or_add_process(struct collector *collector, pid_t pid)
{
    if (!collector->clock.now_ns)
        tick_clock_init(&collector->clock);
    for (size_t i = collector->all.count; i-- > 0;) {
        if (collector->all.items[i]->process.pid != pid)
            continue;
        if (!has_ended(collector->all.items[i]))
            return collector->all.items[i];
        remove_instrumented(collector, i);
    }
    struct task_status status = {0};
    procfs_status(pid, &status);
    struct instrumented_process *instrumented =
        *vec_push(&collector->all, ecalloc(1, sizeof *instrumented));
    instrumented->process = (struct process){.pid = pid,
                                             .parent_pid = status.parent_pid,
                                             .command = procfs_command_line(pid),
                                             .rank = rank_read(pid)};
    memcpy(instrumented->process.name, status.name, sizeof status.name);
    instrumented->process.image_stamp = find_live_thread(pid).image_stamp;
    instrumented->clock_shift_ns = procfs_process_clock_shift_ns(pid);
    instrumented->born_ns = clock_now_ns();
    instrumented->calls_due_ns = instrumented->born_ns + CALLS_INTERVAL_NS;
    return instrumented;
}

void instrumented_update_clock(struct collector *collector,
                               const struct instrumented_process *instrumented)
{
    tick_clock_update(&collector->clock);
    if (!collector->clock.uses_ticks)
        collector->clock.now_ticks -= instrumented->clock_shift_ns;
}

uint32_t instrumented_thread_id(struct collector *collector,
                                struct instrumented_process *instrumented, pid_t tid,
                                const char *name)
{
    struct process *process = tasks_process(collector->tasks, instrumented->process.pid);
    if (!process || !text_equal(process->name, instrumented->process.name))
        process = &instrumented->process; /* the followed one has ended, or runs another program */
    struct thread *followed = tasks_thread(collector->tasks, tid);
    if (followed && followed->process != process)
        followed = NULL;
    return collector->output.thread_id(collector->output.context, followed, process, tid, name);
}

void *shared_memory_create(const char *name, size_t size, size_t mapped, int *created)
{
    AUTO_CLOSE int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (ftruncate(fd, (off_t)size) != 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return NULL;
    void *memory = mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return NULL;
    *created = fd_take(&fd);
    return memory;
}

int collector_add_ring(struct collector *collector, pid_t pid)
{
    struct instrumented_process *instrumented = find_or_add_process(collector, pid);
    int fd = -1;
    struct ring *ring = collector->ring_count < MAX_RINGS
                            ? shared_memory_create("sprof-events", sizeof *ring, sizeof *ring, &fd)
                            : NULL;
    if (!ring) {
        spr_write_note(collector->output.writer, 0,
                       "a thread got no ring, so its events are lost: %s",
                       collector->ring_count < MAX_RINGS ? strerror(errno) : "there are too many");
        return -1;
    }
    ring->state = collector->recording ? RING_RECORDING : RING_PAUSED;
    ring->uses_ticks = collector->clock.uses_ticks;
    struct track *track = *vec_push(&instrumented->tracks, ecalloc(1, sizeof *track));
    *track = (struct track){.instrumented = instrumented,
                            .reader.ring = ring,
                            .slots = ecalloc(RING_NAME_SLOTS, sizeof *track->slots)};
    collector->ring_count++;
    collector->due_ns = min_u64(collector->due_ns, clock_now_ns() + BUSY_INTERVAL_NS);
    return fd;
}

void collector_refresh_maps(struct collector *collector, pid_t pid)
{
    struct instrumented_process *instrumented = find_or_add_process(collector, pid);
    drain_instrumented(collector, instrumented, DRAIN_ALL);
    address_space_refresh(&instrumented->process.space, &collector->tasks->modules,
                          find_live_thread(pid).tid);
}

void collector_mark_modules(struct collector *collector)
{
    vec_each(instrumented, &collector->all)
        address_space_mark(&(*instrumented)->process.space);
    vec_each(plan, &collector->plans)
        (*plan)->module->is_marked = true;
    if (collector->planner && planner_module(collector->planner))
        planner_module(collector->planner)->is_marked = true;
}

static void write_totals(struct collector *collector)
{
    if (memcmp(&collector->totals, &collector->written_totals, sizeof collector->totals) != 0)
        spr_write(collector->output.writer,
                  &(struct spr_record){SPR_EVENT_TOTALS, .event_totals = collector->totals});
    collector->written_totals = collector->totals;
}

void collector_add_losses(struct collector *collector, uint64_t calls, uint64_t events)
{
    add_gain(&collector->totals.lost, &(uint64_t){0}, events);
    write_totals(collector);
    struct spr_tracing tracing = {0};
    add_gain(&tracing.lost, &(uint64_t){0}, calls);
    if (tracing.lost && collector->planner)
        spr_write(collector->output.writer, &(struct spr_record){SPR_TRACING, .tracing = tracing});
}

uint32_t collector_take_loss_causes(struct collector *collector)
{
    uint32_t causes = collector->loss_causes;
    collector->loss_causes = 0;
    return causes;
}

void collector_start_output(struct collector *collector, const struct collector_output *output)
{
    collector->output = *output;
    collector->totals = collector->written_totals = (struct spr_event_totals){0};
    collector->names = collector->details = (struct text_budget){0};
    if (collector->planner) {
        output->stacks->find_guide = detours_guide;
        output->stacks->guide_context = collector;
        SPR_WRITE(output->writer, SPR_TRACING, tracing, 0);
    }
    map_deinit(&collector->strings);
    map_deinit(&collector->labels);
    vec_each(instrumented, &collector->all) {
        calls_forget_ids(*instrumented);
        vec_each(track, &(*instrumented)->tracks)
            track_forget_ids(*track);
    }
}

void collector_end_output(struct collector *collector, uint64_t end_ns, bool goes_on)
{
    vec_each(instrumented, &collector->all)
        end_instrumented(collector, *instrumented, end_ns, goes_on);
    write_totals(collector);
    if (collector->planner)
        plans_write_outcome(collector);
}

/* Gives each ring a turn, as far as the time allows; the rest come first in the next round. */
static uint64_t drain_round(struct collector *collector, uint64_t now_ns)
{
    size_t words = 0;
    size_t position = 0;
    bool is_behind = collector->next_drained;
    vec_each(instrumented, &collector->all) {
        vec_each(track, &(*instrumented)->tracks) {
            if (position++ < collector->next_drained)
                continue;
            size_t count = drain_track(collector, *track, 2);
            words += count;
            is_behind |= count && !has_caught_up(*track);
            if (count && position < collector->ring_count &&
                clock_now_ns() > now_ns + TICK_BUDGET_NS) {
                collector->next_drained = position;
                return now_ns;
            }
        }
    }
    collector->next_drained = 0;
    if (is_behind)
        return now_ns;
    return now_ns + (words > RING_BLOCK_WORDS / 8 ? BUSY_INTERVAL_NS : IDLE_INTERVAL_NS);
}

/* Calls are read ever more rarely, so that the file grows with their paths and hardly with time. */
static void check_instrumented(struct collector *collector, size_t index, uint64_t now_ns)
{
    struct instrumented_process *instrumented = collector->all.items[index];
    if (has_ended(instrumented)) {
        remove_instrumented(collector, index);
    } else if (now_ns >= instrumented->calls_due_ns) {
        calls_read(collector, instrumented, 0);
        instrumented->calls_due_ns =
            now_ns + max_u64(CALLS_INTERVAL_NS, (now_ns - instrumented->born_ns) / 2);
    }
}

uint64_t collector_tick(struct collector *collector, uint64_t now_ns)
{
    if (!collector->all.count)
        return NEVER;
    if (now_ns >= collector->due_ns)
        collector->due_ns =
            has_backlog(collector) ? now_ns + BUSY_INTERVAL_NS : drain_round(collector, now_ns);
    if (now_ns >= collector->check_due_ns) {
        collector->check_due_ns = now_ns + IDLE_INTERVAL_NS;
        for (size_t i = 0; i < min_u64(CHECKS_PER_TICK, collector->all.count); i++) {
            check_instrumented(collector, collector->next_checked++ % collector->all.count, now_ns);
        }
        write_totals(collector);
    }
    return collector->due_ns;
}
