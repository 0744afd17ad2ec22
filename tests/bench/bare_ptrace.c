/* The least that a ptrace sampler can do, as a yardstick: 1000 times a second it stops the program,
 * copies its registers and 16 KB of stack, and lets it go.
 * Usage: bare_ptrace free|same|other PROGRAM [ARG...]
 * "free" leaves placement to the kernel; "same" shares one CPU with the program; "other" takes
 * another CPU and spins while it waits for the stop. */
#include <sched.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void pin(int cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    sched_setaffinity(0, sizeof set, &set);
}

static bool sample(pid_t pid, bool spin)
{
    static char stack[16384];
    if (ptrace(PTRACE_SEIZE, pid, NULL, NULL) != 0)
        return false;
    ptrace(PTRACE_INTERRUPT, pid, NULL, NULL);
    int status = 0;
    while (waitpid(pid, &status, spin ? WNOHANG : 0) == 0)
        continue;
    struct user_regs_struct regs;
    if (!WIFSTOPPED(status) || ptrace(PTRACE_GETREGS, pid, NULL, &regs) != 0)
        return false;
    process_vm_readv(pid, &(struct iovec){stack, sizeof stack}, 1,
                     &(struct iovec){(void *)regs.rsp, sizeof stack}, 1, 0);
    return ptrace(PTRACE_DETACH, pid, NULL, NULL) == 0;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    bool other = strcmp(argv[1], "other") == 0;
    if (strcmp(argv[1], "free") != 0)
        pin(0);
    pid_t pid = fork();
    if (pid == 0) {
        execvp(argv[2], argv + 2);
        _exit(127);
    }
    if (other)
        pin(1);
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    do {
        due.tv_nsec += 1000000;
        due.tv_sec += due.tv_nsec / 1000000000;
        due.tv_nsec %= 1000000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    } while (sample(pid, other));
    wait(NULL);
    return 0;
}
