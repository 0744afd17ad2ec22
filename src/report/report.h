/* `sprof report`: tables and trees as text, JSON or CSV. */
#pragma once

#include "profile/calls.h"
#include "report/table.h"

enum report_format {
    REPORT_TEXT,
    REPORT_JSON,
    REPORT_CSV,
    REPORT_HTML, /* these two are of a diff only */
    REPORT_SVG,
};

enum {
    BY_RANK = GROUPING_COUNT, /* stands for TABLE_RANKS and TABLE_IMBALANCE */
};

/* It shows the first that is set of `callers` and `callees`, `tree`, `table`, and `grouping`. */
struct report_request {
    int format;   /* enum report_format */
    int grouping; /* enum grouping, or BY_RANK */
    int tree;     /* enum tree_direction, or NOT_CHOSEN */
    int table;    /* enum event_table, or NOT_CHOSEN */
    char *callers, *callees;
    const char *sort;   /* the name of a column; or NULL */
    const char *path;   /* of the file, if text is to open with the answers; or NULL */
    uint64_t limit;     /* rows in each table; 0 for all */
    double min_percent; /* the smallest branch of a tree */
};

MUST_USE struct error *report_print(const struct style *style, const struct view *view,
                                    const struct report_request *request);
