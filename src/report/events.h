/* The tables of events, with the same columns as text, JSON and CSV. */
#pragma once

#include <cjson/cJSON.h>

#include "profile/event_tables.h"
#include "report/table.h"

/* The table's key in JSON. */
const char *event_table_key(enum event_table table);

/* Its key, its title, and its columns with their keys, headings and types. */
cJSON *event_table_object(enum event_table table);

/* `row` may be NULL, for an object that has the keys alone. */
cJSON *event_row_object(const struct view *view, enum event_table table,
                        const struct event_row *row);

/* False if the table has no column that `word` names. It adds its columns' names to `words`. */
bool event_table_sort(const struct view *view, enum event_table table, event_row_list *rows,
                      const char *word, string_list *words);

/* `limit` is the most rows, or 0 for all. Gives the number left out. */
size_t event_table_print(const struct style *style, const struct view *view, enum event_table table,
                         const event_row_list *rows, size_t limit);
