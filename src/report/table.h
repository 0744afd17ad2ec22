/* Prints rows as a table for people. Every name in it is made printable. */
#pragma once

#include "profile/rows.h"

struct style {
    FILE *out;
    unsigned width; /* names are shortened to fit it; 0 for no limit */
    bool color, unicode;
};

enum row_kind {
    /* The groupings come first, with the same numbers. */
    ROWS_TREE = GROUPING_COUNT,
    ROWS_NEIGHBOURS,
};

struct table {
    const char *title;
    int kind; /* enum grouping or enum row_kind */
    const struct measure *measure;
    const struct value_unit *unit;
    uint64_t whole;    /* what 100 % is */
    size_t limit;      /* the most rows to print; 0 for all */
    bool shows_kernel; /* a column says how much of each row's time is the kernel's */
    bool brief; /* for a summary: rows with no self time are left out, files have no folder, and a
                   counter's name is added to the title */
};

/* Gives the number of rows that the limit left out. */
size_t table_print(const struct style *style, const struct table *table, const row_list *rows);

/* The kernel's share of the time, as "93%"; or "" if it has none to speak of. */
struct short_text kernel_cell(struct values values, const struct measure *measure);

/* Says so, unless `count` is 0. */
void print_left_out(const struct style *style, size_t count);

enum emphasis {
    PLAIN,
    BOLD,
    DIM,
    ALERT,
    HOT,
    COLD,
};

void style_print(const struct style *style, enum emphasis emphasis, const char *format, ...)
    PRINTF_LIKE(3, 4);

size_t character_count(const char *text);

/* Takes `raw`, and gives a printable copy of at most `room` characters; 0 is no limit. */
char *text_fitted(char *raw, size_t room);
