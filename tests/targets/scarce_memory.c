/* For LD_PRELOAD: the process gets as many allocations as ALLOCATIONS says, and no more. */
#include "target.h"

#include <stdatomic.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

static atomic_long left = 1L << 60;

__attribute__((constructor)) static void read_limit(void)
{
    const char *limit = getenv("ALLOCATIONS");
    CHECK(limit);
    left = atol(limit);
    unsetenv("LD_PRELOAD");
}

static int take_one(void)
{
    if (left-- > 0)
        return 1;
    errno = ENOMEM;
    return 0;
}

void *malloc(size_t size)
{
    return take_one() ? __libc_malloc(size) : NULL;
}

void *calloc(size_t count, size_t size)
{
    return take_one() ? __libc_calloc(count, size) : NULL;
}

void *realloc(void *memory, size_t size)
{
    return take_one() ? __libc_realloc(memory, size) : NULL;
}
