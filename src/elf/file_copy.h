/* A file that sprof has mapped keeps its mount busy, and changes if someone writes to it. A copy in
 * memory does neither, so one is made where either is likely. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

enum {
    MOST_COPY_BYTES = 16 << 20 /* of one file that could be mapped instead */
};

/* Whether it was written so lately that it may well be written again. */
bool file_is_recent(const struct stat *status);

/* Whether the file's mount could be unmounted but for this file: sprof has nothing else on it. */
bool file_is_on_foreign_mount(int fd);

/* A descriptor of a copy of those bytes, to be closed; or -1. */
int file_copy(int fd, uint64_t offset, uint64_t size);

/* Takes `fd`, which may be -1. Gives a copy of a small file on a foreign mount, or else `fd`. */
int file_detach(int fd);
