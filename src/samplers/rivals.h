/* A thread can have only one tracer, so a program's own use of ptrace fails during a sample. */
#pragma once

#include "base/notes.h"
#include "target/tasks.h"

/* Call after a sample at `pc` has been unwound. Warns if the program, or the module there, can use
 * ptrace. */
void rivals_look_for(struct process *process, uint64_t pc, const struct notes *notes,
                     uint64_t now_ns);

/* Whether the process is known to have LeakSanitizer, which traces its threads at exit. */
bool rivals_check_leaks(const struct process *process);

/* Whether that check seems to have begun. */
bool rivals_are_at_work(const struct thread *thread);
