/* Who calls whom: a view's calls between functions, without their lines. */
#pragma once

#include "profile/rows.h"

/* A function reached by one path. Parents come before children; entry 0 is the root. */
struct call {
    uint32_t parent, function, depth;
    struct values self, total;
};

struct call_tree {
    VEC(struct call) calls;
    uint32_t *of_node; /* for each of the view's nodes, its call */
};

void call_tree_init(struct call_tree *tree, const struct view *view);
void call_tree_deinit(struct call_tree *tree);

/* The functions from the outermost to the call's own, as many as its depth; to be freed. */
uint32_t *call_tree_path(const struct call_tree *tree, uint32_t call);

enum tree_direction {
    TREE_TOP_DOWN,
    TREE_BOTTOM_UP,
};

/* A tree in reading order, each row with its depth. Branches under `least` are left out. In a
 * bottom-up tree, a row's total is the time of the top row's function that came by that path. */
row_list rows_of_tree(const struct view *view, enum tree_direction direction,
                      const struct measure *measure, uint64_t least);

enum relation {
    CALLERS,
    CALLEES,
};

/* The neighbours of the functions that `pattern` matches. A row's total is the time in calls
 * between the two, and its self is the part of that spent in the called function itself. Fails if
 * nothing matches. */
MUST_USE struct error *rows_of_neighbours(const struct view *view, const char *pattern,
                                          enum relation relation, const struct measure *measure,
                                          row_list *rows);
