/* A fuzzer's input as a file, for the code that maps one. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static inline int image_open(const uint8_t *data, size_t size)
{
    int fd = memfd_create("image", 0);
    if (write(fd, data, size) != (ssize_t)size)
        abort();
    return fd;
}

/* A damaged file can make libdw ask for gigabytes. It copes with a refusal, and sprof's own
 * allocations still abort. */
const char *__asan_default_options(void);
const char *__asan_default_options(void) /* NOLINT(misc-definitions-in-headers): one user each */
{
    return "allocator_may_return_null=1:max_allocation_size_mb=64";
}
