/* Reads /dev/urandom through io_uring, with some computing in between, and counts the results that
 * are short. Usage: uring inline|crowded|threaded|worker|unused [READS [MICROSECONDS_BETWEEN]] */
#include "target.h"

#if __has_include(<linux/io_uring.h>)
#include <linux/io_uring.h>
#endif

#if defined(IORING_FEAT_FAST_POLL) && defined(SYS_io_uring_setup)
#include <fcntl.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    SIZE = 1 << 17
};

static struct io_uring_params layout;
static struct io_uring_sqe *request;
static char *queues;
static int ring;

static unsigned *word_at(unsigned offset)
{
    return (unsigned *)(queues + offset);
}

static void *map_part(off_t offset)
{
    void *part = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, offset);
    CHECK(part != MAP_FAILED);
    return part;
}

NOINLINE int transfer(int fd, int flags)
{
    static char buffer[SIZE];
    *request = (struct io_uring_sqe){.opcode = IORING_OP_READ,
                                     .flags = (__u8)flags,
                                     .fd = fd,
                                     .addr = (__u64)buffer,
                                     .len = SIZE};
    __atomic_add_fetch(word_at(layout.sq_off.tail), 1, __ATOMIC_RELEASE);
    CHECK(syscall(SYS_io_uring_enter, ring, 1, 0, 0, NULL, 0) == 1);
    CHECK(syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 0);
    const struct io_uring_cqe *results = (void *)(queues + layout.cq_off.cqes);
    int result = results[*word_at(layout.cq_off.head) % layout.cq_entries].res;
    __atomic_add_fetch(word_at(layout.cq_off.head), 1, __ATOMIC_RELEASE);
    return result == SIZE;
}

NOINLINE void compute(double ms)
{
    for (double start = wall_ms(); wall_ms() - start < ms;)
        for (int i = 0; i < 1000; i++)
            KEEP_FRAME();
}

/* So many that sprof cannot afford to look through them again soon. */
static void open_crowd(void)
{
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = limit.rlim_max;
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    for (rlim_t count = 100; count < limit.rlim_max && count < 4000; count++)
        CHECK(dup(STDERR_FILENO) >= 0);
    spin(150);
}

static bool is_done;

NOINLINE void *bystander(void *unused)
{
    while (!__atomic_load_n(&is_done, __ATOMIC_RELAXED))
        for (int i = 0; i < 1000; i++)
            KEEP_FRAME();
    tell("bystander", cpu_ms());
    return unused;
}

int main(int argc, char **argv)
{
    if (mode_is(argc, argv, "crowded"))
        open_crowd();
    spin(20); /* so that the ring comes after sprof's first look */
    int fd = open("/dev/urandom", O_RDONLY);
    ring = (int)syscall(SYS_io_uring_setup, 1, &layout);
    if (ring < 0 || !(layout.features & IORING_FEAT_FAST_POLL))
        return 0;
    queues = map_part(IORING_OFF_SQ_RING);
    request = map_part(IORING_OFF_SQES);
    bool is_threaded = mode_is(argc, argv, "threaded");
    pthread_t thread = is_threaded ? start_thread_on(bystander, NULL) : 0;
    int short_count = 0;
    double compute_ms = 0;
    for (int left = (int)number_argument(argc, argv, 2, 500); left > 0; left--) {
        if (!mode_is(argc, argv, "unused"))
            short_count += !transfer(fd, mode_is(argc, argv, "worker") ? IOSQE_ASYNC : 0);
        double before = cpu_ms();
        compute(number_argument(argc, argv, 3, 300) / 1e3);
        compute_ms += cpu_ms() - before;
    }
    __atomic_store_n(&is_done, true, __ATOMIC_RELAXED);
    if (is_threaded)
        pthread_join(thread, NULL);
    tell("short", short_count);
    tell("compute", compute_ms);
    return 0;
}
#else
int main(void)
{
    return 0;
}
#endif
