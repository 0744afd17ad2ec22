/* What sprof needs to know of an interpreter in order to show its frames. Nothing that a language
 * reads, in a file or in a process, can be trusted. */
#pragma once

#include <sys/types.h>

#include "elf/elf_file.h"
#include "interpreters/copier.h"

/* An interpreter in a module, or in a process. */
struct interpreter {
    const struct language *language;
    const struct module *module;
    struct interpreter_guide guide;
    uint64_t loop_start, loop_end; /* the function that runs its frames; both 0 if unknown */
    const char *obstacle;          /* unless NULL, why its frames cannot be read */
    char version[16];
    bool has_plain_names; /* so `qualify` is needed */
};

struct language {
    const char *name, *module_path, *lock_name;
    /* False unless the file holds the interpreter. It gives addresses as linked. */
    bool (*recognize)(const struct elf_file *file, const char *path,
                      struct interpreter *interpreter);
    /* Copies the frames of a thread that stands still. It must also compile for BPF. */
    void (*copy)(struct copier *copier);
    /* 0 if that position has no line. */
    unsigned (*line_at)(const struct interpreter_guide *guide, const uint8_t *table, size_t size,
                        unsigned first_line, int64_t position);
    /* Whether code from that file is a mere device of the interpreter's. */
    bool (*is_shim)(const char *file);
    /* The name with those of the classes and functions around it in `source`, to be freed. */
    char *(*qualify)(const char *source, const char *name, unsigned first_line);
    /* The address of the lock that a thread needs in order to run any interpreted code, if that
     * holds the futex word; or 0. */
    uint64_t (*find_lock)(const struct interpreter_guide *guide, pid_t tid, uint64_t word);
    /* False if that cannot be read. The holder's token is 0 while the lock is free. */
    bool (*read_holder)(const struct interpreter_guide *guide, pid_t tid, uint64_t lock,
                        uint64_t *token);
};
