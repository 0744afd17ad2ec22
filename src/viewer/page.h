/* The viewer: one HTML file with its script, its styles and a profile inside. */
#pragma once

#include "profile/diff.h"

/* `source_path` may be NULL. */
void page_print(FILE *out, const struct view *view, bool with_source, const char *source_path);

/* A flame graph and a table of what has changed. */
void page_print_diff(FILE *out, const struct comparison *comparison);
