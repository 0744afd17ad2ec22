/* Which program each row of code is of. */
#pragma once

#include "profile/rows.h"

/* For rows BY_FUNCTION or BY_LINE, if several programs have a part of `measure`. Each row that has
 * time of its own gets the program with most of it as `process`, and the number of programs that
 * have some as `processes`. */
void rows_name_programs(const struct view *view, enum grouping grouping,
                        const struct measure *measure, row_list *rows);
