/* A profile that follows a results file while it is being written. */
#pragma once

#include "profile/view.h"

/* Zero it, and set `filter`. */
struct live {
    struct filter filter;
    struct profile profile;
    struct view view;
    bool is_open, has_view;
};

/* Starts afresh on the file that `fd` has open, which is not kept. */
void live_open(struct live *live, int fd);

/* Reads what is new, and makes the view again. False while there is nothing to show. */
bool live_update(struct live *live, bool reads);

/* Writes all so far as a complete file. Gives 0 or an errno. */
int live_save(struct live *live, int fd);

void live_deinit(struct live *live);
