#include "samplers/lock_layouts.h"

#include <errno.h>
#include <linux/futex.h>

#include "target/memory_image.h"

/* The target's libc need not be sprof's, so its headers are of no use here. */
struct glibc_mutex {
    uint32_t word, count, owner, users, kind, spins;
    uint64_t robust_list[2];
};

struct glibc_rwlock {
    uint32_t readers, writers, phase_word, writers_word, padding[2], writer, shared;
    uint64_t unused[2];
    uint32_t preference;
};

struct glibc_semaphore {
    uint32_t word, waiters;
};

struct musl_mutex {
    uint32_t type, word, waiters;
};

enum {
    UNCONTENDED = 1,
    CONTENDED = 2,
    /* glibc_mutex */
    KIND_RECURSIVE = 1,
    KIND_TYPE = 3,
    KIND_ROBUST = 16,
    KIND_PROTECTED = 64,
    KIND_SHARED = 128,
    KIND_ELISION = 256 | 512,
    BELOW_CEILING = (1 << 19) - 1, /* a mutex that protects priority has its ceiling above these */
    /* glibc_rwlock */
    IN_WRITE_PHASE = 1,
    HAS_WRITER = 2,
    WAIT_FOR_READERS = 2,
    WAIT_FOR_WRITER = 3,
    LAST_PREFERENCE = 2,
    /* musl_mutex */
    TYPE_HAS_OWNER = 7, /* recursive, error-checking or robust */
    TYPE_SHARED = 128,
};

bool lock_layouts_know(uint32_t value)
{
    return (value & BELOW_CEILING) == CONTENDED || value == WAIT_FOR_WRITER ||
           value & FUTEX_WAITERS;
}

bool lock_layouts_is_contended(uint32_t value)
{
    return value == CONTENDED || value == (FUTEX_WAITERS | EBUSY); /* the second is musl's */
}

static bool read_whole(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    return address % sizeof(uint64_t) == 0 && memory_read(tid, address, bytes, size) == size;
}

static bool fits_robust_mutex(const struct glibc_mutex *mutex, const struct futex_wait *wait)
{
    return !(mutex->kind & ~(uint32_t)(KIND_TYPE | KIND_ROBUST | KIND_SHARED | KIND_ELISION)) &&
           wait->is_shared && wait->value & FUTEX_WAITERS &&
           (!mutex->owner || mutex->owner == (mutex->word & FUTEX_TID_MASK));
}

static bool fits_plain_mutex(const struct glibc_mutex *mutex, const struct futex_wait *wait)
{
    bool is_protected = mutex->kind & KIND_PROTECTED;
    uint32_t state_bits = is_protected ? BELOW_CEILING : UINT32_MAX;
    bool counts = is_protected || (mutex->kind & KIND_TYPE) == KIND_RECURSIVE;
    return !(mutex->kind & ~(uint32_t)(KIND_TYPE | KIND_PROTECTED | KIND_SHARED | KIND_ELISION)) &&
           (wait->value & state_bits) == CONTENDED && (mutex->word & state_bits) <= CONTENDED &&
           wait->is_shared == !!(mutex->kind & KIND_SHARED) && (counts || !mutex->count) &&
           !mutex->robust_list[0] && !mutex->robust_list[1];
}

static struct lock_bytes read_glibc_mutex(pid_t tid, const struct futex_wait *wait)
{
    struct glibc_mutex mutex;
    bool is_its_call = wait->command == FUTEX_WAIT || wait->is_timed;
    if (!is_its_call || !read_whole(tid, wait->word, &mutex, sizeof mutex))
        return (struct lock_bytes){0};
    if (!(mutex.kind & KIND_ROBUST ? fits_robust_mutex : fits_plain_mutex)(&mutex, wait))
        return (struct lock_bytes){0};
    if (mutex.owner && mutex.users && mutex.word)
        return (struct lock_bytes){wait->word, SPR_MUTEX, .owner = (pid_t)mutex.owner,
                                   .is_snatched = mutex.word == UNCONTENDED};
    /* Without an owner it looks like any word with zeros after it, such as glibc's own locks. */
    enum spr_lock_kind kind = wait->command == FUTEX_WAIT ? SPR_SOME_LOCK : SPR_ANY_FUTEX;
    return (struct lock_bytes){wait->word, kind, .is_free = !mutex.word};
}

static struct lock_bytes read_glibc_rwlock(pid_t tid, const struct futex_wait *wait)
{
    /* The lock is aligned, so the word's address tells which of the two it is. */
    bool is_writers_word = wait->word % sizeof(uint64_t) != 0;
    uint64_t address = wait->word - (is_writers_word ? offsetof(struct glibc_rwlock, writers_word)
                                                     : offsetof(struct glibc_rwlock, phase_word));
    bool is_its_value =
        wait->value == WAIT_FOR_WRITER || (wait->value == WAIT_FOR_READERS && !is_writers_word);
    struct glibc_rwlock lock;
    if (!is_its_value || !read_whole(tid, address, &lock, sizeof lock))
        return (struct lock_bytes){0};
    bool fits = lock.phase_word <= WAIT_FOR_WRITER && lock.writers_word <= WAIT_FOR_WRITER &&
                !lock.padding[0] && !lock.padding[1] && !lock.unused[1] &&
                wait->is_shared == !!lock.shared && lock.preference <= LAST_PREFERENCE &&
                (lock.preference || !lock.writers);
    if (!fits || (!lock.readers && wait->value == WAIT_FOR_READERS))
        return (struct lock_bytes){0};
    bool is_written = lock.readers & IN_WRITE_PHASE && lock.readers & HAS_WRITER;
    return (struct lock_bytes){address, SPR_RWLOCK, .owner = is_written ? (pid_t)lock.writer : 0,
                               .is_free = lock.readers <= IN_WRITE_PHASE};
}

/* A normal one keeps no owner. */
static struct lock_bytes read_musl_mutex(pid_t tid, const struct futex_wait *wait)
{
    uint64_t address = wait->word - offsetof(struct musl_mutex, word);
    struct musl_mutex mutex;
    if (wait->command != FUTEX_WAIT || !(wait->value & FUTEX_WAITERS) ||
        !read_whole(tid, address, &mutex, sizeof mutex))
        return (struct lock_bytes){0};
    bool has_owner = mutex.type & TYPE_HAS_OWNER;
    bool fits = !(mutex.type & ~(uint32_t)(TYPE_HAS_OWNER | TYPE_SHARED)) && mutex.waiters &&
                wait->is_shared == !!(mutex.type & TYPE_SHARED) &&
                (has_owner || lock_layouts_is_contended(wait->value));
    if (!fits)
        return (struct lock_bytes){0};
    return (struct lock_bytes){address, SPR_MUTEX,
                               .owner = has_owner ? (pid_t)(mutex.word & FUTEX_TID_MASK) : 0,
                               .is_free = !mutex.word};
}

struct lock_bytes lock_layouts_read(pid_t tid, const struct futex_wait *wait)
{
    struct lock_bytes mutex = read_glibc_mutex(tid, wait);
    if (mutex.kind == SPR_MUTEX)
        return mutex;
    if (wait->command == FUTEX_WAIT_BITSET) {
        struct lock_bytes rwlock = read_glibc_rwlock(tid, wait);
        return rwlock.address ? rwlock : mutex;
    }
    return mutex.address ? mutex : read_musl_mutex(tid, wait);
}

bool lock_layouts_is_semaphore(pid_t tid, const struct futex_wait *wait)
{
    struct glibc_semaphore semaphore;
    return !wait->value && read_whole(tid, wait->word, &semaphore, sizeof semaphore) &&
           semaphore.waiters;
}
