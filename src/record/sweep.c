/* Lets go of the modules that no process has any more. Each takes memory; and for as long as sprof
 * maps a file, its mount is busy, and it keeps its room on the disk even if it is deleted. */
#include "record/state.h"

enum {
    WINDOWS_PER_SWEEP = 16 /* while no thread starts, and no module is a burden */
};

static bool has_burden(const struct module_cache *modules)
{
    vec_each(module, &modules->all)
        if ((*module)->is_burden)
            return true;
    return false;
}

void sweep_modules(struct recorder *recorder)
{
    struct tasks *tasks = &recorder->tasks;
    bool has_churn = tasks->threads_added != recorder->threads_at_sweep;
    if (has_churn || ++recorder->quiet_windows % WINDOWS_PER_SWEEP == 0)
        modules_find_deleted(&tasks->modules);
    else if (!has_burden(&tasks->modules))
        return;
    recorder->threads_at_sweep = tasks->threads_added;
    vec_each(process, &tasks->processes) {
        address_space_drop_unloaded(&(*process)->space, (*process)->pid);
        address_space_mark(&(*process)->space);
    }
    collector_mark_modules(recorder->collector);
    modules_sweep(&tasks->modules, stacks_retire_module, &recorder->stacks);
}
