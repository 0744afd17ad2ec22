/* Writes a results file again, with its native frames named from the debug files that can be found
 * now. No frame gets a poorer name than it had. */
#pragma once

#include "profile/profile.h"
#include "spr/writer.h"
#include "symbols/debug_file.h"

/* What became of one build of a module. It owns the strings that are not const. */
struct module_outcome {
    const char *path, *build_id; /* the profile's */
    bool is_renamed;             /* some names were made anew */
    bool has_gained;             /* some of those are better than they were */
    bool has_lines;
    char *source;  /* the file that the names came from, or NULL */
    char *refused; /* a file of another build, or NULL */
    char *note;    /* on what its debug information lacks, or NULL */
};

typedef VEC(struct module_outcome) outcome_list;

void outcome_list_deinit(outcome_list *outcomes);

/* Fails if a new file would lose something that this one has. */
MUST_USE struct error *symbolize_check(const struct profile *profile);

/* `search` has no path and no process. Nothing must have been written yet. */
MUST_USE struct error *symbolize(const struct profile *profile, struct debug_search search,
                                 struct spr_writer *writer, outcome_list *outcomes);
