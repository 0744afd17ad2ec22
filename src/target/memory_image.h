/* Reads a target's memory, and rebuilds from memory the ELF files that cannot be opened. */
#pragma once

#include "elf/elf_head.h"
#include "target/modules.h"

/* The number of bytes read, which ends at the first unmapped page. Sets errno if it is 0. */
size_t memory_read(pid_t tid, uint64_t address, void *bytes, size_t size);

/* Reads up to the end of a page, if the process has that page already. Reading one that it has not
 * would make it grow. */
bool memory_read_resident(pid_t tid, uint64_t address, void *bytes, size_t size);

/* Whether memory_read has to take its slower way. */
bool memory_call_is_denied(void);

/* These give a descriptor to close, or -1. */
int memory_image_of_vdso(void);

/* The loaded part of the file behind `code`. That has its CFI, build ID and dynamic symbols. */
int memory_image_of_file(pid_t tid, const struct mapped_code *code);

/* The same for an image that was loaded into anonymous memory, with that head and bias. */
int memory_image_of_segments(pid_t tid, const union elf_head *head, uint64_t bias);
