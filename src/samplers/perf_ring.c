#include "samplers/perf_ring.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    CACHE_LINE_BYTES = 64
};

int perf_ring_map(struct perf_ring *ring, size_t size)
{
    size_t page = (size_t)getpagesize();
    void *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
    if (memory == MAP_FAILED)
        return errno;
    ring->control = memory;
    ring->data = (const uint8_t *)memory + page;
    ring->size = size;
    ring->head = ring->tail = 0;
    return 0;
}

void perf_ring_unmap(struct perf_ring *ring)
{
    if (ring->control)
        munmap(ring->control, (size_t)getpagesize() + ring->size);
    ring->control = NULL;
}

void perf_ring_refresh(struct perf_ring *ring)
{
    ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

size_t perf_ring_used_bytes(const struct perf_ring *ring)
{
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED) - ring->tail;
}

uint64_t perf_ring_word(const struct perf_ring *ring, size_t offset)
{
    uint64_t word;
    memcpy(&word, ring->data + ((ring->tail + offset) & (ring->size - 1)), sizeof word);
    return word;
}

bool perf_ring_peek(const struct perf_ring *ring, struct perf_event_header *header)
{
    if (ring->tail >= ring->head)
        return false;
    uint64_t word = perf_ring_word(ring, 0);
    memcpy(header, &word, sizeof *header);
    return true;
}

void perf_ring_prefetch(const struct perf_ring *ring, size_t offset, size_t size)
{
    for (size_t at = offset; at < offset + size; at += CACHE_LINE_BYTES)
        __builtin_prefetch(ring->data + ((ring->tail + at) & (ring->size - 1)));
}

const uint8_t *perf_ring_bytes(const struct perf_ring *ring, size_t offset, size_t size,
                               uint8_t *spare)
{
    size_t start = (ring->tail + offset) & (ring->size - 1);
    size_t before_end = ring->size - start;
    if (size <= before_end)
        return ring->data + start;
    memcpy(spare, ring->data + start, before_end);
    memcpy(spare + before_end, ring->data, size - before_end);
    return spare;
}

void perf_ring_drop(struct perf_ring *ring, size_t size)
{
    ring->tail += size;
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
