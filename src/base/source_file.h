/* Source files, which may have been edited or moved since a recording. */
#pragma once

#include <stdint.h>
#include <time.h>

enum {
    MAX_SOURCE_SIZE = 16 << 20
};

struct source_file {
    char *text; /* ended by an extra NUL; NULL unless it is a regular file within the limit */
    size_t size;
    uint32_t checksum; /* the CRC-32 of it without carriage returns, so that any checkout has it */
    time_t modified;
};

struct source_file source_file_read(const char *path);
