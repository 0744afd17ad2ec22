#include "runtime/quiet.h"

#include <pthread.h>

#include "runtime/uplink.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

struct quiet quiet_begin(bool locks)
{
    /* The program's own fork handlers may run while the lock is held for a fork. */
    struct quiet quiet = {.errnum = errno,
                          .locks = locks && !this_thread.holds_lock,
                          .blocks = !this_thread.is_aside && !uplink_is_cut()};
    sigset_t all;
    sigfillset(&all);
    /* The kernel kills a thread that blocks the signal of its own fault. */
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    sigdelset(&all, SIGSYS);
    if (quiet.blocks)
        pthread_sigmask(SIG_BLOCK, &all, &quiet.blocked);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &quiet.cancellation);
    this_thread.quiet++;
    if (quiet.locks) {
        pthread_mutex_lock(&lock);
        this_thread.holds_lock = true;
    }
    return quiet;
}

void quiet_end(const struct quiet *quiet)
{
    if (quiet->locks) {
        this_thread.holds_lock = false;
        pthread_mutex_unlock(&lock);
    }
    this_thread.quiet--;
    pthread_setcancelstate(quiet->cancellation, NULL);
    if (quiet->blocks)
        pthread_sigmask(SIG_SETMASK, &quiet->blocked, NULL);
    errno = quiet->errnum;
}
