/* Refuses a recording's options where they do not go together. */
#pragma once

#include "project/options.h"

/* With `names_program`, the program is from the command line and not from a project. */
MUST_USE struct error *conflicts_check(const struct options *options, bool names_program);
