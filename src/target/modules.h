/* The files that targets have mapped as code, each opened once however many processes share it.
 * A module holds no descriptor. */
#pragma once

#include "base/intern.h"
#include "elf/elf_file.h"
#include "target/attachments.h"

/* An executable mapping, as the kernel describes it. */
struct mapped_code {
    uint64_t start, end, offset;
    uint64_t device, inode;
    const char *path;
};

struct module {
    char *path;
    struct unwind_table *table; /* NULL if the file could not be read, and for JIT code */
    struct elf_file for_names;  /* a second handle, for the symbolizer to take */
    bool is_jit, is_loader;
    bool is_permanent; /* a program, its loader or libc: only an exec unmaps it */
    bool is_foreign;   /* a 32-bit file */
    bool is_marked;    /* it is in use, for the next sweep */
    struct attachments attachments;
};

/* A zeroed cache is empty. */
struct module_cache {
    struct intern_table keys;
    VEC(struct module *) by_key;
    VEC(struct module *) all;
};

/* The module for a mapping in the process of thread `tid`, read from the very file that is
 * mapped and never from a namesake. NULL if the code was made at run time. */
struct module *modules_open(struct module_cache *cache, pid_t tid, const struct mapped_code *code);

/* A descriptor of what modules_open read for that mapping, to be closed; or -1. */
int modules_reopen(pid_t tid, const struct mapped_code *code);

/* A new module to stand for one process's JIT code. */
struct module *modules_add_jit(struct module_cache *cache);

/* Frees the unmarked modules that stand for JIT code or a deleted file, after `retire` has seen
 * each; and clears the marks. */
void modules_sweep(struct module_cache *cache, void (*retire)(void *context, struct module *module),
                   void *context);

void module_cache_deinit(struct module_cache *cache);
