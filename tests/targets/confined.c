/* Programs that leave the hooks little to work with. Each mode calls leaf() 100 times as it is, and
 * 1000 times once it is confined. */
#include "target.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <ucontext.h>

enum {
    PAGE = 4096,
    PAINT = 0x5a,
};

static NOINLINE void leaf(void)
{
    for (int i = 0; i < 10; i++)
        __asm__ volatile("");
}

static void *work(void *count)
{
    for (long i = 0; i < (long)count; i++)
        leaf();
    CHECK(write(STDOUT_FILENO, "", 0) == 0);
    return NULL;
}

static void work_in_thread(void)
{
    CHECK(pthread_join(start_thread_on(work, (void *)1000), NULL) == 0);
}

static void work_in_child(void)
{
    pid_t child = fork();
    if (!child) {
        work((void *)1000);
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void kill_on(unsigned call)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &(struct sock_fprog){4, steps}) == 0);
}

static void in_strict_mode(void)
{
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    work((void *)1000);
    syscall(SYS_exit, 0);
}

static ucontext_t outside, inside;

static NOINLINE void coroutine(void)
{
    work((void *)1000);
    sleep_ms(1);
    void *volatile block = malloc(10000);
    free(block);
}

static void on_painted_stack(void)
{
    static char stack[8 * PAGE];
    memset(stack, PAINT, sizeof stack);
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    inside.uc_link = &outside;
    makecontext(&inside, coroutine, 0);
    swapcontext(&outside, &inside);
    size_t untouched = 0;
    while (stack[untouched] == PAINT)
        untouched++;
    tell("stack", (double)(sizeof stack - untouched));
}

static void tell_status(const char *key)
{
    char text[8192] = "";
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status && fread(text, 1, sizeof text - 1, status));
    tell(key, strtod(strstr(text, key) + strlen(key) + 1, NULL));
    fclose(status);
}

static void with_locked_memory(void)
{
    static char untouched[64 * PAGE] __attribute__((aligned(PAGE)));
    CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    unsigned char is_resident;
    CHECK(mincore(untouched + 32 * PAGE, PAGE, &is_resident) == 0 && is_resident & 1);
    work_in_thread();
    tell_status("VmRSS");
    tell_status("VmLck");
}

static volatile sig_atomic_t handled_by;

static void parents_handler(int number)
{
    handled_by = number;
}

static void childs_handler(int number)
{
    handled_by = -number;
}

static void after_vfork(void)
{
    signal(SIGUSR1, parents_handler);
    if (vfork() == 0) {                  /* NOLINT: this is what is tested */
        signal(SIGUSR1, childs_handler); /* NOLINT: shells and Python do it too */
        _exit(0);
    }
    raise(SIGUSR1);
    CHECK(handled_by == SIGUSR1);
}

static void await_line(void)
{
    tell("pid", getpid());
    CHECK(getchar() == '\n');
}

int main(int argc, char **argv)
{
    if (mode_is(argc, argv, "stack")) {
        on_painted_stack();
        return 0;
    }
    work((void *)100);
    if (mode_is(argc, argv, "filter")) {
        kill_on(strcmp(argv[2], "socket") == 0 ? SYS_socket : SYS_reboot);
        if (argc > 3)
            execv(argv[3], argv + 3);
    } else if (mode_is(argc, argv, "strict")) {
        in_strict_mode();
    } else if (mode_is(argc, argv, "network")) {
        CHECK(unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0);
    } else if (mode_is(argc, argv, "lock")) {
        with_locked_memory();
        return 0;
    } else if (mode_is(argc, argv, "writes")) {
        while (cpu_ms() < 300)
            for (int i = 0; i < 1000; i++)
                work(NULL);
    } else if (mode_is(argc, argv, "vfork")) {
        after_vfork();
    } else if (mode_is(argc, argv, "wait")) {
        await_line();
    }
    work_in_thread();
    work_in_child();
    if (mode_is(argc, argv, "wait"))
        await_line();
    return 0;
}
