/* Names each of a set of paths by the few callers that tell it from the others. */
#pragma once

#include "profile/view.h"

/* Set `view`, and zero the rest. A path is given by its innermost node. */
struct path_names {
    const struct view *view;
    struct map starts;     /* a number for each way in which a path may start */
    VEC(uint32_t) ways_on; /* by those numbers: how many callers, or ends, come next */
};

void path_names_add(struct path_names *names, uint32_t node);

/* "take (queue.c:9) < work < ... < main", once all have been added; to be freed. */
char *path_names_text(const struct path_names *names, uint32_t node);
void path_names_deinit(struct path_names *names);
