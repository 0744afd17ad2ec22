/* What a file's dynamic symbols show that it may do. */
#pragma once

#include "elf/elf_file.h"

enum ptrace_use {
    PTRACE_UNUSED,
    PTRACE_IMPORTED,
    PTRACE_FOR_LEAK_CHECK, /* by LeakSanitizer, on the program's own threads */
};

enum ptrace_use elf_ptrace_use(Elf *elf);

/* False only if it has a table of what it calls, and nothing there starts a thread or a program. */
bool elf_may_start_tasks(Elf *elf);
