/* Spins for long enough to be measured at a low rate, as an emulated machine needs.
 * Usage: steady [wait | cpus], to wait for a line first, or to run a thread on each CPU.
 * Built with -DSELF, it profiles itself. */
#include "target.h"

#include <sched.h>

#include <sprof/sprof.h>

NOINLINE void work(void)
{
    spin(1500);
    KEEP_FRAME();
}

static void *work_on_cpu(void *number)
{
    char name[16];
    snprintf(name, sizeof name, "cpu-%d", (int)(long)number);
    pthread_setname_np(pthread_self(), name);
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET((size_t)number, &cpus);
    CHECK(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
    tell(name, spin(12000));
    return NULL;
}

static void work_on_every_cpu(void)
{
    pthread_t threads[CPU_SETSIZE];
    long count = sysconf(_SC_NPROCESSORS_ONLN);
    for (long cpu = 0; cpu < count; cpu++)
        threads[cpu] = start_thread_on(work_on_cpu, (void *)cpu);
    for (long cpu = 0; cpu < count; cpu++)
        pthread_join(threads[cpu], NULL);
}

int main(int argc, char **argv)
{
    if (mode_is(argc, argv, "cpus")) {
        work_on_every_cpu();
        return 0;
    }
    if (mode_is(argc, argv, "wait")) {
        tell("pid", getpid());
        CHECK(getchar() != EOF);
    }
#ifdef SELF
    if (sprof_self_attach(&(struct sprof_self_config){.rate_hz = 40, .folder = "self"})) {
        puts(sprof_self_error());
        return 1;
    }
    CHECK(sprof_timeline_begin() == SPROF_OK);
#endif
    work();
    KEEP_FRAME();
#ifdef SELF
    CHECK(sprof_detach() == SPROF_OK);
#endif
    return 0;
}
