/* Makes known numbers of calls, in every way that could confuse a tracer. */
#include "target.h"

#include <dlfcn.h>
#include <link.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>

#if __has_attribute(noclone)
#define TRACED __attribute__((noinline, noclone, used))
#else
#define TRACED __attribute__((noinline, used))
#endif

static volatile long sink;

TRACED static long tiny(long value)
{
    return value + sink;
}

TRACED static void leaf(int rounds)
{
    for (int i = 0; i < rounds; i++)
        sink = i;
}

TRACED static long fibonacci(long n)
{
    long sum = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    KEEP_FRAME();
    return sum;
}

TRACED static long descend(long depth)
{
    long result = depth ? descend(depth - 1) + 1 : 0;
    KEEP_FRAME();
    return result;
}

TRACED static double mix(double a, long b, long c, long d, long e, long f, long g, long h,
                         long double i)
{
    leaf(1);
    return a * (double)(b + c + d + e + f + g + h) + (double)i;
}

static long is_odd(long n);

TRACED static long is_even(long n)
{
    sink = n;
    return n ? is_odd(n - 1) : 1;
}

TRACED static long is_odd(long n)
{
    sink = -n;
    return n ? is_even(n - 1) : 0;
}

TRACED static void nap(long ms)
{
    double start = wall_ms();
    sleep_ms(ms);
    tell(ms > 20 ? "long" : "short", wall_ms() - start);
}

TRACED static void first(void)
{
    for (int i = 0; i < 300; i++)
        leaf(10);
    nap(30);
    KEEP_FRAME();
}

TRACED static void second(void)
{
    for (int i = 0; i < 200; i++)
        leaf((int)tiny(0) % 2);
    nap(10);
    KEEP_FRAME();
}

static void basics(void)
{
    first();
    second();
    CHECK(fibonacci(20) == 6765 && descend(10000) == 10000 && is_even(20000));
    CHECK(mix(0.5, 1, 2, 3, 4, 5, 6, 7, 0.25L) == 14.25);
}

static sigjmp_buf landing;

TRACED static void fall(int depth)
{
    if (depth)
        fall(depth - 1);
    else if (sink >= 0)
        siglongjmp(landing, 1);
    KEEP_FRAME();
}

TRACED static void jumper(void)
{
    for (volatile int i = 0; i < 100; i++) {
        if (!sigsetjmp(landing, 0))
            fall(4);
        leaf(1);
    }
}

static volatile sig_atomic_t handled;

TRACED static void handler(int number)
{
    leaf(number);
    handled++;
}

TRACED static void interrupted(int flags)
{
    char stack[65536];
    sigaltstack(&(stack_t){stack, 0, sizeof stack}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    long count = 0;
    for (; handled < 500; count++)
        leaf(1);
    signal(SIGALRM, SIG_IGN);
    tell("handled", handled);
    tell("leaves", (double)(count + handled));
}

TRACED static void *worker(void *exits)
{
    for (int i = 0; i < 1000; i++)
        leaf(1);
    if (exits)
        pthread_exit(NULL);
    return NULL;
}

static void threads(void)
{
    for (int round = 0; round < 50; round++) {
        pthread_t started[] = {start_thread_on(worker, NULL), start_thread_on(worker, &round)};
        pthread_join(started[0], NULL);
        pthread_join(started[1], NULL);
    }
}

TRACED static void forker(char *self)
{
    leaf(1);
    pid_t child = fork();
    worker(NULL);
    if (!child)
        execl(self, self, "worker", NULL);
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    if (!(child = vfork())) /* NOLINT: it is what is tested */
        _exit(0);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static ucontext_t outside, inside;

TRACED static void yield(void)
{
    swapcontext(&inside, &outside);
    leaf(1);
    KEEP_FRAME();
}

TRACED static void coroutine(void)
{
    for (;;)
        yield();
}

TRACED static void resume(void)
{
    swapcontext(&outside, &inside);
    KEEP_FRAME();
}

static void coroutines(void)
{
    static char stack[65536];
    getcontext(&inside);
    inside.uc_stack = (stack_t){stack, 0, sizeof stack};
    makecontext(&inside, coroutine, 0);
    for (int i = 0; i < 100; i++)
        resume();
}

TRACED static void *open_now(const char *name)
{
    return dlopen(name, RTLD_NOW);
}

TRACED static void *open_plugin(const char *name)
{
    leaf(1);
    return open_now(name);
}

/* Each name is found through this program's own search path. */
static void plugins(int count, char **names)
{
    for (int i = 0; i < 3 * count; i++) {
        void *plugin = open_plugin(names[i % count]);
        CHECK(plugin && _r_debug.r_map);
        ((void (*)(void))dlsym(plugin, "enter"))();
        dlclose(plugin);
    }
}

TRACED static void doomed(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    worker(NULL);
    sleep_ms(20);
    raise(SIGKILL);
    KEEP_FRAME();
}

/* Two to the power of `depth` paths. */
static void right(int depth);

TRACED static void left(int depth)
{
    for (int i = 0; depth && i < 2; i++)
        (i ? left : right)(depth - 1);
    KEEP_FRAME();
}

TRACED static void right(int depth)
{
    for (int i = 0; depth && i < 2; i++)
        (i ? right : left)(depth - 1);
    KEEP_FRAME();
}

TRACED static void busy(double ms)
{
    for (double start = cpu_ms(); cpu_ms() - start < ms;)
        for (int i = 0; i < 100; i++)
            fibonacci(10);
}

int main(int argc, char **argv)
{
    if (mode_is(argc, argv, "longjmp"))
        jumper();
    else if (mode_is(argc, argv, "signals"))
        interrupted(argc > 2 ? SA_ONSTACK : 0);
    else if (mode_is(argc, argv, "threads"))
        threads();
    else if (mode_is(argc, argv, "fork"))
        forker(argv[0]);
    else if (mode_is(argc, argv, "worker"))
        worker(NULL);
    else if (mode_is(argc, argv, "coroutines"))
        coroutines();
    else if (mode_is(argc, argv, "plugins"))
        plugins(argc - 2, argv + 2);
    else if (mode_is(argc, argv, "crash"))
        doomed();
    else if (mode_is(argc, argv, "paths"))
        left(19);
    else if (mode_is(argc, argv, "busy"))
        busy(400);
    else
        basics();
    KEEP_FRAME();
    return 0;
}
