#include "base/helper.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include "base/memory.h"

int helper_start(void (*run)(const void *context, int channel), const void *context)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return -1;
    if (pid == 0) {
        close(ours);
        if (fork() == 0)
            run(context, theirs);
        _exit(0);
    }
    waitpid(pid, NULL, 0);
    return fd_take(&ours);
}
