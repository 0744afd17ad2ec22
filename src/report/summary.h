/* One screen that answers "where did the time go?". */
#pragma once

#include "report/table.h"

void summary_print(const struct style *style, const struct view *view, const char *path);
