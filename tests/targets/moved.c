/* For each CPU number that it reads, it moves there and spins: in `before` the first time, and in
 * `after` from then on. With the argument `thread`, `after` runs in a new thread. */
#include "target.h"

#include <sched.h>

SPINNER(before)
SPINNER(after)

static void *spin_after(void *unused)
{
    tell("after", after(1500));
    return unused;
}

static int move_as_told(void)
{
    char line[16];
    if (!fgets(line, sizeof line, stdin))
        return 0;
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(strtoul(line, NULL, 10), &cpus);
    CHECK(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
    return 1;
}

int main(int argc, char **argv)
{
    tell("pid", getpid());
    CHECK(move_as_told());
    tell("before", before(1500));
    while (move_as_told()) {
        if (mode_is(argc, argv, "thread"))
            pthread_join(start_thread_on(spin_after, NULL), NULL);
        else
            spin_after(NULL);
    }
    return 0;
}
