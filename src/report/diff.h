/* `sprof diff`, as text, JSON and CSV. `limit` is the most rows, or 0 for all. */
#pragma once

#include <cjson/cJSON.h>

#include "profile/diff.h"
#include "report/table.h"

void diff_print_text(const struct style *style, const struct comparison *comparison, size_t limit);

/* Only the lines that say what changed in all. */
void diff_print_verdicts(const struct style *style, const struct comparison *comparison);

/* `diff` is of the measure, with each wait in its innermost function. */
void diff_print_json(FILE *out, const struct diff *diff, const struct comparison *comparison,
                     size_t limit);
void diff_print_csv(FILE *out, const struct diff *diff, size_t limit);

/* The key of each value ends with `suffix`. */
cJSON *change_object(const struct change *change, const char *suffix);

/* "+120 ms (+35%)", to be freed. */
char *change_text(const struct value_unit *unit, const struct change *change);

/* "solve", or "solve (solver.c:12)"; to be freed. */
char *change_label(const struct change *change);

/* "slower", "fewer" and the like; or "" unless it is flagged. */
const char *change_verdict(const struct value_unit *unit, const struct change *change);
