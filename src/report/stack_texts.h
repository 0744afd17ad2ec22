/* Short texts for the stacks of a table's rows, with as many frames as tell them apart. */
#pragma once

#include "profile/view.h"

#define FRAME_SEPARATOR " < "
#define INNER_FRAME_SEPARATOR                                                                      \
    " via " /* before a frame of the runtime that the first one called                             \
             */

/* For each of the view's `nodes`, a text such as "a.c:7 in grow < add < ... < load (b.c:9)". It
 * starts at the program's own code. Different nodes get different texts, unless their frames differ
 * only in their modules or folders. */
string_list stack_texts(const struct view *view, const uint32_t *nodes, size_t count);

/* Every frame from a node outward, each with its line; to be freed. */
char *stack_text_with_lines(const struct view *view, uint32_t node);
