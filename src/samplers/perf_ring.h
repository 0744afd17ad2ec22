/* The ring into which the kernel writes one CPU's perf records. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PERF_MAX_RECORD_SIZE = UINT16_MAX + 1
};

struct perf_ring {
    struct perf_event_mmap_page *control; /* NULL while unmapped */
    const uint8_t *data;
    size_t size; /* of the data: a power of two */
    uint64_t head, tail;
    int fd; /* borrowed */
    int cpu;
};

/* Gives 0 or an errno. */
int perf_ring_map(struct perf_ring *ring, size_t size);
void perf_ring_unmap(struct perf_ring *ring);

/* Takes note of what the kernel has written so far. */
void perf_ring_refresh(struct perf_ring *ring);

/* How much of it is in use at this moment. */
size_t perf_ring_used_bytes(const struct perf_ring *ring);

/* The header of the oldest record; false if there is none. */
bool perf_ring_peek(const struct perf_ring *ring, struct perf_event_header *header);

/* An aligned word of the oldest record. */
uint64_t perf_ring_word(const struct perf_ring *ring, size_t offset);

/* Bytes of the oldest record: in place, or in `spare` if they wrap around the ring's end. */
const uint8_t *perf_ring_bytes(const struct perf_ring *ring, size_t offset, size_t size,
                               uint8_t *spare);

/* Gives the oldest record's room back to the kernel. */
void perf_ring_drop(struct perf_ring *ring, size_t size);

/* Starts to bring these bytes into the cache. They may lie past the oldest record. */
void perf_ring_prefetch(const struct perf_ring *ring, size_t offset, size_t size);
