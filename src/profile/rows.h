/* Sums a view into rows. Their strings belong to the profile. */
#pragma once

#include "profile/view.h"

struct row {
    const char *name; /* of the function, file, module, thread, process or program */
    const char *module, *file, *process, *command, *syscall;
    const char
        *gist; /* of a process: what tells its command from those of its namesakes; or NULL */
    bool skips_callers; /* in a path: some are left out just above it */
    uint64_t line, column, pid, tid, depth;
    uint64_t rank;      /* of its process, plus one; or 0 */
    uint64_t processes; /* of a program: those that have time */
    uint32_t file_id;   /* of a line */
    uint64_t calls;     /* of a function, in tracing mode */
    struct values self;
    struct values total; /* with callees; recursion counts once */
    bool shared;         /* a line that is part of other functions too, as in a template or macro */

    /* Of a wait. */
    const char *caller; /* the one that tells it from the others; or "" */
    uint32_t node, caller_node;
    enum wait_cause cause;
    bool idle; /* the cause is WAIT_IDLE */
    bool is_called_directly;
};

typedef VEC(struct row) row_list;

enum grouping {
    BY_FUNCTION,
    BY_LINE,
    BY_FILE,
    BY_MODULE,
    BY_THREAD,
    BY_PROCESS,
    BY_WAIT,    /* as rows_of_waits has them, and in its order */
    BY_PROGRAM, /* the processes of one name */
    GROUPING_COUNT
};

/* Greatest first, by their own part of `measure`. Code with no line, or no file, has no such row.
 */
row_list rows_grouped(const struct view *view, enum grouping grouping,
                      const struct measure *measure);

/* BY_LINE, in no order, for the nodes that `chosen` marks and at a level of its own. */
row_list rows_of_lines(const struct view *view, const bool *chosen, enum detail_level level);

/* Takes `rows`, and gives them back in the order of rows_grouped. */
row_list rows_sorted(row_list rows, const struct measure *measure);

/* Rows with no time, for a function and for a node's line. */
struct row row_for_function(const struct function *function);
struct row row_for_line(const struct view *view, const struct node *node);
