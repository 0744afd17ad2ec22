/* Options on the command line. A long one takes one dash or two, and is never abbreviated. */
#pragma once

#include "project/options.h"

/* Reads flags from *arguments up to the first word that is none, or past "--", and leaves
 * *arguments there. `ended` tells whether it met "--". */
MUST_USE struct error *flags_parse(struct options *options, unsigned scope, char *const **arguments,
                                   bool *ended);

/* Whether the next word is not its value. */
bool flag_is_switch(const struct option_spec *spec);

/* "no-" for a flag that is on by default, and otherwise "". */
const char *flag_prefix(const struct option_spec *spec);

/* One line for each flag of a scope. */
void flags_print_help(FILE *out, unsigned scope);
