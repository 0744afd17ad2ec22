/* Names and creates a recording's files. They are made anew in a folder that is held open, so no
 * link that someone plants can send them elsewhere. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct output {
    int folder_fd, spr_fd;
    char *spr_path, *trace_path; /* trace_path is NULL if no trace is wanted */
    char *draft_name;            /* what the .spr is called until output_commit */
    bool replaces;               /* the user chose the name */
};

#define NO_OUTPUT ((struct output){.folder_fd = -1, .spr_fd = -1})

struct output_request {
    const char *path;    /* from -o, or NULL */
    const char *name;    /* of the program */
    const char *program; /* its path, if the files may go beside it; or NULL */
    bool trace;
};

/* Checks that the files can be written. An older file of the same name is not touched yet. Call
 * output_deinit either way. */
MUST_USE struct error *output_init(struct output *output, const struct output_request *request);

/* The same for NAME-NUMBER, where `series` has NAME. If that was not the user's choice, numbers
 * that are taken are passed over. */
MUST_USE struct error *output_init_numbered(struct output *output, const struct output *series,
                                            unsigned *number);

/* The highest number that a file of the series has, or 0. */
unsigned output_last_number(const struct output *series);

/* Removes the results file. */
void output_withdraw(struct output *output);

/* Call once the program has started. */
MUST_USE struct error *output_commit(struct output *output);

/* Makes a file anew, in the folder of the results. */
MUST_USE struct error *output_create_beside(const struct output *output, const char *path,
                                            FILE **file);

void output_remove_trace(const struct output *output);

/* Removes an earlier results file of the same series, and its trace. */
void output_remove_sibling(const struct output *output, const char *name);

/* Removes the file unless it was committed. */
void output_deinit(struct output *output);
