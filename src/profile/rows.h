/* Sums a view into rows. Their strings belong to the profile. */
#pragma once

#include "profile/view.h"

struct row {
    const char *name; /* of the function, file, module, thread, process or program */
    const char *module, *file, *process, *command, *syscall;
    uint64_t line, column, pid, tid, depth;
    uint64_t rank;      /* of its process, plus one; or 0 */
    uint64_t processes; /* of a program: those that have time */
    uint32_t file_id;   /* of a line */
    uint64_t calls;     /* of a function, in tracing mode */
    struct values self;
    struct values total; /* with callees; recursion counts once */
    bool shared;         /* a line that is part of other functions too, as in a template or macro */
    bool idle;           /* a wait for input or work */
};

typedef VEC(struct row) row_list;

enum grouping {
    BY_FUNCTION,
    BY_LINE,
    BY_FILE,
    BY_MODULE,
    BY_THREAD,
    BY_PROCESS,
    BY_WAIT,    /* by system call, and the nearest caller outside the runtime */
    BY_PROGRAM, /* the processes of one name */
    GROUPING_COUNT
};

/* Greatest first, by their own part of `measure`. Code with no line, or no file, has no such row.
 */
row_list rows_grouped(const struct view *view, enum grouping grouping,
                      const struct measure *measure);

/* BY_LINE, in no order, for the nodes that `chosen` marks and at a level of its own. */
row_list rows_of_lines(const struct view *view, const bool *chosen, enum detail_level level);

/* BY_WAIT, for the threads that `counted` marks, by their ids; or for all if it is NULL. */
row_list rows_of_waits(const struct view *view, const bool *counted);

/* A row for a node's function, with no time. */
struct row row_for_function(const struct function *function);
