/* Gets sprof's library into a launched program, for tracing and automatic events. */
#pragma once

#include "project/options.h"
#include "record/journal.h"
#include "record/losses.h"

struct preload {
    string_list variables; /* NAME=VALUE, to add to the program's environment */
    char *refusal;         /* why the program gets a sampled profile only, or NULL */
    bool counts_calls;
    int folder_fd;
    struct losses losses;
    char *socket_path; /* where the library looks for sprof from another network namespace */
};

bool preload_is_wanted(const struct options *options);

/* Fails if the library is missing. Call preload_deinit either way. */
MUST_USE struct error *preload_init(struct preload *preload, const struct options *options,
                                    const char *program);
void preload_deinit(struct preload *preload);

/* For each sample. Writes a note if the process runs a program that the library did not reach. */
void preload_check(const struct preload *preload, struct process *process,
                   const struct journal *journal);
