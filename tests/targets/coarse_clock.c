/* Linked into a program, it makes libsprof read a clock that ticks once in ten microseconds. */
#include "target.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>

int clock_gettime(clockid_t clock, struct timespec *time)
{
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    time->tv_nsec -= time->tv_nsec % 10000;
    return result;
}

/* libsprof uses the CPU's ticks only if it can read which clock source the kernel has. */
int open64(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return strstr(path, "clocksource") ? -1 : openat(AT_FDCWD, path, flags, mode);
}
