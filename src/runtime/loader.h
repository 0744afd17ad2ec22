/* Asks the dynamic loader which module holds an address. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct loaded_module {
    const char *start, *end;
    const char *path;            /* the loader's own string; empty for the program */
    const uint8_t *eh_frame_hdr; /* or NULL */
};

/* With glibc 2.35 and later it takes no lock. Before that it takes the one that a C++ throw takes,
 * except in the child of a fork, where that lock may be held for good. */
bool loader_find_module(const void *address, struct loaded_module *module);

/* The same under the loader's own lock, where it also finds a module that is not yet relocated. */
bool loader_find_new_module(const void *address, struct loaded_module *module);

void loader_note_fork(void);
