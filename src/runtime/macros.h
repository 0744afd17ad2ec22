/* Shorthands for the code that runs inside the program. None of that code may abort, print, or
 * leave errno changed. */
#pragma once

#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>

#include "base/memory.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define RELAXED(place) atomic_load_explicit(&(place), memory_order_relaxed)
#define SET_RELAXED(place, value) atomic_store_explicit(&(place), value, memory_order_relaxed)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define INITIAL_TLS __thread __attribute__((tls_model("initial-exec")))
#define CALLER __builtin_return_address(0)
#define FRAME ((uintptr_t)__builtin_dwarf_cfa())

/* On the declaration of a variable, it saves a load at each use. */
#define HIDDEN __attribute__((visibility("hidden")))

static inline void errno_restore(const int *saved)
{
    errno = *saved;
}

#define KEEP_ERRNO() CLEANUP(errno_restore) __attribute__((unused)) const int saved_errno_ = errno
