/* Options on the command line. A long one takes one dash or two, and is never abbreviated. */
#pragma once

#include "base/text.h"
#include "project/options.h"

/* Reads flags from *arguments up to the first word that is none, or past "--", and leaves
 * *arguments there. `ended` tells whether it met "--". */
MUST_USE struct error *flags_parse(struct options *options, unsigned scope, char *const **arguments,
                                   bool *ended);

/* Whether the next word is not its value. */
bool flag_is_switch(const struct option_spec *spec);

/* "--rate", or "--no-trace" for a flag that is on by default; and "-F". Either may be "". */
struct short_text flag_long_form(const struct option_spec *spec);
struct short_text flag_short_form(const struct option_spec *spec);

/* Each flag of a scope, under its heading. */
void flags_print_help(FILE *out, unsigned scope);
