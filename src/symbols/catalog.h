/* Writes each distinct function, site and source file to the results file once, and gives ids. */
#pragma once

#include "spr/builder.h"
#include "symbols/demangle.h"

/* Zero it and set the builder's writer. One catalog writes all of a file's functions and sites. */
struct catalog {
    struct spr_builder builder;
    struct map sources; /* the ids of the paths that have been read */
};

/* `file` is a string id. */
uint32_t catalog_function(struct catalog *catalog, uint32_t module,
                          const struct function_name *name, uint32_t file, unsigned line);

/* The string id of a source file's path. The first time, it also writes what the file is now. */
uint32_t catalog_source(struct catalog *catalog, const char *path, time_t built);
uint32_t catalog_site(struct catalog *catalog, struct spr_site site);
void catalog_deinit(struct catalog *catalog);
