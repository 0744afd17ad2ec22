/* Threads that wait for a lock of the kind that the first argument names. It tells its PID, and
 * starts on a line of input if a second argument is given. */
#include "target.h"

#include <linux/futex.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum {
    WAITERS = 3,
    ROUNDS = 4,
    HOLD_MS = 60,
};

/* It has the bytes of a mutex, but `bystander` is not its holder. */
struct own_lock {
    int word, zero, bystander, one, zeros[6];
} __attribute__((aligned(8)));

static pthread_mutex_t cache_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
static struct own_lock own_lock;
static struct {
    char header[64];
    pthread_mutex_t mutex;
} table;

static struct shared {
    pthread_mutex_t mutex;
    sem_t turn, done;
    double waited_ms[WAITERS];
} * shared;

static pthread_mutex_t *mutex = &cache_mutex;
static const char *kind;

static int kind_is(const char *name)
{
    return strcmp(kind, name) == 0;
}

static void take_own_lock(void)
{
    while (__atomic_exchange_n(&own_lock.word, 2, __ATOMIC_ACQUIRE))
        syscall(SYS_futex, &own_lock.word, FUTEX_WAIT_PRIVATE, 2, NULL);
}

static inline __attribute__((always_inline)) void take(int reads)
{
    if (kind_is("own"))
        take_own_lock();
    else if (kind_is("stdio"))
        flockfile(stderr);
    else if (kind_is("write") || kind_is("read"))
        CHECK((reads ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&index_lock) == 0);
    else if (kind_is("timed"))
        CHECK(pthread_mutex_timedlock(mutex, &(struct timespec){time(NULL) + 100, 0}) == 0);
    else
        CHECK(pthread_mutex_lock(mutex) == 0);
}

static void release(void)
{
    if (kind_is("own")) {
        __atomic_store_n(&own_lock.word, 0, __ATOMIC_RELEASE);
        syscall(SYS_futex, &own_lock.word, FUTEX_WAKE_PRIVATE, WAITERS);
    } else if (kind_is("stdio")) {
        funlockfile(stderr);
    } else if (kind_is("write") || kind_is("read")) {
        CHECK(pthread_rwlock_unlock(&index_lock) == 0);
    } else {
        CHECK(pthread_mutex_unlock(mutex) == 0);
    }
}

static NOINLINE void *client(void *number)
{
    for (int round = 0; round < 2 * ROUNDS; round++) {
        CHECK(sem_wait(&shared->turn) == 0);
        double start = wall_ms() - queued_ms();
        take(kind_is("write") && number);
        release();
        shared->waited_ms[(long)number] += wall_ms() - queued_ms() - start;
        sem_post(&shared->done);
    }
    return NULL;
}

static NOINLINE void flush(double ms)
{
    CHECK(usleep((useconds_t)ms * 1000) == 0);
    KEEP_FRAME();
}

static NOINLINE void rest(void)
{
    CHECK(usleep(10000) == 0);
    KEEP_FRAME();
}

static SPINNER(compact)

    /* Gives how long it held the lock. */
    static double hold(int runs)
{
    take(kind_is("read"));
    for (int i = 0; i < WAITERS; i++)
        sem_post(&shared->turn);
    double start = wall_ms();
    if (runs)
        compact(HOLD_MS / 2.0);
    else
        flush(HOLD_MS);
    double held_ms = wall_ms() - start;
    release();
    rest();
    for (int i = 0; i < WAITERS; i++)
        CHECK(sem_wait(&shared->done) == 0);
    return held_ms;
}

static NOINLINE void *keeper(void *unused)
{
    pthread_setname_np(pthread_self(), "keeper");
    double held_ms[2] = {0};
    for (int round = 0; round < 2 * ROUNDS; round++)
        held_ms[round % 2] += hold(round % 2);
    tell("flush", held_ms[0]);
    tell("compact", held_ms[1]);
    return unused;
}

static void make_lock(void)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    if (kind_is("recursive"))
        pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    if (kind_is("robust"))
        pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    if (kind_is("inherit"))
        pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    if (kind_is("shared")) {
        pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
        mutex = &shared->mutex;
    }
    if (kind_is("member"))
        mutex = &table.mutex;
    CHECK(pthread_mutex_init(mutex, &attributes) == 0);
    own_lock = (struct own_lock){.bystander = getpid(), .one = 1};
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    kind = argv[1];
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(sem_init(&shared->turn, 1, 0) == 0 && sem_init(&shared->done, 1, 0) == 0);
    make_lock();
    tell("pid", getpid());
    if (argc > 2)
        getchar();
    pid_t child = kind_is("shared") ? fork() : -1;
    if (!child)
        _exit(keeper(NULL) != NULL);
    pthread_t threads[WAITERS];
    for (long i = 0; i < WAITERS; i++)
        threads[i] = start_thread_on(client, (void *)i);
    if (child < 0)
        pthread_join(start_thread_on(keeper, NULL), NULL);
    double waited_ms = 0;
    for (int i = 0; i < WAITERS; i++) {
        pthread_join(threads[i], NULL);
        waited_ms += shared->waited_ms[i];
    }
    CHECK(child < 0 || wait(NULL) == child);
    tell("waited", waited_ms);
    return 0;
}
