/* The table of functions, lines and inlined calls that Go's runtime keeps for its own tracebacks,
 * from Go 1.18 on. Stripping leaves it in. */
#pragma once

#include "elf/symtab.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

struct go_header {
    uint32_t magic, sizes;
    uint64_t function_count, file_count, text_start;
    uint64_t names_at, units_at, files_at, programs_at, functions_at;
};

/* It borrows from the file. A zeroed one is empty. */
struct go_table {
    struct code bytes;
    struct go_header header;
    struct code function_data; /* starts where the offsets of inline trees count from */
};

/* Empty unless the file has a table. */
struct go_table go_table_find(const struct elf_file *file);

/* 0 past the end. */
uint32_t go_word(const struct code *bytes, uint64_t at);

/* NULL unless a whole string is there. */
const char *go_string(const struct go_table *table, uint64_t at);

/* The strings belong to the file. */
struct go_frame {
    const char *function, *file;
    unsigned line;
    unsigned first_line; /* of the function; 0 before Go 1.20 */
};

enum {
    GO_MOST_FRAMES = 64
};

/* The function at an address and the calls inlined there, innermost first. Gives their number. */
size_t go_table_frames(const struct go_table *table, uint64_t address,
                       struct go_frame frames[GO_MOST_FRAMES]);
