/* Allocates, reads, writes, waits and takes signals, with known totals. */
#include "target.h"

#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>

static void *volatile blocks[10];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static volatile sig_atomic_t handled;

static NOINLINE void churn(void)
{
    for (int round = 0; round < 100; round++) {
        for (int i = 0; i < 10; i++)
            blocks[i] = malloc(i < 3 ? 10000 : 4095);
        for (int i = 0; i < 10; i++)
            free(blocks[i]);
    }
}

static NOINLINE void leak(void)
{
    for (int i = 0; i < 5; i++)
        blocks[i] = calloc(2, 4096);
    KEEP_FRAME();
}

static NOINLINE void grow(void)
{
    for (size_t size = 1000; size <= 1000000; size *= 10)
        blocks[5] = realloc(size > 1000 ? blocks[5] : NULL, size);
    KEEP_FRAME();
}

static void files(void)
{
    char bytes[1000] = {0};
    int fd = open("raw", O_RDWR | O_CREAT, 0666);
    for (int i = 0; i < 7; i++)
        CHECK(write(fd, bytes, sizeof bytes) == sizeof bytes);
    CHECK(fsync(fd) == 0 && pread(fd, bytes, 300, 0) == 300);
    CHECK(copy_file_range(fd, &(off_t){0}, open("copy", O_WRONLY | O_CREAT, 0666), NULL, 500, 0) ==
          500);
    CHECK(read(-1, bytes, 1) < 0 && errno == EBADF);
    FILE *file = fopen("buffered", "w+");
    for (int i = 0; i < 1000; i++)
        fprintf(file, "%9d\n", i);
    CHECK(fflush(file) == 0);
    rewind(file);
    while (fgets(bytes, sizeof bytes, file))
        continue;
    fclose(file);
}

static void *contend(void *unused)
{
    tell("child", (double)syscall(SYS_gettid));
    double start = wall_ms();
    pthread_mutex_lock(&lock);
    tell("waited", wall_ms() - start);
    pthread_cond_timedwait(&condition, &lock, &(struct timespec){0});
    pthread_mutex_unlock(&lock);
    return unused;
}

static void waits(void)
{
    sem_t free;
    CHECK(sem_init(&free, 0, 1) == 0 && sem_wait(&free) == 0);
    pthread_mutex_lock(&lock);
    pthread_t thread = start_thread_on(contend, NULL);
    while (__atomic_load_n(&lock.__data.__lock, __ATOMIC_RELAXED) != 2) /* until it is contended */
        sleep_ms(1);
    sleep_ms(100);
    pthread_mutex_unlock(&lock);
    pthread_join(thread, NULL);
    printf("lock %p\n", (void *)&lock);
}

static void on_plain(int number)
{
    handled += number == SIGUSR1;
}

static void on_detailed(int number, siginfo_t *details, void *context)
{
    handled += context && details->si_signo == number && details->si_value.sival_int == 5;
}

static void signals(void)
{
    struct sigaction old;
    CHECK(signal(SIGUSR1, on_plain) == SIG_DFL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_sigaction = on_detailed, .sa_flags = SA_SIGINFO},
              NULL);
    for (int i = 0; i < 3; i++)
        raise(SIGUSR1);
    sigqueue(getpid(), SIGUSR2, (union sigval){5});
    CHECK(handled == 4 && signal(SIGUSR1, SIG_IGN) == on_plain);
    CHECK(sigaction(SIGUSR2, NULL, &old) == 0 && old.sa_sigaction == on_detailed);
    raise(SIGUSR1);
}

int main(void)
{
    tell("pid", getpid());
    churn();
    leak();
    grow();
    files();
    waits();
    signals();
    return 0;
}
