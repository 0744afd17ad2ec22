#include "target/maps_file.h"

#include <sys/sysmacros.h>

/* Reads a number and the one character after it. */
static uint64_t take_number(char **at, int base)
{
    uint64_t number = strtoull(*at, at, base);
    *at += **at != '\0';
    return number;
}

/* The kernel writes a newline in a path as \012, and escapes nothing else. */
static void restore_newlines(char *path)
{
    for (char *escape = path; (escape = strstr(escape, "\\012"));) {
        *escape = '\n';
        memmove(escape + 1, escape + 4, strlen(escape + 4) + 1);
    }
}

bool maps_file_next(char **at, struct mapped_code *mapping, bool *executable)
{
    char *line = strsep(at, "\n");
    if (!line)
        return false;
    mapping->start = take_number(&line, 16);
    mapping->end = take_number(&line, 16);
    if (strnlen(line, 5) < 5)
        return false;
    *executable = line[2] == 'x';
    line += 5;
    mapping->offset = take_number(&line, 16);
    unsigned major = (unsigned)take_number(&line, 16);
    mapping->device = makedev(major, (unsigned)take_number(&line, 16));
    mapping->inode = take_number(&line, 10);
    line += strspn(line, " ");
    restore_newlines(line);
    mapping->path = line;
    return true;
}
