/* Names one process's JIT code, from its jitdump file and its perf map. A JIT may list its code
 * late, and use an address again, so both files are followed as they grow. */
#pragma once

#include "symbols/catalog.h"
#include "symbols/jit_owner.h"

/* Both are borrowed. */
struct jit *jit_create(struct catalog *catalog, const struct jit_owner *owner);
void jit_destroy(struct jit *jit);

/* Comes before the first frame in each results file. */
void jit_start_file(struct jit *jit, uint32_t module, uint64_t start_ns);

/* Remembers a frame for jit_resolve. `seen_ns` is not before its first sample. */
void jit_add_frame(struct jit *jit, uint32_t frame, uint64_t address, uint64_t seen_ns);

/* Takes over a descriptor of the process's jitdump file. Only the first one is read. */
void jit_add_dump(struct jit *jit, int fd);

/* Reads what is new in the files, and writes the sites that follow from it. */
void jit_resolve(struct jit *jit);

/* Writes the frames that still have no name as "[jit]", and notes what is missing. The notes belong
 * to `note_module`, so that several processes can share one. */
void jit_end_file(struct jit *jit, uint32_t note_module);
