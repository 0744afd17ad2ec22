/* What the commands that read a results file have in common. */
#pragma once

#include "cli/cli.h"
#include "export/export.h"

struct reading_command {
    const char *name, *usage;
    unsigned scope;
    /* Settles the defaults that depend on other options. */
    void (*settle)(struct options *options);
    struct error *(*write)(FILE *out, const struct view *view, const struct options *options);
};

/* Parses the arguments, loads the file with its saved filters under the given ones, and writes to
 * stdout or to -o. */
int reading_run(const struct reading_command *command, char *const *arguments);

/* Writes a trace, and says so if it had to be coarsened. */
void write_trace(FILE *out, const struct view *view, enum trace_dialect dialect, bool silent);
