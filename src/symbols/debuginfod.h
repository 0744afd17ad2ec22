/* Fetches debug files from the servers in DEBUGINFOD_URLS, and gives up on those that stay silent.
 * Any thread may make these calls, and each takes NULL, which stands for no server. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct download_progress {
    char module[NAME_MAX + 1];        /* its file's name; "" if nothing is being fetched */
    uint64_t done_bytes, total_bytes; /* the total is 0 unless it is known */
};

/* NULL if no server is named. It starts a helper, so base/helper.h says when to call it. */
struct debuginfod *debuginfod_create(void);
void debuginfod_destroy(struct debuginfod *servers);

/* A descriptor of the debug file with that build ID, or -1. It waits for the download. */
int debuginfod_open(struct debuginfod *servers, const char *build_id, const char *module_path);

struct download_progress debuginfod_progress(struct debuginfod *servers);

/* From that time on, only what is in the cache is used. */
void debuginfod_skip_from(struct debuginfod *servers, uint64_t time_ns);

#define NOT_FETCHED_WORDS "debug information was not fetched: "

/* Why a file may be missing though a server has it, to be freed; or NULL. It starts with those
 * words. */
char *debuginfod_trouble(struct debuginfod *servers);
