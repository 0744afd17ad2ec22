/* Finds the valid word that a mistyped one is closest to. */
#pragma once

#include <stddef.h>

/* Set `typed`, zero the rest, and offer each valid word. */
struct nearest {
    const char *typed;
    const char *word; /* NULL unless `typed` is the start of one, or a slip of the hand from it */
    size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *word);

/* "; did you mean WORD?", or "" if no word was near. To be freed. */
char *nearest_question(const struct nearest *nearest);
