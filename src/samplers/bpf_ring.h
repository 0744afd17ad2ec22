/* Reads a BPF ring buffer in place. libbpf's own reader cannot look at a record and leave it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A zeroed one is unmapped. A position counts the bytes that have ever been written. */
struct bpf_ring {
    uint64_t *consumer;
    const uint64_t *producer;
    const uint8_t *data;
    size_t size, mapped_bytes;
    int ready_fd; /* readable once the program has asked for a wake-up */
    uint64_t end; /* of what had been reserved at the last refresh */
};

/* No record may be larger than `most_record_bytes`. Gives 0 or an errno. */
int bpf_ring_map(struct bpf_ring *ring, int fd, size_t size, size_t most_record_bytes);
void bpf_ring_unmap(struct bpf_ring *ring);

/* Makes `ready_fd` readable at another descriptor's wake-ups too. */
void bpf_ring_watch(struct bpf_ring *ring, int fd);

/* Takes note of what the kernel has reserved so far, and gives the position of the oldest. */
uint64_t bpf_ring_refresh(struct bpf_ring *ring);

struct bpf_ring_entry {
    const void *record; /* NULL if it was discarded, or is busy */
    bool is_busy;       /* it is still being written */
    uint64_t next;      /* the position after it */
};

/* For a position before the end. */
struct bpf_ring_entry bpf_ring_at(const struct bpf_ring *ring, uint64_t position);

/* Gives the room before a position back to the kernel. */
void bpf_ring_release(struct bpf_ring *ring, uint64_t position);
