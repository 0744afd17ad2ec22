/* Runs a recording whose options are settled, and presents its files. */
#pragma once

#include "cli/cli.h"

/* Either member may be NULL. */
struct recording_listener {
    void (*started)(const struct error *error); /* hears first whether the recording has begun */
    void (*paused)(const char *reason);         /* with NULL when sampling goes on again */
};

/* Gives the exit status. */
int recording_run(const struct options *options, struct recording_listener listener);

/* From flags, and then a program and its arguments, or a project. */
MUST_USE struct error *recording_gather_options(struct options *options, char *const *arguments);
