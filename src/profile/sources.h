/* Finds the source files that a profile names, on the machine that reads it. */
#pragma once

#include "profile/profile.h"

struct source {
    char *path;          /* where it was found, or NULL */
    char *text;          /* valid UTF-8, with LF alone and no byte-order mark */
    const char *warning; /* why its lines may not be the profile's, or NULL */
};

/* `file` is a string id. `search` is the value of --source-path, or NULL. */
struct source source_find(const struct profile *profile, uint32_t file, const char *search);
void source_deinit(struct source *source);
