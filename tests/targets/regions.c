/* Switches sampling on for 100 regions of 5 ms, and then to a thread. Usage: regions [thread] */
#include "target.h"

#include <sprof/sprof.h>

SPINNER(inside)
SPINNER(outside)

static void *chosen(void *unused)
{
    char command[64];
    snprintf(command, sizeof command, "SAMPLING THREAD %ld", syscall(SYS_gettid));
    sprof_debug_string(command);
    sprof_debug_string("SAMPLING ON");
    tell("inside", inside(300));
    sprof_debug_string("SAMPLING OFF");
    return unused;
}

int main(int argc, char **argv)
{
    errno = EDOM;
    sprof_debug_string("a marker, \"quoted\"");
    CHECK(errno == EDOM);
    if (mode_is(argc, argv, "thread")) {
        pthread_t thread = start_thread_on(chosen, NULL);
        outside(400);
        return pthread_join(thread, NULL);
    }
    double spent = 0;
    for (int region = 0; region < 100; region++) {
        outside(region == 50 ? 300
                             : 3); /* one pause is long enough for perf events to be turned off */
        sprof_debug_string("SAMPLING ON");
        spent += inside(5);
        sprof_debug_string("SAMPLING OFF");
    }
    tell("inside", spent);
    return 0;
}
