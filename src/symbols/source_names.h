/* Gives sites to frames that come with their names, as an interpreter's do. */
#pragma once

#include "symbols/catalog.h"

struct source_frame {
    char *name, *file; /* the file may be "" */
    unsigned first_line, line;
    /* May be NULL. It makes a fuller name from the file's text. */
    char *(*qualify)(const char *source, const char *name, unsigned first_line);
};

/* For one results file. A zeroed one is empty. */
struct source_names {
    struct map functions;
};

uint32_t source_names_site(struct source_names *names, struct catalog *catalog, uint32_t module,
                           const struct source_frame *frame);
void source_names_deinit(struct source_names *names);
