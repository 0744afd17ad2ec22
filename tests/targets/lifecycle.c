/* Threads and children that come and go in odd ways; exits with 7.
 * Usage: lifecycle exec | leader | vfork | short | daemon | crash | tracer | tracee */
#include "target.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

SPINNER(survivor)

static void *spin_for_ever(void *unused)
{
    spin(1e9);
    return unused;
}

static void *exec_again(void *rounds)
{
    spin(3);
    execl("/proc/self/exe", "lifecycle", "exec", (char *)rounds, NULL);
    _exit(1);
}

static void *outlive(void *unused)
{
    survivor(300);
    exit(unused ? 1 : 7);
}

static double brief_ms;

NOINLINE void *brief(void *unused)
{
    double start_cpu = cpu_ms();
    for (double until = end_of_brief_life_ms(); wall_ms() < until;)
        continue;
    brief_ms += cpu_ms() - start_cpu;
    return unused;
}

static bool is_traced(void)
{
    char text[2048] = {0};
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status && fread(text, 1, sizeof text - 1, status));
    fclose(status);
    return !strstr(text, "TracerPid:\t0\n");
}

static void exec_from_thread(int rounds)
{
    static char left[16];
    /* A sample that fell on the exec must not leave this thread seized. */
    for (double start = wall_ms(); is_traced();)
        CHECK(wall_ms() - start < 5000);
    if (!rounds)
        outlive(NULL);
    snprintf(left, sizeof left, "%d", rounds - 1);
    start_thread_on(spin_for_ever, NULL);
    start_thread_on(spin_for_ever, NULL);
    start_thread_on(exec_again, left);
    spin_for_ever(NULL);
}

static void trace_children(void)
{
    int refused = 0;
    for (int round = 0; round < 30; round++) {
        pid_t child = fork();
        if (child == 0) {
            spin(2);
            _exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0 ? 0 : 1);
        }
        int status;
        CHECK(waitpid(child, &status, 0) == child);
        refused += status != 0;
    }
    tell("refused", refused);
}

int main(int argc, char **argv)
{
    if (mode_is(argc, argv, "exec"))
        exec_from_thread((int)number_argument(argc, argv, 2, 30));
    if (mode_is(argc, argv, "leader")) {
        start_thread_on(outlive, NULL);
        spin(20);
        pthread_exit(NULL);
    }
    if (mode_is(argc, argv, "vfork")) {
        pthread_t other = start_thread_on(outlive, NULL);
        if (vfork() == 0) { /* NOLINT: a slow vfork child is the point */
            sleep_ms(200);  /* NOLINT */
            _exit(0);
        }
        pthread_join(other, NULL);
    }
    for (int i = 0; mode_is(argc, argv, "short") && i < 20000; i++)
        pthread_join(start_thread_on(brief, NULL), NULL);
    if (mode_is(argc, argv, "daemon") && fork() == 0) {
        setsid();
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        _exit(getchar() == EOF ? 0 : 1);
    }
    if (mode_is(argc, argv, "tracer"))
        trace_children();
    survivor(300);
    if (mode_is(argc, argv, "tracee") && ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
        raise(SIGWINCH); /* it stops here, until its parent lets it go */
    if (mode_is(argc, argv, "crash"))
        raise(SIGSEGV);
    tell("brief", brief_ms);
    tell("cpu", clock_ms(CLOCK_PROCESS_CPUTIME_ID));
    return 7;
}
