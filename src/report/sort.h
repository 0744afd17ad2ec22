/* --sort: orders the rows of any table by one of the cells that JSON gives them. */
#pragma once

#include <cjson/cJSON.h>

#include "base/vec.h"

/* Makes the object of a row, as JSON has it. */
typedef cJSON *row_describer(const void *context, const void *row);

struct sortable {
    void *rows;
    size_t count, row_size;
    row_describer *describe;
    const void *context;
};

/* Amounts go greatest first; names, ids and moments go in rising order. Rows that tie keep their
 * order. Rows with a "depth" are a tree, in which each stays below its parent. */
void sort_rows(struct sortable table, const char *key);

/* Whether a user's word names a key or a heading. Spaces, dashes and underscores are alike, and a
 * key's "_ns" may be left out. */
bool sort_word_names(const char *word, const char *name);

/* Adds the usual word for a key or a heading, unless the list has it. */
void sort_add_word(string_list *words, const char *name);
