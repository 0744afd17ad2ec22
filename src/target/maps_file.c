#include "target/maps_file.h"

#include <sys/sysmacros.h>

#include "base/text.h"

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
    mapping->seen_ns = 0;
    return true;
}

bool maps_file_shows(pid_t tid, uint64_t address, uint64_t device, uint64_t inode)
{
    AUTO_FREE char *maps = procfs_read_all(NULL, "%d/maps", tid);
    struct mapped_code code;
    bool executable;
    for (char *at = maps; at && maps_file_next(&at, &code, &executable);)
        if (address >= code.start && address < code.end)
            return code.device == device && code.inode == inode;
    return false;
}

size_t maps_file_path_length(const char *path)
{
    static const char remark[] = " (deleted)";
    return strlen(path) - (text_ends_with(path, remark) ? strlen(remark) : 0);
}

bool mapped_code_has_file(const struct mapped_code *code)
{
    static const char *const anonymous[] = {"/dev/zero*", "/SYSV*", "/anon_hugepage*", NULL};
    return code->inode && code->path[0] == '/' && !any_matches(anonymous, code->path);
}

bool mapped_code_is_in_memory(const struct mapped_code *code)
{
    return text_starts_with(code->path, "/memfd:") || text_starts_with(code->path, "/dev/");
}
