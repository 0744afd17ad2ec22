/* What the commands that read a results file have in common. */
#pragma once

#include "cli/cli.h"
#include "export/export.h"
#include "project/values.h"

struct reading {
    const char *path, *operand;
    const struct options *flags; /* as they were typed */
    struct options options;      /* those, over the filters that the file has saved */
    struct profile profile, second_profile;
    struct view view, second_view;
};

struct reading_command {
    const char *name, *usage;
    unsigned scope;
    const char *operand; /* what it takes after the file, as the usage names it; or NULL */
    /* Settles the defaults that depend on other options. It may be NULL, like `finish`. */
    struct error *(*settle)(struct reading *reading);
    struct error *(*write)(FILE *out, const struct reading *reading);
    struct error *(*finish)(const struct reading *reading);
    bool compares; /* the operand is a second file; and neither's saved filters apply */
};

/* Parses the arguments, loads the file with its saved filters under the given ones, and writes to
 * stdout or to -o. */
int reading_run(const struct reading_command *command, char *const *arguments);

/* Options may stand among the operands. */
MUST_USE struct error *parse_operands(char *const *arguments, unsigned scope, struct options *flags,
                                      string_list *operands);

/* Says so if the file is not whole. `sums` is as for profile_init. */
MUST_USE struct error *load_profile(const char *path, enum summing sums, struct profile *profile);

/* `verb` is what was to be done with the two files. */
MUST_USE struct error *check_same_unit(const char *verb, const char *path,
                                       const struct value_unit *unit, const char *other_path,
                                       const struct value_unit *other_unit);

/* The most rows in a table, or 0 for all. */
uint64_t row_limit(const struct options *options, bool is_text);

bool is_same_file(const char *a, const char *b);

/* Creates or empties a file, but not through another user's link. */
MUST_USE struct error *open_output(const char *path, FILE **out);

bool is_svg_name(const char *path);

/* NAME.html for NAME.spr, to be freed. */
char *page_path_for(const char *path);

/* Writes a trace, and says so if it had to be coarsened. */
void write_trace(FILE *out, const struct view *view, enum trace_dialect dialect, bool silent);

/* export.c: the one that --format gives, or else that which the name in -o implies. */
enum export_format export_format_of(const struct options *options);
