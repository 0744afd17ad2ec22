/* Says in plain sentences where most of the time went. Each is a measured fact, and comes with the
 * command that shows more. None guesses at a cure. */
#pragma once

#include "report/table.h"

/* At most three, the greatest first. `path` is that of the results file. */
void answers_print(const struct style *style, const struct view *view, const char *path);
