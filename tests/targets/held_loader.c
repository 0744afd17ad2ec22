/* Forks while another thread holds the loader's lock, and allocates in the child. */
#include "target.h"

#include <link.h>
#include <semaphore.h>
#include <sys/wait.h>

static sem_t held, released;

static int hold(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)info, (void)size, (void)unused;
    sem_post(&held);
    sem_wait(&released);
    return 1;
}

static void *holder(void *unused)
{
    dl_iterate_phdr(hold, NULL);
    return unused;
}

static NOINLINE void allocate(void)
{
    void *volatile block = malloc(123456);
    free(block);
    KEEP_FRAME();
}

int main(void)
{
    CHECK(sem_init(&held, 0, 0) == 0 && sem_init(&released, 0, 0) == 0);
    pthread_t thread = start_thread_on(holder, NULL);
    sem_wait(&held);
    pid_t child = fork();
    if (child == 0) {
        allocate();
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    sem_post(&released);
    return pthread_join(thread, NULL);
}
