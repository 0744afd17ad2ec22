#include "target/cgroup.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/text.h"
#include "target/procfs.h"

static bool read_setting(const char *folder, const char *name, char *text, size_t room)
{
    AUTO_FREE char *path = easprintf("%s/%s", folder, name);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return procfs_reread(fd, text, room);
}

/* No more than 0 if the group has no quota. */
static double read_cpus(const char *folder)
{
    char text[64];
    char *rest;
    if (!read_setting(folder, "cpu.max", text, sizeof text) &&
        !read_setting(folder, "cpu.cfs_quota_us", text, sizeof text))
        return 0;
    long quota_us = strtol(text, &rest, 10);
    long period_us = strtol(rest, NULL, 10);
    if (quota_us > 0 && !period_us && read_setting(folder, "cpu.cfs_period_us", text, sizeof text))
        period_us = strtol(text, NULL, 10);
    return period_us > 0 ? (double)quota_us / (double)period_us : 0;
}

/* A container may have only its own group mounted, so folders that are not there are passed by. */
static void search_upwards(struct cpu_quota *quota, const char *mount, char *group)
{
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        AUTO_FREE char *folder = easprintf("%s%s", mount, group);
        double cpus = read_cpus(folder);
        if (cpus <= 0 || (quota->folder && cpus >= quota->cpus))
            continue;
        free(quota->folder);
        *quota = (struct cpu_quota){TAKE(folder), cpus};
    }
}

bool cpu_quota_find(struct cpu_quota *quota, pid_t pid)
{
    AUTO_FREE char *text = procfs_read_all(NULL, "%d/cgroup", pid);
    *quota = (struct cpu_quota){0};
    /* Each line is a number, a list of controllers, and a path. Version 2's list is empty. */
    for (char *lines = text, *line; (line = strsep(&lines, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (!line)
            continue;
        AUTO_FREE char *list = easprintf(",%s,", controllers);
        AUTO_FREE char *mount =
            easprintf("/sys/fs/cgroup%s%s", *controllers ? "/" : "", controllers);
        if (!*controllers || strstr(list, ",cpu,"))
            search_upwards(quota, mount, line);
    }
    return quota->folder;
}

void cpu_quota_deinit(struct cpu_quota *quota)
{
    free(TAKE(quota->folder));
}

static uint64_t number_after(const char *text, const char *key)
{
    const char *line = strstr(text, key);
    return line ? strtoull(line + strlen(key), NULL, 10) : 0;
}

uint64_t cpu_quota_throttled_ns(const struct cpu_quota *quota)
{
    char text[1024];
    if (!quota->folder || !read_setting(quota->folder, "cpu.stat", text, sizeof text))
        return 0;
    return number_after(text, "\nthrottled_usec ") * MICROSECOND +
           number_after(text, "\nthrottled_time ");
}
