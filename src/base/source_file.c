#include "base/source_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/memory.h"

struct source_file source_file_read(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > MAX_SOURCE_SIZE)
        return (struct source_file){0};
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    AUTO_FREE char *text = ecalloc((size_t)status.st_size + 1, 1);
    if (read(fd, text, (size_t)status.st_size) != status.st_size)
        return (struct source_file){0};
    size_t size = 0;
    for (const char *at = text; at < text + status.st_size; at++)
        if (*at != '\r' || at[1] != '\n')
            text[size++] = *at;
    text[size] = '\0';
    uint32_t checksum = (uint32_t)crc32_z(0, (const Bytef *)text, size);
    return (struct source_file){TAKE(text), size, checksum, status.st_mtime};
}
