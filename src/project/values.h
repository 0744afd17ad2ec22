/* Reads values as people type them. Each error names the value and a valid form. */
#pragma once

#include "project/options.h"

MUST_USE struct error *value_flag(const char *text, bool *flag);
MUST_USE struct error *value_choice(const char *text, const char *choices, int *index);
MUST_USE struct error *value_choices(const char *text, const char *words, unsigned *bits);

/* 2k is 2000; M and G work too. */
MUST_USE struct error *value_number(const char *text, uint64_t least, uint64_t most,
                                    uint64_t *number);

/* As in coreutils, 1k and 1KiB are 1024 bytes, and 1kB is 1000. */
MUST_USE struct error *value_size(const char *text, uint64_t *bytes);

MUST_USE struct error *value_percent(const char *text, double most, double *percent);
MUST_USE struct error *value_duration(const char *text, uint64_t least_ns, uint64_t *duration_ns);

enum quoting {
    QUOTING_SHELL,   /* single quotes, double quotes and backslashes; nothing is expanded */
    QUOTING_WINDOWS, /* double quotes only */
};

/* Splits a command line, and appends its words. */
MUST_USE struct error *value_words(const char *text, enum quoting quoting, string_list *words);

/* The words as one line that QUOTING_SHELL splits again; to be freed. */
char *words_joined(char *const *words, size_t count);
