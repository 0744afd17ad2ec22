/* The columns of each table of events, for the parts of src/report that write them. */
#pragma once

#include "profile/event_tables.h"

enum {
    MOST_COLUMNS = 24
};

enum column_type {
    COUNT = 1,
    TIME,
    MOMENT, /* since the start of the recording, in a form that --from takes */
    SIZE,
    REAL,
    FLAG,
    HEX,
    TEXT,
    BELOW,  /* text has it on a line of its own */
    NESTED, /* the name, which text indents by the depth */
    PATH,   /* text leaves its folder out */
    STACK,  /* text has as much as tells the rows apart; it comes last there */
    LINES,  /* a stack, with the line of each frame */
};

struct column {
    enum column_type type;
    size_t offset;
    const char *key;
    const char *heading; /* NULL if text leaves it out */
    bool is_late;        /* in CSV it follows those that are not, whose places scripts rely on */
};

struct event_table_spec {
    const char *key, *title;
    struct column columns[MOST_COLUMNS]; /* up to one that has no type */
};

extern const struct event_table_spec event_table_specs[EVENT_TABLE_COUNT];

const void *event_cell(const struct event_row *row, const struct column *column);
char *event_cell_text(const struct view *view, const struct event_row *row,
                      const struct column *column, bool for_people);
