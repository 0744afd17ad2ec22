#include "base/fatal.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/uio.h>

#include "base/memory.h"

enum {
    MOST_FILES = 8
};

struct unfinished_file {
    pid_t owner; /* 0 in a free place; a forked helper must leave its parent's files alone */
    int fd, folder_fd;
    char name[PATH_MAX];
};

/* Global, because any allocation can fail. */
static struct unfinished_file files[MOST_FILES];
static pthread_mutex_t files_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int exit_status = EXIT_FAILURE;
static void (*_Atomic restorer)(void);

void fatal_set_status(int status)
{
    exit_status = status;
}

void fatal_remove_file(int fd, int folder_fd, const char *name)
{
    pthread_mutex_lock(&files_lock);
    struct unfinished_file *file = files;
    while (file < files + MOST_FILES && file->owner)
        file++;
    if (file < files + MOST_FILES && strlen(name) < sizeof file->name) {
        file->owner = getpid();
        file->fd = fd;
        file->folder_fd = folder_fd;
        memcpy(file->name, name, strlen(name) + 1);
    }
    pthread_mutex_unlock(&files_lock);
}

void fatal_keep_file(int fd)
{
    pthread_mutex_lock(&files_lock);
    for (struct unfinished_file *file = files; file < files + MOST_FILES; file++)
        if (file->owner && file->fd == fd)
            file->owner = 0;
    pthread_mutex_unlock(&files_lock);
}

void fatal_set_restorer(void (*restore)(void))
{
    restorer = restore;
}

void fatal_exit(const char *message)
{
    /* It is never unlocked, so that only the first thread to fail speaks. */
    pthread_mutex_lock(&files_lock);
    for (const struct unfinished_file *file = files; file < files + MOST_FILES; file++)
        if (file->owner == getpid())
            unlinkat(file->folder_fd, file->name, 0);
    void (*restore)(void) = restorer;
    if (restore)
        restore();
    /* Another thread may be stuck with the lock of stderr. */
    static const char prefix[] = "sprof: ";
    const struct iovec parts[] = {
        {(char *)prefix, strlen(prefix)}, {(char *)message, strlen(message)}, {(char *)"\n", 1}};
    (void)!writev(STDERR_FILENO, parts, COUNT_OF(parts));
    _exit(exit_status);
}

void out_of_memory(void)
{
    fatal_exit("out of memory; free some, or raise the limit, such as ulimit -v");
}
