/* Source text beside the time spent in it. */
#pragma once

#include "report/table.h"

/* Marks, in an array by node, those of the functions that `target` names, as for --focus; or else
 * those of the files whose paths end with it. Fails if there are none. */
MUST_USE struct error *annotate_choose(const struct view *view, const char *target, bool *chosen);

/* `source_path` may be NULL. False if the chosen nodes have no time on any line. */
bool annotate_print(const struct style *style, const struct view *view, const bool *chosen,
                    const char *source_path);

/* The margin of a line: its own share of the time, and that with its callees. */
void annotate_print_margin(const struct style *style, const struct view *view, struct values self,
                           struct values total);

/* The end of a line: how much of its own time is the kernel's, if any is. */
void annotate_print_kernel_part(const struct style *style, const struct view *view,
                                struct values self);

/* Of the margin's first column. */
const char *annotate_value_heading(const struct view *view);
