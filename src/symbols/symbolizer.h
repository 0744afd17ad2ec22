/* A worker that names frames during the recording and writes the names to the results file.
 * One thread makes all the calls here, and none of them waits for debug information. */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/jit.h"

struct symbolizer *symbolizer_create(struct spr_writer *writer);

/* Where a module's names come from. The symbolizer takes over `file` and copies the rest. */
struct symbol_source *symbolizer_add_file(struct symbolizer *symbolizer, uint32_t module,
                                          struct elf_file *file, const char *path, pid_t pid);
struct symbol_source *symbolizer_add_jit(struct symbolizer *symbolizer, uint32_t module,
                                         struct jit_owner owner);

/* Asks for the site of a frame. Ask once for each. */
void symbolizer_request(struct symbolizer *symbolizer, struct symbol_source *source, uint32_t frame,
                        uint64_t address);

/* Waits at most `timeout_ns` for the requests so far. Gives the number that are still open. */
size_t symbolizer_wait(struct symbolizer *symbolizer, uint64_t timeout_ns);

/* Answers every request that is left, and frees the symbolizer and its sources. */
void symbolizer_finish(struct symbolizer *symbolizer);
