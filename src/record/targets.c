#include "record/targets.h"

#include <fcntl.h>

#include "base/text.h"
#include "elf/imports.h"
#include "target/access.h"
#include "target/members.h"
#include "target/named.h"

struct error *targets_check_program(const char *path, const char *name)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (elf_class_of(fd) == ELFCLASS32)
        return error_create("cannot profile %s: it is a 32-bit program; build it for 64 bits",
                            name);
    return NULL;
}

bool targets_may_start_tasks(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    CLEANUP(elf_file_deinit) struct elf_file file = {0};
    return !elf_file_init(&file, fd) || elf_may_start_tasks(file.elf);
}

static char *name_of(pid_t pid)
{
    struct task_status status = {.name = "program"};
    procfs_status(pid, &status);
    return estrdup(status.name);
}

static struct error *add_root(struct targets *targets, pid_t pid)
{
    TRY(access_check_process(pid));
    AUTO_FREE char *name = name_of(pid);
    AUTO_FREE char *program = easprintf("/proc/%d/exe", pid);
    TRY(targets_check_program(program, name));
    if (!pid_list_has(&targets->roots, pid))
        vec_push(&targets->roots, pid);
    return NULL;
}

/* The user has not picked these one by one, so it fails only if all of them are refused. */
static struct error *add_those_allowed(struct targets *targets, const pid_list *pids,
                                       const char *what, string_list *caveats)
{
    AUTO_ERROR struct error *first = NULL;
    size_t refused = 0;
    size_t allowed = 0;
    vec_each(pid, pids) {
        AUTO_ERROR struct error *error = *pid == getpid() ? NULL : add_root(targets, *pid);
        allowed += pid_list_has(&targets->roots, *pid);
        if (!error || procfs_process_has_ended(*pid))
            continue;
        refused++;
        if (!first)
            first = TAKE(error);
    }
    if (refused && allowed)
        vec_push(caveats, easprintf("%zu of the %zu processes of %s were left out; %s", refused,
                                    refused + allowed, what, first->message));
    return allowed ? NULL : TAKE(first);
}

static struct error *add_named(struct targets *targets, const char *name, string_list *caveats)
{
    pid_list pids = {0};
    named_processes(name, &pids);
    struct error *error = pids.count ? add_those_allowed(targets, &pids, name, caveats)
                                     : error_create("cannot attach to %s: no process has that "
                                                    "name; find it with ps or pgrep",
                                                    name);
    vec_deinit(&pids);
    return error;
}

static struct error *find_listed(struct targets *targets, const string_list *items,
                                 string_list *caveats)
{
    vec_each(item, items) {
        char *end;
        long pid = strtol(*item, &end, 10);
        TRY(*end ? add_named(targets, *item, caveats) : add_root(targets, (pid_t)pid));
    }
    if (!targets->roots.count)
        return error_create("cannot attach to %s: it has just exited", items->items[0]);
    pid_t first = targets->roots.items[0];
    targets->name = name_of(first);
    AUTO_FREE char *command = procfs_command_line(first) ?: estrdup(targets->name);
    size_t others = targets->roots.count - 1;
    targets->command = others ? easprintf("%s, and %zu more %s", command, others,
                                          others == 1 ? "process" : "processes")
                              : TAKE(command);
    return NULL;
}

static struct error *find_in_cgroup(struct targets *targets, const char *typed,
                                    string_list *caveats)
{
    TRY(members_find_folder(typed, &targets->cgroup_folder));
    targets->scope = SCOPE_CGROUP;
    targets->name = estrdup(path_name(targets->cgroup_folder));
    targets->command = easprintf("the cgroup %s", targets->cgroup_folder);
    pid_list pids = {0};
    members_list(targets->cgroup_folder, &pids);
    struct error *error = add_those_allowed(targets, &pids, targets->command, caveats);
    vec_deinit(&pids);
    return error;
}

struct error *targets_find(struct targets *targets, const struct options *options,
                           string_list *caveats)
{
    if (options->cgroup)
        return find_in_cgroup(targets, options->cgroup, caveats);
    if (!options->all)
        return find_listed(targets, &options->processes, caveats);
    targets->scope = SCOPE_MACHINE;
    targets->name = estrdup("all");
    targets->command = estrdup("every process");
    return NULL;
}

void targets_deinit(struct targets *targets)
{
    vec_deinit(&targets->roots);
    free(TAKE(targets->cgroup_folder));
    free(TAKE(targets->name));
    free(TAKE(targets->command));
}
