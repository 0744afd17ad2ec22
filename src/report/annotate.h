/* `sprof annotate`: source, and machine code, beside the time spent in them. */
#pragma once

#include "report/table.h"

struct annotate_request {
    const char *target;      /* a function, as for --focus; or the end of a file's path */
    const char *source_path; /* or NULL */
    bool with_code;
};

/* Fails if the target names nothing that has samples. */
MUST_USE struct error *annotate_print(const struct style *style, const struct view *view,
                                      const struct annotate_request *request);

/* The margin of a line: its own share of the time, and that with its callees. */
void annotate_print_margin(const struct style *style, const struct view *view, struct values self,
                           struct values total);

/* disassembly.c: the functions that hold the samples of the chosen nodes. */
MUST_USE struct error *disassembly_print(const struct style *style, const struct view *view,
                                         const bool *chosen_nodes);
