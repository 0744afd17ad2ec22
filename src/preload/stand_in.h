/* How the preloaded library stands in for functions of libc's. A stand-in must behave as the real
 * function does, whatever else happens. Its events go through a private copy of libsprof. */
#pragma once

#include "runtime/sinks.h"
#include "runtime/thread_state.h"
#include "wire/calls.h"

/* Defines the function that programs get under `name`. */
#define STAND_IN(type, name, ...)                                                                  \
    __attribute__((visibility("default"))) type stand_in_##name(__VA_ARGS__) __asm__(#name);       \
    type stand_in_##name(__VA_ARGS__)

/* The same, for a function that came with glibc 2.30. Only a program that was linked against the
 * real one gets it. One that probes for it must not find it where libc has none. */
#define STAND_IN_SINCE_2_30(type, name, ...)                                                       \
    __attribute__((visibility("default"))) type stand_in_##name(__VA_ARGS__);                      \
    __attribute__((visibility("default"), alias("stand_in_" #name)))                               \
    type stand_in_moved_##name(__VA_ARGS__);                                                       \
    __asm__(".symver stand_in_" #name ", " #name "@GLIBC_2.30\n"                                   \
            ".symver stand_in_moved_" #name ", " #name "@GLIBC_2.34");                             \
    type stand_in_##name(__VA_ARGS__)

/* The function that would have had the name. All are looked up at the start, since dlsym is not
 * safe wherever they are called; the loader itself allocates before then. */
#define REAL(name) REAL_OF_VERSION(name, NULL)
#define REAL_OF_VERSION(name, version) REAL_OR(name, version, real_find(&real_))
#define REAL_IF_FOUND(name) REAL_OR(name, NULL, NULL)
#define REAL_OR(name, version, otherwise)                                                          \
    ({                                                                                             \
        static struct real_function real_                                                          \
            __attribute__((section("real_functions"), used, aligned(8))) = {#name, version};       \
        (__typeof__(&stand_in_##name))(LIKELY(real_.address) ? real_.address : (otherwise));       \
    })

struct real_function {
    const char *name, *version;
    void *address;
};

void real_find_all(void);
void *real_find(struct real_function *function);

/* NULL if the thread is already inside real_find. */
void *real_find_unless_nested(struct real_function *function);

extern HIDDEN unsigned features; /* enum preload_feature; 0 until the start, and with no sprof */

/* False too for the calls that the library makes itself. */
ALWAYS_INLINE bool wants(enum preload_feature feature)
{
    return UNLIKELY(features & feature) && !this_thread.quiet &&
           SPROF_LOAD_(sprof_gate_) != GATE_IDLE;
}

extern HIDDEN pid_t own_pid; /* as of the start, or the last fork */

/* False in the child of a vfork, which has its parent's memory. The link must not be cut. */
static inline bool memory_is_own(void)
{
    return getpid() == own_pid;
}

/* Calls aside a function that sends one event; or else counts that as lost. */
void send_aside(void (*send)(void *), void *argument);

/* Sends a call that has returned, as a span with given times. Call it aside. */
void emit_span(enum sprof_category category, const char *name, const char *detail, uint64_t size,
               uint64_t start_ns, uint64_t duration_ns, const void *caller);
