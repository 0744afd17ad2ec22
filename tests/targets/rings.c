/* What rings must come through. SPROF_TEST_TRACE names a trace for it to stream to. */
#include "target.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <sprof/sprof.h>

static long rounds;
static volatile sig_atomic_t handled;

static void *flood(void *unused)
{
    for (long i = 0; i < rounds; i++) {
        SPROF_SCOPE("tick");
    }
    return unused;
}

static void on_threads(long count, int at_once)
{
    pthread_t threads[64];
    for (; count > 0; count -= at_once) {
        for (int i = 0; i < at_once; i++)
            threads[i] = start_thread_on(flood, NULL);
        for (int i = 0; i < at_once; i++)
            pthread_join(threads[i], NULL);
    }
}

static void on_alarm(int number)
{
    SPROF_SCOPE("handler");
    sprof_signal(number);
    handled++;
}

static void interrupted(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    long count = 0;
    for (; handled < 200; count += rounds)
        flood(NULL);
    signal(SIGALRM, SIG_IGN);
    tell("handled", handled);
    tell("ticks", (double)count);
}

static void forks(char *self)
{
    SPROF_SCOPE("around fork");
    pid_t child = fork();
    flood(NULL);
    if (!child) {
        sprof_scope_begin("before exec");
        unsetenv("SPROF_TEST_TRACE");
        execl(self, self, "flood", "5", "1", NULL);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void jumps(void)
{
    static jmp_buf out;
    SPROF_SCOPE("outer");
    if (!setjmp(out)) {
        SPROF_SCOPE("left");
        longjmp(out, 1);
    }
}

static sigjmp_buf timeout;

static void on_timeout(int number)
{
    siglongjmp(timeout, number);
}

static void time_out(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_timeout}, NULL);
    for (volatile int i = 0; i < 50; i++) {
        SPROF_SCOPE("attempt");
        if (sigsetjmp(timeout, 1))
            continue;
        ualarm(200, 0);
        for (;;)
            flood(NULL);
    }
}

static void in_fork(void)
{
    sprof_instant("in fork");
    sprof_thread_name("forking");
}

/* Before the library's own handlers, as a library that was loaded earlier would be. */
static void register_early(void)
{
    pthread_atfork(in_fork, in_fork, in_fork);
}
static void (*const early)(void) __attribute__((section(".preinit_array"), used)) = register_early;

static void close_all_but_standard(void)
{
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
}

static void daemonize(void)
{
    close_all_but_standard();
    FILE *own = fopen("own.txt", "w");
    flood(NULL);
    CHECK(sprof_trace_close() == SPROF_E_FILE && fputs("mine", own) >= 0 && fclose(own) == 0);
}

static void scribble(unsigned seed)
{
    char line[256];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps) && !strstr(line, "sprof-events"))
        continue;
    fclose(maps);
    uint64_t *ring = (uint64_t *)strtoull(line, NULL, 16);
    for (size_t i = 48; i < 9000; i++)
        ring[i] = (uint64_t)rand_r(&seed) << 33 ^ (uint64_t)rand_r(&seed);
    __atomic_store_n(&ring[32], seed % 2 ? 8000 : seed, __ATOMIC_RELEASE); /* the head */
}

static void await_line(void)
{
    tell("pid", getpid());
    CHECK(getchar() != EOF);
}

int main(int argc, char **argv)
{
    rounds = (long)number_argument(argc, argv, 2, 1000);
    int threads = (int)number_argument(argc, argv, 3, 1);
    if (getenv("SPROF_TEST_TRACE"))
        CHECK(sprof_trace_open("rings", getenv("SPROF_TEST_TRACE"), 0) == SPROF_OK);
    if (mode_is(argc, argv, "crowded"))
        while (dup(0) >= 0)
            continue;
    sprof_instant("first");
    if (mode_is(argc, argv, "flood")) {
        on_threads(threads, threads < 64 ? threads : 4);
    } else if (mode_is(argc, argv, "signals")) {
        interrupted();
    } else if (mode_is(argc, argv, "fork")) {
        forks(argv[0]);
    } else if (mode_is(argc, argv, "longjmp")) {
        jumps();
        SPROF_SCOPE("after");
    } else if (mode_is(argc, argv, "timeouts")) {
        time_out();
    } else if (mode_is(argc, argv, "daemon")) {
        daemonize();
    } else if (mode_is(argc, argv, "pthread_exit")) {
        start_thread_on(flood, NULL);
        pthread_exit(NULL);
    } else if (mode_is(argc, argv, "crowded")) {
        close_all_but_standard();
        sleep_ms(200);
        flood(NULL);
    } else if (mode_is(argc, argv, "crash")) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        SPROF_SCOPE("doomed");
        flood(NULL);
        if (argc > 3)
            await_line();
        abort();
    } else if (mode_is(argc, argv, "scribble")) {
        scribble((unsigned)rounds);
    } else if (mode_is(argc, argv, "names")) {
        for (long i = 0; i < rounds; i++) {
            char name[32];
            snprintf(name, sizeof name, "name %ld", i);
            SPROF_SCOPE(name);
        }
    } else {
        for (int i = 0; i < threads; i++) {
            await_line();
            SPROF_SCOPE("around");
            flood(NULL);
        }
        await_line();
        sprof_instant("last");
    }
    return 0;
}
