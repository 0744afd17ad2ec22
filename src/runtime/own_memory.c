#include "runtime/own_memory.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/uplink.h"

/* Further ones count as the program's. */
enum {
    MAX_LISTED = 1024
};

static struct listed_mapping {
    _Atomic uintptr_t start;
    _Atomic size_t size;
} listed[MAX_LISTED];

static void list(const void *start, size_t size)
{
    for (struct listed_mapping *slot = listed; slot < listed + MAX_LISTED; slot++) {
        uintptr_t unused = 0;
        if (!slot->start &&
            atomic_compare_exchange_strong(&slot->start, &unused, (uintptr_t)start)) {
            slot->size = size;
            return;
        }
    }
}

static void unlist(const void *start)
{
    for (struct listed_mapping *slot = listed; slot < listed + MAX_LISTED; slot++) {
        if (slot->start == (uintptr_t)start) {
            slot->size = 0;
            slot->start = 0;
            return;
        }
    }
}

bool own_memory_holds(uintptr_t address)
{
    for (const struct listed_mapping *slot = listed; slot < listed + MAX_LISTED; slot++)
        if (address - slot->start < slot->size)
            return true;
    return false;
}

static void *adopt(void *start, size_t size)
{
    if (start == MAP_FAILED) {
        uplink_note(LOSS_NO_MEMORY);
        return NULL;
    }
    list(start, size);
    return start;
}

/* After mlockall a new mapping is filled at once, and counts against the user's limit. One that has
 * been unlocked stays so as it grows. */
static void *map_unlocked(size_t size, int flags, int fd)
{
    size_t page_size = (size_t)getpagesize();
    /* ThreadSanitizer must not see the seed, since it would not see that mremap moves it. */
    void *seed = (void *)syscall(SYS_mmap, 0L, page_size, (long)(PROT_READ | PROT_WRITE),
                                 (long)flags, (long)fd, 0L);
    if (seed == MAP_FAILED)
        return seed;
    munlock(seed, page_size);
    madvise(seed, page_size, MADV_DONTDUMP);
    void *start = mremap(seed, page_size, size, MREMAP_MAYMOVE);
    if (start == MAP_FAILED)
        munmap(seed, page_size);
    return start;
}

void *own_map_file(int fd, size_t size)
{
    return fd < 0 ? NULL : adopt(map_unlocked(size, MAP_SHARED, fd), size);
}

void *own_map_zeros(size_t size)
{
    return adopt(map_unlocked(size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1), size);
}

void *own_enlarge(void *start, size_t size, size_t new_size)
{
    void *larger = adopt(mremap(start, 0, new_size, MREMAP_MAYMOVE), new_size);
    if (larger) {
        unlist(start);
        munmap((char *)start + getpagesize(), size - (size_t)getpagesize());
    }
    return larger;
}

void own_unmap(void *start, size_t size)
{
    if (uplink_is_cut())
        return;
    unlist(start);
    munmap(start, size);
}
