/* The names of this CPU's system calls, by number. The build generates the table. */
#pragma once

/* NULL where a number has no call. */
extern const char *const arch_syscall_names[];
extern const long arch_syscall_count;
