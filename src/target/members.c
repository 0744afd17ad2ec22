#include "target/members.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "base/text.h"

static bool is_group(const char *folder)
{
    AUTO_FREE char *list = easprintf("%s/cgroup.procs", folder);
    return access(list, F_OK) == 0;
}

struct error *members_find_folder(const char *typed, char **folder)
{
    /* Beside version 1, version 2 is mounted as "unified". */
    static const char *const mounts[] = {"", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/",
                                         "/sys/fs/cgroup/systemd/"};
    for (size_t i = 0; i < COUNT_OF(mounts); i++) {
        AUTO_FREE char *path = easprintf("%s%s", mounts[i], typed);
        if (!is_group(path))
            continue;
        *folder = realpath(path, NULL);
        pid_list pids = {0};
        bool is_readable = *folder && members_list(*folder, &pids);
        vec_deinit(&pids);
        return is_readable ? NULL : error_from_errno(errno, "cannot read the cgroup %s: %m", path);
    }
    return error_create("there is no cgroup %s, here or under /sys/fs/cgroup; /proc/PID/cgroup "
                        "names that of a process",
                        typed);
}

static bool list_own(const char *folder, pid_list *pids)
{
    AUTO_FREE char *path = easprintf("%s/cgroup.procs", folder);
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    if (!file)
        return false;
    for (char line[32]; fgets(line, sizeof line, file);) {
        pid_t pid = (pid_t)strtol(line, NULL, 10);
        if (pid > 0) /* one in another PID namespace is 0 */
            vec_push(pids, pid);
    }
    return true;
}

bool members_list(const char *folder, pid_list *pids)
{
    DIR *entries = list_own(folder, pids) ? opendir(folder) : NULL;
    if (!entries)
        return false;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        bool is_dots = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
        if (entry->d_type != DT_DIR || is_dots)
            continue;
        AUTO_FREE char *below = easprintf("%s/%s", folder, entry->d_name);
        members_list(below, pids);
    }
    closedir(entries);
    return true;
}

static uint64_t read_first_number(const char *folder, const char *name, const char *key)
{
    char text[64];
    AUTO_FREE char *path = easprintf("%s/%s", folder, name);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool has_key = procfs_reread(fd, text, sizeof text) && text_starts_with(text, key);
    return has_key ? strtoull(text + strlen(key), NULL, 10) : 0;
}

uint64_t members_cpu_ns(const char *folder)
{
    return read_first_number(folder, "cpu.stat", "usage_usec ") * MICROSECOND
               ?: read_first_number(folder, "cpuacct.usage", "");
}
