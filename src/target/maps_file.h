/* Parses /proc/PID/maps. */
#pragma once

#include "target/modules.h"
#include "target/procfs.h"

/* Takes the line at *at and moves past it. The path is ended in place. False at the end. */
bool maps_file_next(char **at, struct mapped_code *mapping, bool *executable);

/* Whether the process has that file mapped at the address now. */
bool maps_file_shows(pid_t tid, uint64_t address, uint64_t device, uint64_t inode);

/* The length of a path without the kernel's remark that the file is deleted. */
size_t maps_file_path_length(const char *path);

/* False for anonymous memory, to which the kernel gives an inode if it is shared or huge. */
bool mapped_code_has_file(const struct mapped_code *code);

/* Whether its file never was on a disk. */
bool mapped_code_is_in_memory(const struct mapped_code *code);
