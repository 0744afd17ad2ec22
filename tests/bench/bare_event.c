/* The least that a perf event can cost, as a yardstick: the CPU clock fires 1000 times a second,
 * and notes only the address, in a ring that nobody reads.
 * Usage: bare_event PROGRAM [ARG...] */
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int ready[2];
    if (argc < 2 || pipe(ready) != 0)
        return 2;
    pid_t pid = fork();
    if (pid == 0) {
        close(ready[1]);
        if (read(ready[0], &(char){0}, 1) == 1)
            execvp(argv[1], argv + 1);
        _exit(127);
    }
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof attributes,
                                         .config = PERF_COUNT_SW_CPU_CLOCK,
                                         .sample_period = 1000000,
                                         .sample_type = PERF_SAMPLE_IP};
    int fd = (int)syscall(SYS_perf_event_open, &attributes, pid, -1, -1, 0);
    int status;
    if (mmap(NULL, (size_t)getpagesize() * 65, PROT_READ, MAP_SHARED, fd, 0) == MAP_FAILED ||
        write(ready[1], "", 1) != 1 || waitpid(pid, &status, 0) != pid)
        return 1;
    return status != 0;
}
