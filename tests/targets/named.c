/* A short program whose hot function is named by -DNAME. Usage: named THREAD_NAME [COMMAND]
 * It runs the command first. */
#include "target.h"

#include <sys/prctl.h>

SPINNER(NAME)

static void *work(void *unused)
{
    NAME(60);
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc < 3 || system(argv[2]) == 0);
    CHECK(argc > 1 && prctl(PR_SET_NAME, argv[1]) == 0);
    return pthread_join(start_thread_on(work, NULL), NULL);
}
