/* Runs a recording whose options are settled, and presents its files. */
#pragma once

#include "cli/cli.h"

/* Gives the exit status. `started`, unless NULL, hears first whether the recording has begun. */
int recording_run(const struct options *options, void (*started)(const struct error *error));

/* From flags, and then a program and its arguments, or a project. */
MUST_USE struct error *recording_gather_options(struct options *options, char *const *arguments);
