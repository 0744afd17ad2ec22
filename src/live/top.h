/* The screen of `sprof top`. */
#pragma once

#include "live/live.h"

struct top_host {
    /* Writes what there is so far, and gives a line that says how it went, to be freed. */
    char *(*save)(void *context, struct live *live);
    /* Why sampling is paused, or NULL. */
    const char *(*paused_for)(void *context);
    bool (*recorder_is_gone)(void *context);
    void *context;
};

/* Fails unless there is a terminal that it can use, and touches nothing. */
MUST_USE struct error *top_check_terminal(void);

/* Returns when the user quits. */
void top_run(struct live *live, const struct top_host *host);
