/* The files that targets have mapped as code, each opened once however many processes share it.
 * A module holds no descriptor. Where mapping its file could get in the program's way, it has a
 * copy instead, as far as memory allows. */
#pragma once

#include "base/intern.h"
#include "elf/elf_file.h"
#include "target/attachments.h"

/* An executable mapping, as the kernel describes it. */
struct mapped_code {
    uint64_t start, end, offset;
    uint64_t device, inode;
    const char *path;
    uint64_t seen_ns; /* a time at which it was there; 0 if none is known */
};

struct module {
    char *path;
    struct unwind_table *table; /* NULL if the file could not be read, and for JIT code */
    struct elf_file for_names;  /* a second handle, for the symbolizer to take */
    uint64_t image_offset;      /* where it starts in the mapped file, which may be an archive */
    uint64_t read_ns;           /* the last time that it was seen to be what the file holds */
    size_t copied_bytes;        /* 0 unless it is a copy of its file */
    bool is_jit, is_loader;
    bool is_settled;   /* its file had long been unchanged */
    bool is_rebuilt;   /* from a process's memory */
    bool is_burden;    /* sprof's mapping keeps a mount busy, or a deleted file alive */
    bool is_permanent; /* a program, its loader or libc: only an exec unmaps it */
    bool is_foreign;   /* a 32-bit file */
    bool is_marked;    /* it is in use, for the next sweep */
    /* Of JIT code: the latest mapping of a jitdump file, until that is taken. It owns its path. */
    struct mapped_code jitdump;
    struct attachments attachments;
};

enum {
    MOST_COPIED_BYTES = 64 << 20 /* in a cache, of files that could be mapped instead */
};

/* A zeroed cache is empty. */
struct module_cache {
    struct intern_table keys;
    VEC(struct module *) by_key;
    VEC(struct module *) all;
    size_t copied_bytes;
};

/* The module for a mapping in the process of thread `tid`, read from the very file that is
 * mapped and never from a namesake. NULL if the code was made at run time. */
struct module *modules_open(struct module_cache *cache, pid_t tid, const struct mapped_code *code);

/* A descriptor of what modules_open read for that mapping, to be closed; or -1. */
int modules_reopen(pid_t tid, const struct mapped_code *code);

/* A new module for an image that was rebuilt from memory, or NULL. `fd` is not kept. */
struct module *modules_add_image(struct module_cache *cache, const char *path, int fd);

/* Whether the module, loaded with that bias, is still the build that the process has there. */
bool module_is_loaded_at(const struct module *module, pid_t tid, uint64_t bias);

/* A new module to stand for one process's JIT code. */
struct module *modules_add_jit(struct module_cache *cache);

/* Sets is_burden in the modules whose files have been deleted. */
void modules_find_deleted(struct module_cache *cache);

/* Frees the unmarked modules that are a burden or cannot come back, and unmarked copies if there
 * are many. `retire` sees each first. It clears the marks. */
void modules_sweep(struct module_cache *cache, void (*retire)(void *context, struct module *module),
                   void *context);

void module_cache_deinit(struct module_cache *cache);
