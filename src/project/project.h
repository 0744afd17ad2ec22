/* Project files: saved options, in INI form. sprof-spp(5) describes them. */
#pragma once

#include "project/options.h"

enum {
    PROJECT_MAX_BYTES = 1 << 20
};

bool project_is_named(const char *path);

/* Reads a project into `options`, with its relative paths made absolute. `warning` is set, to be
 * freed, if a value may not mean what its author meant. */
MUST_USE struct error *project_load(struct options *options, const char *path, char **warning);

/* The same for a text. `path` places relative paths and goes into messages. */
MUST_USE struct error *project_parse(struct options *options, const char *path, const char *text,
                                     size_t size, char **warning);

/* Writes the options that were given, so that loading them does the same from any folder. */
MUST_USE struct error *project_save(const struct options *options, const char *path);
