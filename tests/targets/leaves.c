/* Works and waits where the return address may be in a link register. Usage: leaves MODE
 * With calls, it spends its time in prologues, epilogues and leaves. With lock, syscall and
 * pointer, it waits in a leaf of libc's; with pointer, from a function that is called through one.
 */
#include "target.h"

#include <linux/futex.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile int total;

/* A test has the linker put this section far away. */
__attribute__((section("far_text"))) NOINLINE void leaf(void)
{
    total++;
}

NOINLINE void near(void)
{
    volatile char room[600];
    room[0] = 0;
    leaf();
    total += room[0];
}

NOINLINE void far(void)
{
    for (int i = 0; i < 10000; i++)
        near();
}

NOINLINE void wait_in_syscall(void)
{
    int word = 0;
    syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){.tv_nsec = 400000000});
    KEEP_FRAME();
}

NOINLINE void *wait_for_lock(void *unused)
{
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    return unused;
}

int main(int argc, char **argv)
{
    void (*volatile pointer)(void) = wait_in_syscall;
    if (mode_is(argc, argv, "syscall"))
        wait_in_syscall();
    if (mode_is(argc, argv, "pointer"))
        pointer();
    if (mode_is(argc, argv, "lock")) {
        pthread_mutex_lock(&lock);
        pthread_t waiter = start_thread_on(wait_for_lock, NULL);
        sleep_ms(400);
        pthread_mutex_unlock(&lock);
        pthread_join(waiter, NULL);
    }
    while (mode_is(argc, argv, "calls") && cpu_ms() < 500)
        far();
    return 0;
}
