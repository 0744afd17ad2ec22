/* What a recording attaches to: the processes that -p names, a cgroup, or every process. */
#pragma once

#include "project/options.h"
#include "target/tasks.h"

/* A zeroed one is that of a launch. */
struct targets {
    enum follow_scope scope;
    pid_list roots;
    char *cgroup_folder;
    char *name;    /* for the files */
    char *command; /* for the summary */
};

/* Finds them, and checks that sprof may read them. What it has to leave out goes to the caveats.
 * Call targets_deinit either way. */
MUST_USE struct error *targets_find(struct targets *targets, const struct options *options,
                                    string_list *caveats);
void targets_deinit(struct targets *targets);

/* Refuses the file of a 32-bit program. */
MUST_USE struct error *targets_check_program(const char *path, const char *name);

/* Whether a program's file gives reason to expect threads or children. A script does. */
bool targets_may_start_tasks(const char *path);
