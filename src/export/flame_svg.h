/* Draws a flame graph as one SVG file. Sites show such a file as an image, with no script and no
 * tooltips, so the picture itself says all that is needed to read it. */
#pragma once

#include "export/flame_tree.h"

enum tint {
    TINT_PLAIN,
    TINT_HOT,
    TINT_COLD,
    TINT_RUNNABLE,
    TINT_RUNTIME,
    TINT_KERNEL,
    TINT_GROWN,
    TINT_CALLEES_GROWN,
    TINT_SHRUNK,
    TINT_CALLEES_SHRUNK,
    TINT_COUNT
};

/* Its strings may hold any bytes, and the drawing frees them. */
struct flame_label {
    char *name;
    char *figure; /* follows the name, if there is room; or NULL */
    char *detail; /* follows it in the tooltip */
    enum tint tint;
};

struct flame_sheet {
    const char *title;
    string_list lines;              /* below the title */
    const char *widths;             /* a sentence on what a frame's width stands for */
    const char *legend[TINT_COUNT]; /* only tints that are drawn are listed */
    struct flame_label (*label)(const void *context, const struct flame_frame *frame);
    const void *context;
};

/* The tree must have its totals. If it is too deep to read, its recursion is folded. */
void flame_svg_print(FILE *out, const struct flame_sheet *sheet, struct flame_tree *tree);
