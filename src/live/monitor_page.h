/* The monitor's HTML. Each part is one line, in which all of the program's text is escaped. */
#pragma once

#include "live/live.h"
#include "live/progress.h"

/* What the recorder has told the monitor. Each string may be NULL. */
struct monitor_state {
    enum stage stage;
    char *paused_for;
    char *path;       /* of the file that the figures are from */
    char *saved_path; /* of the last that was completed */
    unsigned saved_count;
    char *failure; /* the last */
};

struct monitor_parts {
    const char *state, *figures;
    uint64_t refresh_seconds;
};

/* Each is to be freed. */
char *monitor_state_html(const struct monitor_state *state);
char *monitor_figures_html(const struct live *live);
char *monitor_page_html(const struct monitor_parts *parts);

extern const char monitor_script[];
