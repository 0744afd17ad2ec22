#include <fcntl.h>
#include <sys/mman.h>

#include "base/text.h"
#include "guest/state.h"
#include "target/rank.h"

enum {
    MAX_RINGS = 8192,
    MAX_BACKLOG = 16 << 20, /* past this the rings fill, and not sprof's memory */
    SOME_BLOCKS = 4,
    CHECKS_PER_TICK = 2,
};
/* The fastest thread fills its ring in a little more than this. */
#define IDLE_INTERVAL_NS (5 * MILLISECOND)
#define BUSY_INTERVAL_NS MILLISECOND
#define CALLS_INTERVAL_NS SECOND
/* A thread that ptrace has stopped may have to wait this long. */
#define TICK_BUDGET_NS (150 * MICROSECOND)

struct guests *guests_create(struct tasks *tasks)
{
    struct guests *guests = ecalloc(1, sizeof *guests);
    guests->tasks = tasks;
    return guests;
}

void guests_trace(struct guests *guests, struct planner *planner, uint64_t long_call_ns)
{
    guests->planner = planner;
    guests->long_call_ns = long_call_ns;
}

static void guest_destroy(struct guests *guests, struct guest *guest)
{
    calls_deinit(guests, guest);
    detours_retire(guests, guest->detours);
    vec_each(entry, &guest->tracks) {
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
        guests->ring_count--;
    }
    vec_deinit(&guest->tracks);
    address_space_clear(&guest->process.space);
    free(guest->process.command);
    free(guest->given_name);
    free(guest);
}

void guests_destroy(struct guests *guests)
{
    if (!guests)
        return;
    vec_each(guest, &guests->all)
        guest_destroy(guests, *guest);
    vec_deinit(&guests->all);
    detours_deinit(guests);
    vec_each(plan, &guests->plans)
        trace_plan_destroy(*plan);
    vec_deinit(&guests->plans);
    map_deinit(&guests->serials);
    vec_deinit(&guests->bytes);
    map_deinit(&guests->strings);
    map_deinit(&guests->labels);
    free(guests);
}

void guests_set_recording(struct guests *guests, bool recording)
{
    guests->recording = recording;
    enum ring_state state = recording ? RING_RECORDING : RING_PAUSED;
    vec_each(guest, &guests->all) {
        calls_set_state(*guest, state);
        vec_each(track, &(*guest)->tracks)
            if (!(*track)->reader.damaged)
                (*track)->reader.ring->state = state;
    }
}

/* Reads up to `most` runs. Gives the number of words. */
static size_t drain_track(struct guests *guests, struct track *track, unsigned most)
{
    size_t words = 0;
    bool was_sound = !track->reader.damaged;
    for (size_t count; most-- && (count = track_read(guests, track));) {
        words += count;
        if (track->reader.offset)
            break; /* it has caught up */
    }
    struct ring *ring = track->reader.ring;
    count_up(&guests->totals.lost, &track->counted.lost, ring->lost);
    count_up(&guests->totals.waits, &track->counted.waits, ring->waits);
    count_up(&guests->totals.wait_ns, &track->counted.wait_ns, ring->wait_ns);
    if (was_sound && track->reader.damaged) {
        ring->state = RING_CLOSED;
        spr_write_note(guests->output.writer, 0,
                       "%s wrote over libsprof's memory, so its later events were not read; look "
                       "for a stray pointer",
                       track->guest->process.name);
    }
    return words;
}

static void drain_guest(struct guests *guests, struct guest *guest, enum drain_amount amount)
{
    vec_each(track, &guest->tracks)
        drain_track(guests, *track, amount == DRAIN_ALL ? RING_BLOCKS + 1 : SOME_BLOCKS);
}

static bool has_backlog(const struct guests *guests)
{
    return spr_writer_backlog(guests->output.writer) > MAX_BACKLOG;
}

void guests_drain(struct guests *guests, pid_t pid, enum drain_amount amount)
{
    vec_each(guest, &guests->all)
        if ((*guest)->process.pid == pid && (amount == DRAIN_ALL || !has_backlog(guests)))
            drain_guest(guests, *guest, amount);
    guests->due_ns = 0;
}

void guests_flush(struct guests *guests)
{
    vec_each(guest, &guests->all) {
        drain_guest(guests, *guest, DRAIN_ALL);
        calls_read(guests, *guest, 0);
    }
}

static void end_guest(struct guests *guests, struct guest *guest, uint64_t time_ns, bool goes_on)
{
    drain_guest(guests, guest, DRAIN_ALL);
    vec_each(track, &guest->tracks)
        track_abandon_spans(guests, *track, time_ns);
    calls_read(guests, guest, goes_on ? 0 : time_ns);
    calls_forget_extremes(guest);
}

/* A main thread that has exited shows nothing of its process, so the others are tried too. */
static pid_t live_thread(pid_t pid, uint64_t *stamp)
{
    pid_t tid = pid;
    pid_list tids = {0};
    if (!(*stamp = task_image_stamp(pid)))
        procfs_threads(pid, &tids);
    for (size_t i = 0; !*stamp && i < min_u64(tids.count, 4); i++)
        *stamp = task_image_stamp(tid = tids.items[i]);
    vec_deinit(&tids);
    return tid;
}

static bool has_ended(const struct guest *guest)
{
    uint64_t stamp;
    pid_t pid = guest->process.pid;
    live_thread(pid, &stamp);
    if (stamp)
        return guest->process.image_stamp && stamp != guest->process.image_stamp;
    return procfs_process_has_ended(pid);
}

static void remove_guest(struct guests *guests, size_t index)
{
    end_guest(guests, guests->all.items[index], clock_now_ns(), false);
    guest_destroy(guests, guests->all.items[index]);
    vec_swap_remove(&guests->all, index);
}

struct guest *guest_for(struct guests *guests, pid_t pid)
{
    if (!guests->clock.now_ns)
        tick_clock_init(&guests->clock);
    for (size_t i = guests->all.count; i-- > 0;) {
        if (guests->all.items[i]->process.pid != pid)
            continue;
        if (!has_ended(guests->all.items[i]))
            return guests->all.items[i];
        remove_guest(guests, i);
    }
    struct task_status status = {0};
    procfs_status(pid, &status);
    struct guest *guest = *vec_push(&guests->all, ecalloc(1, sizeof *guest));
    guest->process = (struct process){.pid = pid,
                                      .parent_pid = status.parent_pid,
                                      .command = procfs_command_line(pid),
                                      .rank = rank_read(pid)};
    memcpy(guest->process.name, status.name, sizeof status.name);
    live_thread(pid, &guest->process.image_stamp);
    guest->clock_shift_ns = procfs_process_clock_shift_ns(pid);
    guest->born_ns = clock_now_ns();
    guest->calls_due_ns = guest->born_ns + CALLS_INTERVAL_NS;
    return guest;
}

void guest_update_clock(struct guests *guests, const struct guest *guest)
{
    tick_clock_update(&guests->clock);
    if (!guests->clock.uses_ticks)
        guests->clock.now_ticks -= guest->clock_shift_ns;
}

uint32_t guest_thread_id(struct guests *guests, struct guest *guest, struct thread *own)
{
    struct process *process = tasks_process(guests->tasks, guest->process.pid);
    if (!process || !text_equal(process->name, guest->process.name))
        process = &guest->process; /* the engine's has ended, or runs another program */
    struct thread *thread = tasks_thread(guests->tasks, own->tid);
    own->process = process;
    return guests->output.thread_id(guests->output.context,
                                    thread && thread->process == process ? thread : own);
}

void *shared_memory_create(const char *name, size_t size, int *created)
{
    AUTO_CLOSE int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (ftruncate(fd, (off_t)size) != 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return NULL;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return NULL;
    *created = fd_take(&fd);
    return memory;
}

int guests_add_ring(struct guests *guests, pid_t pid)
{
    struct guest *guest = guest_for(guests, pid);
    int fd = -1;
    struct ring *ring = guests->ring_count < MAX_RINGS
                            ? shared_memory_create("sprof-events", sizeof *ring, &fd)
                            : NULL;
    if (!ring) {
        spr_write_note(guests->output.writer, 0, "a thread got no ring, so its events are lost: %s",
                       guests->ring_count < MAX_RINGS ? strerror(errno) : "there are too many");
        return -1;
    }
    ring->state = guests->recording ? RING_RECORDING : RING_PAUSED;
    ring->uses_ticks = guests->clock.uses_ticks;
    struct track *track = *vec_push(&guest->tracks, ecalloc(1, sizeof *track));
    *track = (struct track){guest, {ring}, .slots = ecalloc(RING_NAME_SLOTS, sizeof *track->slots)};
    guests->ring_count++;
    guests->due_ns = min_u64(guests->due_ns, clock_now_ns() + BUSY_INTERVAL_NS);
    return fd;
}

void guests_refresh_maps(struct guests *guests, pid_t pid)
{
    struct guest *guest = guest_for(guests, pid);
    drain_guest(guests, guest, DRAIN_ALL);
    address_space_refresh(&guest->process.space, &guests->tasks->modules,
                          live_thread(pid, &(uint64_t){0}));
}

void guests_mark_modules(struct guests *guests)
{
    vec_each(guest, &guests->all)
        address_space_mark(&(*guest)->process.space);
    vec_each(plan, &guests->plans)
        (*plan)->module->is_marked = true;
    if (guests->planner && planner_module(guests->planner))
        planner_module(guests->planner)->is_marked = true;
}

static void write_totals(struct guests *guests)
{
    if (memcmp(&guests->totals, &guests->written_totals, sizeof guests->totals) != 0)
        spr_write(guests->output.writer,
                  &(struct spr_record){SPR_EVENT_TOTALS, .event_totals = guests->totals});
    guests->written_totals = guests->totals;
}

void guests_start_output(struct guests *guests, const struct guest_output *output)
{
    guests->output = *output;
    guests->totals = guests->written_totals = (struct spr_event_totals){0};
    guests->names = guests->details = (struct text_budget){0};
    if (guests->planner) {
        output->stacks->find_guide = detours_guide;
        output->stacks->guide_context = guests;
        SPR_WRITE(output->writer, SPR_TRACING, tracing, 0);
    }
    map_deinit(&guests->strings);
    map_deinit(&guests->labels);
    vec_each(guest, &guests->all) {
        (*guest)->process.id = 0;
        calls_forget_ids(*guest);
        vec_each(track, &(*guest)->tracks)
            track_forget_ids(*track);
    }
}

void guests_end_output(struct guests *guests, uint64_t end_ns, bool goes_on)
{
    vec_each(guest, &guests->all)
        end_guest(guests, *guest, end_ns, goes_on);
    write_totals(guests);
    if (guests->planner)
        plans_write_outcome(guests);
}

/* Gives each ring a turn, as far as the time allows; the rest come first in the next round. */
static uint64_t drain_round(struct guests *guests, uint64_t now_ns)
{
    size_t words = 0;
    size_t position = 0;
    bool is_behind = guests->next_drained;
    vec_each(guest, &guests->all) {
        vec_each(track, &(*guest)->tracks) {
            if (position++ < guests->next_drained)
                continue;
            size_t count = drain_track(guests, *track, 2);
            words += count;
            is_behind |= count && !(*track)->reader.offset;
            if (count && position < guests->ring_count &&
                clock_now_ns() > now_ns + TICK_BUDGET_NS) {
                guests->next_drained = position;
                return now_ns;
            }
        }
    }
    guests->next_drained = 0;
    return now_ns + (is_behind                      ? 0
                     : words > RING_BLOCK_WORDS / 8 ? BUSY_INTERVAL_NS
                                                    : IDLE_INTERVAL_NS);
}

/* Calls are read ever more rarely, so that the file grows with their paths and hardly with time. */
static void check_guest(struct guests *guests, size_t index, uint64_t now_ns)
{
    struct guest *guest = guests->all.items[index];
    if (has_ended(guest)) {
        remove_guest(guests, index);
    } else if (now_ns >= guest->calls_due_ns) {
        calls_read(guests, guest, 0);
        guest->calls_due_ns = now_ns + max_u64(CALLS_INTERVAL_NS, (now_ns - guest->born_ns) / 2);
    }
}

uint64_t guests_tick(struct guests *guests, uint64_t now_ns)
{
    if (!guests->all.count)
        return NEVER;
    if (now_ns >= guests->due_ns)
        guests->due_ns =
            has_backlog(guests) ? now_ns + BUSY_INTERVAL_NS : drain_round(guests, now_ns);
    if (now_ns >= guests->check_due_ns) {
        guests->check_due_ns = now_ns + IDLE_INTERVAL_NS;
        for (size_t i = 0; i < min_u64(CHECKS_PER_TICK, guests->all.count); i++) {
            check_guest(guests, guests->next_checked++ % guests->all.count, now_ns);
        }
        write_totals(guests);
    }
    return guests->due_ns;
}
