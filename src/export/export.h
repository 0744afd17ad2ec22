/* Other tools' formats. The caller checks `out` for write errors. */
#pragma once

#include "profile/diff.h"

enum export_format {
    EXPORT_TRACE,
    EXPORT_FOLDED,
    EXPORT_PPROF,
    EXPORT_CALLGRIND,
    EXPORT_GECKO,
    EXPORT_HTML,
    EXPORT_SVG,
};

/* Lines of "process;outermost;...;innermost WEIGHT", in sampling periods or a counter's events. */
void export_folded(FILE *out, const struct view *view);

void export_pprof(FILE *out, const struct view *view);
void export_callgrind(FILE *out, const struct view *view);
void export_gecko(FILE *out, const struct view *view);

/* Standalone SVG files. */
void export_flame_graph(FILE *out, const struct view *view);
void export_flame_graph_of_diff(FILE *out, const struct diff *diff);

enum {
    TRACE_MAX_BYTES = 100 * 1000 * 1000
};

enum trace_dialect {
    DIALECT_COMMON,
    DIALECT_CATAPULT,
};

/* Chrome's trace JSON. Gives NULL; or, to be freed, what was left out to stay near `max_bytes`. */
char *export_trace(FILE *out, const struct view *view, enum trace_dialect dialect,
                   size_t max_bytes);
