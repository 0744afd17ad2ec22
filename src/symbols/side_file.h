/* A file beside a module that holds some of its DWARF, and what can be wrong with one. */
#pragma once

#include "symbols/sections.h"

struct side_file {
    char *path;
    struct elf_file contents; /* zeroed if it is no ELF file */
    struct unpacked_sections unpacked;
};

/* A descriptor of `path` under `root`, or -1 unless it is a regular file. It never waits. */
int side_file_open(const char *root, const char *path);

/* Whether `fd`, which may be -1, is an ELF file of that build. */
bool side_file_has_build_id(int fd, const char *build_id);

/* Opens and unpacks it. False, and zeroed, if there is none. */
bool side_file_init(struct side_file *file, const char *root, const char *path);
void side_file_deinit(struct side_file *file);

enum debug_trouble {
    DEBUG_FINE,
    DEBUG_NOT_FOUND,
    DEBUG_STALE, /* from another build */
    DEBUG_UNREADABLE,
};

/* A zeroed one is no fault. */
struct debug_fault {
    enum debug_trouble trouble;
    char *path;
};

void debug_fault_set(struct debug_fault *fault, enum debug_trouble trouble, const char *path);
void debug_fault_deinit(struct debug_fault *fault);
