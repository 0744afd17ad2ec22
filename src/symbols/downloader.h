/* The process that talks to debuginfod servers. libdebuginfod and libcurl can block for minutes
 * where no callback ends it, as in a look-up of a name; sprof can walk away from a process. */
#pragma once

#include <limits.h>
#include <stdint.h>

/* sprof sends a build ID in hexadecimal, and gets these until one is not DOWNLOAD_GOES_ON. */
struct download_report {
    enum download_state {
        DOWNLOAD_GOES_ON,
        DOWNLOAD_DONE,
        DOWNLOAD_FAILED,
        DOWNLOAD_NO_LIBRARY,
    } state;
    int errnum;                       /* if it failed: ENOENT if no server has the file */
    uint64_t done_bytes, total_bytes; /* the total is 0 unless it is known */
    char path[PATH_MAX];              /* if it is done */
};

/* For helper_start. It ends once the channel is shut. */
void downloader_run(const void *unused, int channel);

/* Where libdebuginfod keeps the debug file with that build ID, to be freed. */
char *downloader_cache_path(const char *build_id);
