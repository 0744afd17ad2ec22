/* Finds the valid word that a mistyped one is closest to. */
#pragma once

#include <stddef.h>

/* Set `typed`, zero the rest, and offer each valid word. */
struct nearest {
    const char *typed;
    const char *word; /* NULL until one has been offered */
    size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *word);
