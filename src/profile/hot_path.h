/* The one path of calls that has the most running time. */
#pragma once

#include "profile/rows.h"

/* From main or a thread's own function down, for as long as one callee stands out. Of a longer path
 * than `most`, the rows are kept at which the time changes most. */
row_list rows_of_hot_path(const struct view *view, size_t most);
