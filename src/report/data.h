/* Rows as JSON and CSV, with the same fields in both. Times are in sampling periods, and a
 * counter's values in its events. */
#pragma once

#include "report/events.h"

struct section {
    const char *key; /* "functions", "callers"... */
    int kind;        /* as in struct table */
    const struct measure *measure;
    row_list rows;
};

typedef VEC(struct section) section_list;

/* As event_table_sort. */
bool section_sort(const struct view *view, struct section *section, const char *word,
                  string_list *words);

void data_print_json(FILE *out, const struct view *view, const section_list *sections,
                     const struct event_tables *events, bool with_slowest);

/* The sections must be of one kind. If there are several, a first column names each row's. */
void data_print_csv(FILE *out, const struct view *view, const section_list *sections);
void data_print_events_csv(FILE *out, const struct view *view, enum event_table table,
                           const event_row_list *rows);

/* These take `object`. The first prints it as an element of a JSON array; the second prints its
 * keys or its values, after a cell `first` unless that is NULL. */
void data_print_element(FILE *out, cJSON *object, bool is_first);
void data_print_csv_line(FILE *out, const char *first, cJSON *object, bool is_header);

/* A row of counts names their unit, since CSV has no other place for it. */
void data_add_counter_name(cJSON *row, const struct value_unit *unit);
