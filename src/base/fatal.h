/* The way out when sprof cannot go on, as for want of memory. Any thread may call these. */
#pragma once

/* The status that sprof then exits with. It is 1 until this is called. */
void fatal_set_status(int status);

/* The file that is open as `fd` is then removed, as it is unfinished. `name` is copied, and counts
 * from `folder_fd`, which is borrowed. Call fatal_keep_file before closing either. */
void fatal_remove_file(int fd, int folder_fd, const char *name);
void fatal_keep_file(int fd);

/* `restore` then runs before the message, to give the terminal back. NULL is for none. */
void fatal_set_restorer(void (*restore)(void));

/* Prints the message and exits. It allocates nothing. The profiled program runs on. */
void fatal_exit(const char *message) __attribute__((noreturn));
void out_of_memory(void) __attribute__((noreturn));
