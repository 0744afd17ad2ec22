/* Allocation that never returns NULL, and cleanup at the end of a scope. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/fatal.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#define MUST_USE __attribute__((warn_unused_result))

/* These end sprof with a message when memory runs out. */
void *ecalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *ereallocarray(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *estrdup(const char *text) __attribute__((returns_nonnull));
char *estrndup(const char *text, size_t length) __attribute__((returns_nonnull));
char *easprintf(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
FILE *eopen_memstream(char **text, size_t *size) __attribute__((returns_nonnull));

static inline void cleanup_free(void *variable)
{
    free(*(void **)variable);
}

/* Closes *fd unless it is negative, and sets it to -1. */
static inline void fd_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static inline void cleanup_fclose(FILE **file)
{
    if (*file)
        fclose(*file);
}

#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(cleanup_free)
#define AUTO_CLOSE CLEANUP(fd_close)
#define AUTO_FCLOSE CLEANUP(cleanup_fclose)

/* Moves a pointer out of a variable, which is left NULL. */
#define TAKE(variable)                                                                             \
    ({                                                                                             \
        __auto_type taken_ = (variable);                                                           \
        (variable) = NULL;                                                                         \
        taken_;                                                                                    \
    })

static inline int fd_take(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}
