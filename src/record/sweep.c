/* Lets go of the modules that no process has any more, and that cannot come back. Each JIT module
 * takes a little memory; and a deleted file keeps its room on the disk for as long as it is mapped.
 */
#include "record/state.h"

enum {
    WINDOWS_PER_SWEEP = 16 /* while no thread starts */
};

void sweep_modules(struct recorder *recorder)
{
    struct tasks *tasks = &recorder->tasks;
    bool has_churn = tasks->threads_added != recorder->threads_at_sweep;
    if (!has_churn && ++recorder->quiet_windows % WINDOWS_PER_SWEEP)
        return;
    recorder->threads_at_sweep = tasks->threads_added;
    vec_each(process, &tasks->processes)
        address_space_mark(&(*process)->space);
    collector_mark_modules(recorder->collector);
    modules_sweep(&tasks->modules, stacks_retire_module, &recorder->stacks);
}
