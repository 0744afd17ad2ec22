/* Finds the very file behind a mapping, and never a namesake. Each descriptor is to be closed, and
 * is -1 if the file was not found. */
#pragma once

#include <sys/stat.h>

#include "elf/elf_head.h"
#include "target/modules.h"

/* By its path, as the program, or through /proc/PID/map_files, which needs privilege. */
int mapped_file_open(pid_t tid, const struct mapped_code *code, struct stat *status);

/* Through a descriptor that the process still has. It is slower. */
int mapped_file_open_held(pid_t tid, const struct mapped_code *code, struct stat *status);

/* Another file at the same path, if its build ID is that of `loaded`. */
int mapped_file_open_twin(pid_t tid, const struct mapped_code *code, const union elf_head *loaded,
                          struct stat *status);

/* Whether the file that was opened may hold other bytes than were mapped. The kernel's record of a
 * mapping is read late, when the inode may have been rewritten, or given to a new file. */
bool mapped_file_may_differ(pid_t tid, const struct mapped_code *code, const struct stat *status);

/* Finds the ELF image that is mapped, which may lie inside an archive. */
bool mapped_file_find_image(int fd, const struct mapped_code *code, union elf_head *head,
                            uint64_t *offset);

/* Reads the file's head from the process instead. False unless it is of an ELF image. */
bool mapped_file_read_loaded_head(pid_t tid, const struct mapped_code *code, union elf_head *head);
