/* sprof and the library that it preloads compare their seccomp filters by this. */
#pragma once

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

/* Before Linux 5.9 it is the mode, which is 0 only with no filter. It is 0 too without /proc. */
static inline unsigned own_filter_count(void)
{
    AUTO_CLOSE int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    char text[8192] = "";
    if (read(fd, text, sizeof text - 1) <= 0)
        return 0;
    const char *line = strstr(text, "\nSeccomp_filters:");
    if (!line)
        line = strstr(text, "\nSeccomp:");
    return line ? (unsigned)strtoul(strchr(line, ':') + 1, NULL, 10) : 0;
}
