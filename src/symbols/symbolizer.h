/* A worker that names frames during the recording and writes the names to the results file.
 * One thread makes all the calls here, and none of them waits for debug information. */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/jit.h"

struct symbolizer *symbolizer_create(void);
void symbolizer_destroy(struct symbolizer *symbolizer);

/* Once for each results file. Debug information that has been read is kept from one to the next. */
void symbolizer_start(struct symbolizer *symbolizer, struct spr_writer *writer);

/* Where a module's names come from. The symbolizer takes over `file` and copies the rest. */
struct symbol_source *symbolizer_add_file(struct symbolizer *symbolizer, uint32_t module,
                                          struct elf_file *file, const char *path, pid_t pid);
struct symbol_source *symbolizer_add_jit(struct symbolizer *symbolizer, uint32_t module,
                                         struct jit_owner owner);

/* Gives a source its module's id in a later file, before the first request there. */
void symbol_source_renumber(struct symbol_source *source, uint32_t module);

/* Asks for the site of a frame. Ask once for each. */
void symbolizer_request(struct symbolizer *symbolizer, struct symbol_source *source, uint32_t frame,
                        uint64_t address);

/* Frees a source, once its requests are answered. */
void symbolizer_retire(struct symbolizer *symbolizer, struct symbol_source *source);

/* Waits at most `timeout_ns` for the requests so far. Gives the number that are still open. */
size_t symbolizer_wait(struct symbolizer *symbolizer, uint64_t timeout_ns);

/* Answers every request that is left. The writer is not used after this. */
void symbolizer_stop(struct symbolizer *symbolizer);
