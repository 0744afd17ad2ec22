/* Waits for locks and conditions. A lock that is free is no wait, and costs no clock reading. */
#include <pthread.h>
#include <semaphore.h>
#include <threads.h>

#include "arch/hooks.h"
#include "base/clock.h"
#include "preload/stand_in.h"
#include "runtime/settings.h"

struct wait {
    const char *name;
    const void *lock, *caller;
    uint64_t start_ns, duration_ns;
};

static void send_wait(void *argument)
{
    const struct wait *wait = argument;
    char address[24];
    snprintf(address, sizeof address, "%p", wait->lock);
    emit_span(SPROF_CAT_WAIT, wait->name, address, 0, wait->start_ns, wait->duration_ns,
              wait->caller);
}

static __attribute__((noinline)) void report(const char *name, const void *lock, uint64_t start_ns,
                                             const void *caller)
{
    struct wait wait = {.name = name,
                        .lock = lock,
                        .caller = caller,
                        .start_ns = start_ns,
                        .duration_ns = clock_now_ns() - start_ns};
    if (wait.duration_ns >= RELAXED(settings.min_wait_ns))
        send_aside(send_wait, &wait);
}

static int try_semaphore(sem_t *semaphore)
{
    pthread_testcancel();
    KEEP_ERRNO();
    return sem_trywait(semaphore) == 0 ? 0 : EBUSY;
}

static int try_c11_mutex(mtx_t *mutex)
{
    return mtx_trylock(mutex) == thrd_success ? thrd_success : EBUSY;
}

#define TIMED(name, call)                                                                          \
    if (!wants(FEATURE_WAITS))                                                                     \
        return call;                                                                               \
    uint64_t start_ns = clock_now_ns();                                                            \
    int result = call;                                                                             \
    report(name, lock, start_ns, CALLER);                                                          \
    return result

#define UNWRAPPED(...) __VA_ARGS__

#define LOCK(define, shown, try, name, parameters, arguments)                                      \
    define(int, name, UNWRAPPED parameters)                                                        \
    {                                                                                              \
        int tried = wants(FEATURE_WAITS) ? try(lock) : EBUSY;                                      \
        if (tried != EBUSY)                                                                        \
            return tried;                                                                          \
        TIMED(shown, REAL(name) arguments);                                                        \
    }

#define WAIT(define, shown, version, name, parameters, arguments)                                  \
    define(int, name, UNWRAPPED parameters)                                                        \
    {                                                                                              \
        TIMED(shown, REAL_OF_VERSION(name, version) arguments);                                    \
    }

/* clang-format off */
#define PLAIN (void *lock), (lock)
#define UNTIL (void *lock, const void *until), (lock, until)
#define CLOCKED (void *lock, clockid_t clock, const void *until), (lock, clock, until)
#define MUTEX(define, name, ...) LOCK(define, "mutex", pthread_mutex_trylock, name, __VA_ARGS__)
#define READER(define, name, ...) LOCK(define, "read lock", pthread_rwlock_tryrdlock, name, __VA_ARGS__)
#define WRITER(define, name, ...) LOCK(define, "write lock", pthread_rwlock_trywrlock, name, __VA_ARGS__)
#define SEMAPHORE(define, name, ...) LOCK(define, "semaphore", try_semaphore, name, __VA_ARGS__)
#define OTHER(define, shown, name, ...) WAIT(define, shown, NULL, name, __VA_ARGS__)

MUTEX(STAND_IN, pthread_mutex_lock, PLAIN)
MUTEX(STAND_IN, pthread_mutex_timedlock, UNTIL)
MUTEX(STAND_IN_SINCE_2_30, pthread_mutex_clocklock, CLOCKED)
READER(STAND_IN, pthread_rwlock_rdlock, PLAIN)
READER(STAND_IN, pthread_rwlock_timedrdlock, UNTIL)
READER(STAND_IN_SINCE_2_30, pthread_rwlock_clockrdlock, CLOCKED)
WRITER(STAND_IN, pthread_rwlock_wrlock, PLAIN)
WRITER(STAND_IN, pthread_rwlock_timedwrlock, UNTIL)
WRITER(STAND_IN_SINCE_2_30, pthread_rwlock_clockwrlock, CLOCKED)
SEMAPHORE(STAND_IN, sem_wait, PLAIN)
SEMAPHORE(STAND_IN, sem_timedwait, UNTIL)
SEMAPHORE(STAND_IN_SINCE_2_30, sem_clockwait, CLOCKED)
LOCK(STAND_IN, "mutex", try_c11_mutex, mtx_lock, (void *lock), (lock))
OTHER(STAND_IN, "condition", cnd_wait, (void *lock, void *mutex), (lock, mutex))
LOCK(STAND_IN, "mutex", try_c11_mutex, mtx_timedlock, (void *lock, const void *until), (lock, until))
OTHER(STAND_IN, "condition", cnd_timedwait, (void *lock, void *mutex, const void *until), (lock, mutex, until))
OTHER(STAND_IN, "barrier", pthread_barrier_wait, PLAIN)

/* With no version, dlsym may give the ones for conditions of another layout. */
WAIT(STAND_IN, "condition", ARCH_CONDITION_VERSION, pthread_cond_wait, (void *lock, void *mutex), (lock, mutex))
WAIT(STAND_IN, "condition", ARCH_CONDITION_VERSION, pthread_cond_timedwait, (void *lock, void *mutex, const void *until), (lock, mutex, until))
OTHER(STAND_IN_SINCE_2_30, "condition", pthread_cond_clockwait, (void *lock, void *mutex, clockid_t clock, const void *until), (lock, mutex, clock, until))
/* clang-format on */
