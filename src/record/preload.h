/* Gets sprof's library into a launched program, for tracing and automatic events. */
#pragma once

#include "project/options.h"

struct preload {
    string_list variables; /* NAME=VALUE, to add to the program's environment */
    char *refusal;         /* why the program gets a sampled profile only, or NULL */
    int library_fd;
};

bool preload_is_wanted(const struct options *options);

/* Fails if the library is missing. Call preload_deinit either way. */
MUST_USE struct error *preload_init(struct preload *preload, const struct options *options,
                                    const char *program);
void preload_deinit(struct preload *preload);
