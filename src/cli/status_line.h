/* A line at the foot of the terminal that shows a recording's progress, and the key that pauses
 * an attach. The rest of the screen scrolls above it, so the program's output is not disturbed. */
#pragma once

#include <termios.h>

#include "record/recorder.h"

struct status_line {
    bool takes_keys;
    unsigned short rows; /* the terminal's, while the line is shown; else 0 */
    bool reads_keys;     /* then the terminal's own modes are: */
    struct termios modes;
    struct download_progress download; /* the last one that was told of */
};

/* Unless stderr is a terminal, the observer only tells of downloads. */
struct record_observer status_line_observer(struct status_line *line, bool takes_keys);
