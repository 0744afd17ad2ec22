/* The debug entries of a jitdump file. Where a line is in doubt, there is none. */
#pragma once

#include "base/intern.h"
#include "symbols/v8_positions.h"

enum {
    JIT_MAX_LINES = 8 << 20,
    JIT_MAX_PATH = 4096,
    JIT_MAX_PATH_BYTES = 64 << 20,
};

struct jit_line {
    uint32_t start; /* its address in the file, less that of the code */
    uint32_t file, line, column;
};

/* The lines of one piece of code. A zeroed one has none. */
struct jit_line_table {
    uint32_t first, count;
    uint32_t file, line; /* where the function begins, or 0 */
    /* Some writers add the size of the ELF header that perf puts before the code, and no field says
     * so. These tell which readings keep the entries inside the code. */
    bool fits_plain, fits_shifted;
};

/* A zeroed one is empty. */
struct jit_lines {
    bool is_v8;
    bool has_plain, has_shifted; /* some table fits only that way */
    VEC(struct jit_line) entries;
    struct intern_table files;
    struct v8_positions v8_positions;
};

struct jit_debug_info {
    const uint8_t *bytes; /* the entries */
    size_t size;
    uint64_t entry_count, code_start, code_size;
    const char *name; /* of the code */
};

struct jit_line_table jit_lines_add(struct jit_lines *lines, const struct jit_debug_info *info);

/* The line of the byte at `offset` in the code, or NULL. */
const struct jit_line *jit_lines_find(const struct jit_lines *lines, struct jit_line_table table,
                                      uint64_t offset);

/* The path of a file other than 0. It lasts until the next addition. */
const char *jit_lines_path(const struct jit_lines *lines, uint32_t file);

void jit_lines_deinit(struct jit_lines *lines);
