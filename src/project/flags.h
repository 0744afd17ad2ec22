/* Options on the command line. A long one takes one dash or two, and is never abbreviated. */
#pragma once

#include "project/options.h"

/* Reads flags from *arguments up to the first word that is none, or past "--", and leaves
 * *arguments there. `ended` tells whether it met "--". */
MUST_USE struct error *flags_parse(struct options *options, unsigned scope, char *const **arguments,
                                   bool *ended);

/* One line for each flag of a scope. */
void flags_print_help(FILE *out, unsigned scope);
