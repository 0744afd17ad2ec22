/* Waits for each child through a pidfd, as event loops do, and counts the times that waitpid then
 * has nothing to give. Usage: reaper [CHILDREN [MEGABYTES]] */
#include "target.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum {
    PIDFD_OPEN_CALL = 434
};

/* Memory makes its exit long, so that samples fall on that. */
NOINLINE void live(size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    CHECK(mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0) != MAP_FAILED);
    spin(1);
}

int main(int argc, char **argv)
{
    int missed = 0;
    for (int left = (int)number_argument(argc, argv, 1, 300); left > 0; left--) {
        pid_t child = fork();
        if (child == 0) {
            live((size_t)number_argument(argc, argv, 2, 4) << 20);
            _exit(0);
        }
        struct pollfd end = {(int)syscall(PIDFD_OPEN_CALL, child, 0), POLLIN, 0};
        if (end.fd < 0)
            return 0;
        CHECK(poll(&end, 1, -1) == 1);
        if (waitpid(child, NULL, WNOHANG) != child) {
            missed++;
            CHECK(waitpid(child, NULL, 0) == child);
        }
        close(end.fd);
    }
    tell("missed", missed);
    return 0;
}
