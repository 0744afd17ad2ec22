/* The keys and values of an INI text, with the lines that they stand on. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct entry {
    char *section, *key, *value; /* without the spaces around them */
    int line;
};

typedef VEC(struct entry) entry_list;

/* The error starts with `path` and the line. */
MUST_USE struct error *entries_parse(entry_list *entries, const char *path, const char *text,
                                     size_t size);
void entries_deinit(entry_list *entries);

/* Whether one pair of quotes encloses all of a value. */
bool value_is_quoted(const char *value);

/* A copy without that pair. */
char *value_unquoted(const char *value);
