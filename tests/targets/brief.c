/* Starts many threads or programs, one after another, that each live for less than a period.
 * Usage: brief threads|children COUNT */
#include "target.h"

#include <sys/wait.h>

NOINLINE void *flash(void *unused)
{
    for (double until = end_of_brief_life_ms(); wall_ms() < until;)
        for (int i = 0; i < 2000; i++)
            __asm__ volatile("");
    return unused;
}

NOINLINE void run_child(const char *program, int number)
{
    char word[32];
    snprintf(word, sizeof word, "number-%d", number);
    pid_t child = fork();
    if (child == 0)
        _exit(execl(program, program, "once", word, NULL));
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv)
{
    srand48(getpid());
    if (mode_is(argc, argv, "once"))
        return flash(NULL) != NULL;
    for (int i = 0; i < number_argument(argc, argv, 2, 1000); i++) {
        if (mode_is(argc, argv, "threads"))
            pthread_join(start_thread_on(flash, NULL), NULL);
        else
            run_child(argv[0], i);
    }
    tell_split();
    return 0;
}
