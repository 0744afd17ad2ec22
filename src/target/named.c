#include "target/named.h"

#include <limits.h>

#include "base/text.h"
#include "target/maps_file.h"

static bool matches_path(const char *name, const char *path)
{
    return *path && glob_matches(name, strchr(name, '/') ? path : path_name(path));
}

static bool runs_file(pid_t pid, const char *name)
{
    char path[PATH_MAX] = "";
    AUTO_FREE char *link = easprintf("/proc/%d/exe", pid);
    if (readlink(link, path, sizeof path - 1) < 0)
        return false;
    path[maps_file_path_length(path)] = '\0';
    AUTO_FREE char *real = strchr(name, '/') ? realpath(name, NULL) : NULL;
    return matches_path(real ? real : name, path);
}

static bool is_called(pid_t pid, const char *name)
{
    char first_argument[PATH_MAX];
    return procfs_read(first_argument, sizeof first_argument, "%d/cmdline", pid) &&
           matches_path(name, first_argument);
}

/* A helper, or the screen of `sprof top`. */
static bool is_part_of_this_sprof(pid_t pid)
{
    struct task_status own = {0};
    struct task_status other = {0};
    procfs_status(getpid(), &own);
    procfs_status(pid, &other);
    bool is_related = pid == own.pid || pid == own.parent_pid || other.parent_pid == own.pid;
    return is_related && text_equal(own.name, other.name);
}

void named_processes(const char *name, pid_list *pids)
{
    pid_list all = {0};
    procfs_processes(&all);
    vec_each(pid, &all) {
        struct task_stat stat;
        if (!procfs_stat(*pid, *pid, &stat) || stat.in_kernel_only)
            continue;
        bool matches =
            task_name_matches(name, stat.name) || runs_file(*pid, name) || is_called(*pid, name);
        if (matches && !procfs_process_has_ended(*pid) && !is_part_of_this_sprof(*pid))
            vec_push(pids, *pid);
    }
    vec_deinit(&all);
}
