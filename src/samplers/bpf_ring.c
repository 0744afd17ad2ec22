#include "samplers/bpf_ring.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "base/memory.h"

/* The layout is in linux/bpf.h, since Linux 5.8. */
#define BUSY_BIT (1U << 31)
#define DISCARD_BIT (1U << 30)

enum {
    HEADER_BYTES = 8
};

int bpf_ring_map(struct bpf_ring *ring, int fd, size_t size, size_t most_record_bytes)
{
    /* The ring's own descriptor is readable whenever it has any record. */
    AUTO_CLOSE int ready_fd = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event edge = {.events = EPOLLIN | EPOLLET};
    if (ready_fd < 0 || epoll_ctl(ready_fd, EPOLL_CTL_ADD, fd, &edge) != 0)
        return errno;
    size_t page = (size_t)getpagesize();
    /* The kernel maps the data again past its end, so that no record wraps around. */
    size_t mapped_bytes = page + size + HEADER_BYTES + most_record_bytes;
    void *consumer = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (consumer == MAP_FAILED)
        return errno;
    void *producer = mmap(NULL, mapped_bytes, PROT_READ, MAP_SHARED, fd, (off_t)page);
    if (producer == MAP_FAILED) {
        int errnum = errno;
        munmap(consumer, page);
        return errnum;
    }
    *ring = (struct bpf_ring){.consumer = consumer,
                              .producer = producer,
                              .data = (const uint8_t *)producer + page,
                              .size = size,
                              .mapped_bytes = mapped_bytes,
                              .ready_fd = fd_take(&ready_fd)};
    return 0;
}

void bpf_ring_unmap(struct bpf_ring *ring)
{
    if (!ring->consumer)
        return;
    close(ring->ready_fd);
    munmap(ring->consumer, (size_t)getpagesize());
    munmap((void *)ring->producer, ring->mapped_bytes);
    *ring = (struct bpf_ring){0};
}

void bpf_ring_watch(struct bpf_ring *ring, int fd)
{
    epoll_ctl(ring->ready_fd, EPOLL_CTL_ADD, fd,
              &(struct epoll_event){.events = EPOLLIN | EPOLLET});
}

uint64_t bpf_ring_refresh(struct bpf_ring *ring)
{
    struct epoll_event edges[16];
    while (epoll_wait(ring->ready_fd, edges, COUNT_OF(edges), 0) == COUNT_OF(edges))
        continue;
    ring->end = __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE);
    return *ring->consumer;
}

struct bpf_ring_entry bpf_ring_at(const struct bpf_ring *ring, uint64_t position)
{
    const uint8_t *header = ring->data + (position & (ring->size - 1));
    uint32_t word = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE);
    uint32_t flags = word & (BUSY_BIT | DISCARD_BIT);
    uint64_t size = word & ~flags;
    return (struct bpf_ring_entry){.record = flags ? NULL : header + HEADER_BYTES,
                                   .is_busy = flags & BUSY_BIT,
                                   .next = position + HEADER_BYTES + (size + 7) / 8 * 8};
}

void bpf_ring_release(struct bpf_ring *ring, uint64_t position)
{
    __atomic_store_n(ring->consumer, position, __ATOMIC_RELEASE);
}
