#include "target/jitdump_file.h"

#include "base/text.h"
#include "target/mapped_file.h"
#include "target/maps_file.h"

/* The PID in the file's name, or 0. */
static long pid_in_name(const struct mapped_code *code)
{
    const char *name = path_name(code->path);
    if (!text_starts_with(name, "jit-") || !mapped_code_has_file(code))
        return 0;
    char *end;
    long pid = strtol(name + strlen("jit-"), &end, 10);
    return text_starts_with(end, ".dump") && maps_file_path_length(end) == strlen(".dump") ? pid
                                                                                           : 0;
}

bool jitdump_file_is_mapped_by(const struct mapped_code *code)
{
    return pid_in_name(code) > 0;
}

int jitdump_file_open(pid_t pid, pid_t inner_pid, const struct mapped_code *code)
{
    if (pid_in_name(code) != inner_pid)
        return -1;
    struct stat status;
    int fd = mapped_file_open(pid, code, &status);
    return fd >= 0 ? fd : mapped_file_open_held(pid, code, &status);
}

int jitdump_file_search(pid_t pid, pid_t inner_pid)
{
    AUTO_FREE char *maps = procfs_read_all(NULL, "%d/maps", pid);
    struct mapped_code code;
    bool executable;
    int fd = -1;
    for (char *at = maps; fd < 0 && at && maps_file_next(&at, &code, &executable);)
        fd = jitdump_file_open(pid, inner_pid, &code);
    return fd;
}
