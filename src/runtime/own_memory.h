/* The library's large mappings. Few of their pages are ever used, so they are neither dumped nor
 * locked, whatever the program has asked of mlockall. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Shares the start of a file, which is larger than a page. NULL on failure. */
void *own_map_file(int fd, size_t size);
void *own_map_zeros(size_t size);

/* A larger view of a file from own_map_file, or NULL. Of the old view, the first page stays. */
void *own_enlarge(void *start, size_t size, size_t new_size);

void own_unmap(void *start, size_t size);
bool own_memory_holds(uintptr_t address);
