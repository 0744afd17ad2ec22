/* The descriptions of interpreted code that samples have brought, by key. A program may make new
 * code for ever, so those that have long been out of use are forgotten. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "interpreters/copy.h"

struct code_description {
    char *name, *file; /* in UTF-8 */
    VEC(uint8_t) lines;
    unsigned first_line;
    bool is_whole;
    struct map places; /* for its user: a number for each position */
};

/* A zeroed one is empty. */
struct codes {
    struct map young, old;
    size_t young_bytes;
};

void codes_deinit(struct codes *codes);

/* Pieces of one code may come twice, and in between each other. */
void codes_add_piece(struct codes *codes, const struct code_piece *piece, const uint8_t *bytes);

/* NULL unless all of it has come. It lasts until the next piece is added. */
struct code_description *codes_find(struct codes *codes, uint64_t key);
