/* The locks of glibc and musl, as they lie in the memory of a 64-bit program. */
#pragma once

#include "samplers/futexes.h"

struct lock_bytes {
    uint64_t address; /* 0 if the bytes fit no layout */
    enum spr_lock_kind kind;
    pid_t owner; /* in the program's own PID namespace; or 0 */
    bool is_free, is_snatched;
};

/* Whether one of these locks is ever waited for with that value. */
bool lock_layouts_know(uint32_t value);

/* Whether it is the value by which a plain lock, of any library, says that it has waiters. */
bool lock_layouts_is_contended(uint32_t value);

/* These are for a wait that libc has made. */
struct lock_bytes lock_layouts_read(pid_t tid, const struct futex_wait *wait);
bool lock_layouts_is_semaphore(pid_t tid, const struct futex_wait *wait);
