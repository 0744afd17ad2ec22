/* What glibc 2.28 lacks. The choice is made at run time, so a binary that was built on an old glibc
 * uses what a new one offers. runtime/loader.h does the same for the dynamic loader. */
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

/* gettid and tgkill came with glibc 2.30. */
static inline pid_t current_tid(void)
{
    return (pid_t)syscall(SYS_gettid);
}

static inline bool own_thread_exists(pid_t tid)
{
    return syscall(SYS_tgkill, getpid(), tid, 0) == 0;
}

/* The name without "SIG", or NULL for a real-time signal. sigabbrev_np came with glibc 2.32. */
static inline const char *signal_abbreviation(int number)
{
    /* clang-format off */
#define NAMED(name) [SIG##name] = #name
    static const char *const names[NSIG] = {
        NAMED(HUP), NAMED(INT), NAMED(QUIT), NAMED(ILL), NAMED(TRAP), NAMED(ABRT), NAMED(BUS),
        NAMED(FPE), NAMED(KILL), NAMED(USR1), NAMED(SEGV), NAMED(USR2), NAMED(PIPE), NAMED(ALRM),
        NAMED(TERM), NAMED(STKFLT), NAMED(CHLD), NAMED(CONT), NAMED(STOP), NAMED(TSTP),
        NAMED(TTIN), NAMED(TTOU), NAMED(URG), NAMED(XCPU), NAMED(XFSZ), NAMED(VTALRM),
        NAMED(PROF), NAMED(WINCH), NAMED(POLL), NAMED(PWR), NAMED(SYS),
    };
#undef NAMED
    /* clang-format on */
    return number > 0 && number < NSIG ? names[number] : NULL;
}

/* The layouts of struct mallinfo and of glibc 2.33's struct mallinfo2. */
#define HEAP_COUNTS(type)                                                                          \
    {                                                                                              \
        type arena, ordblks, smblks, hblks, hblkhd, usmblks, fsmblks, uordblks, fordblks,          \
            keepcost;                                                                              \
    }
struct narrow_heap_counts HEAP_COUNTS(unsigned);
struct wide_heap_counts HEAP_COUNTS(size_t);
struct narrow_heap_counts glibc_mallinfo(void) __asm__("mallinfo");
struct wide_heap_counts glibc_mallinfo2(void) __asm__("mallinfo2") __attribute__((weak));

/* Before glibc 2.33, each of its two parts wraps at 4 GB. */
static inline size_t heap_bytes_in_use(void)
{
    if (glibc_mallinfo2) {
        struct wide_heap_counts counts = glibc_mallinfo2();
        return counts.uordblks + counts.hblkhd;
    }
    struct narrow_heap_counts counts = glibc_mallinfo();
    return (size_t)counts.uordblks + counts.hblkhd;
}

/* closefrom came with glibc 2.34, and close_range with Linux 5.9. It makes only raw system calls,
 * so a child that shares its parent's memory may use it. */
static inline void close_descriptors_from(int first)
{
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
    syscall(SYS_close, first); /* so that there is one free for the folder */
    long folder = syscall(SYS_openat, AT_FDCWD, "/proc/self/fd", O_RDONLY | O_DIRECTORY);
    if (folder < 0)
        return;
    _Alignas(struct dirent64) char entries[1024];
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)(entries + at);
            long fd = strtol(entry->d_name, NULL, 10);
            if (fd >= first && fd != folder)
                syscall(SYS_close, fd);
            at += entry->d_reclen;
        }
    }
    syscall(SYS_close, folder);
}
