#include <fcntl.h>
#include <sys/mman.h>

#include "collector/state.h"

enum {
    MAX_RINGS = 8192,
    MAX_BACKLOG = 16 << 20, /* past this the rings fill, and not sprof's memory */
    SOME_BLOCKS = 4,
};
/* The fastest thread fills its ring in a little more than this. */
#define IDLE_INTERVAL_NS (5 * MILLISECOND)
#define BUSY_INTERVAL_NS MILLISECOND
/* A thread that ptrace has stopped may have to wait this long. */
#define TICK_BUDGET_NS (150 * MICROSECOND)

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

void rings_drain(struct collector *collector, struct instrumented_process *instrumented,
                 enum drain_amount amount)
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
            rings_drain(collector, *instrumented, amount);
    collector->due_ns = 0;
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

/* Gives each ring a turn, as far as the time allows; the rest come first in the next round. */
uint64_t rings_drain_round(struct collector *collector, uint64_t now_ns)
{
    if (has_backlog(collector))
        return now_ns + BUSY_INTERVAL_NS;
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

void rings_deinit(struct collector *collector, struct instrumented_process *instrumented)
{
    vec_each(entry, &instrumented->tracks) {
        struct track *track = *entry;
        struct ring *ring = track->reader.ring;
        ring->state = RING_CLOSED;
        ring_release_words(ring, MADV_REMOVE);
        munmap(ring, sizeof *ring);
        for (size_t i = 0; i < RING_NAME_SLOTS; i++)
            free(track->slots[i].text);
        free(track->slots);
        free(track->given_name);
        free(track);
        collector->ring_count--;
    }
    vec_deinit(&instrumented->tracks);
}
