/* A worker that names frames during the recording and writes the names to the results file. It does
 * what it is asked in that order. One thread asks, and never waits for debug information. */
#pragma once

#include "elf/elf_file.h"
#include "symbols/debug_file.h"
#include "symbols/jit.h"
#include "symbols/source_names.h"

/* `search` has no path and no process. What it points to is borrowed. */
struct symbolizer *symbolizer_create(struct debug_search search);

/* Answers every request that is left. */
void symbolizer_destroy(struct symbolizer *symbolizer);

/* For each results file. Debug information that has been read is kept from one to the next. The
 * writer is in use until symbolizer_await returns for the ticket that the end gives. */
void symbolizer_start_file(struct symbolizer *symbolizer, struct spr_writer *writer);
uint64_t symbolizer_end_file(struct symbolizer *symbolizer);

/* The time from which the next file counts its own. */
void symbolizer_set_next_start(struct symbolizer *symbolizer, uint64_t start_ns);

/* Any thread may call this one. */
void symbolizer_await(struct symbolizer *symbolizer, uint64_t ticket);

/* Where a module's names come from. The symbolizer takes over `file` and the owner's advice, and
 * copies the rest. */
struct symbol_source *symbolizer_add_file(struct symbolizer *symbolizer, struct elf_file *file,
                                          const char *path, pid_t pid);
struct symbol_source *symbolizer_add_jit(struct symbolizer *symbolizer, struct jit_owner owner);

/* Hands over a descriptor of the jitdump file for a source of JIT code, which has that module. */
void symbolizer_add_jitdump(struct symbolizer *symbolizer, struct symbol_source *source,
                            uint32_t module, int fd);

/* Asks for the site of the frame with that id. Ask once for each. */
void symbolizer_request(struct symbolizer *symbolizer, struct symbol_source *source, uint32_t id,
                        struct frame frame);

/* The same for the name of a lock, whose module and address as linked are in `place`. */
void symbolizer_request_lock(struct symbolizer *symbolizer, struct symbol_source *source,
                             uint32_t id, struct frame place);

/* The same for a frame in the kernel, whose real address is in `frame`; or else which has a text,
 * as in /proc/PID/stack. The symbolizer takes that over. */
void symbolizer_request_kernel(struct symbolizer *symbolizer, uint32_t id, struct frame frame,
                               char *text);

/* The same for a frame that comes with its names, which are copied. */
void symbolizer_request_named(struct symbolizer *symbolizer, uint32_t id, struct frame frame,
                              struct source_frame names);

/* Frees a source, once its requests are answered. */
void symbolizer_retire(struct symbolizer *symbolizer, struct symbol_source *source);

/* Waits at most `timeout_ns` for the requests so far. Gives the number that are still open. */
size_t symbolizer_wait(struct symbolizer *symbolizer, uint64_t timeout_ns);
