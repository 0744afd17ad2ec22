/* One recording, from the launch or attach to a finished results file. */
#pragma once

#include "project/options.h"
#include "record/output.h"
#include "symbols/debuginfod.h"

struct record_status {
    uint64_t elapsed_ns, samples, lost;
    const char *paused_for; /* why nothing is being sampled, or NULL */
};

/* How the recording reaches the user. Each member may be NULL. */
struct record_observer {
    void (*show_status)(void *context, const struct record_status *status);
    void (*show_naming)(void *context, size_t addresses_left);
    /* For one that the user or the program is waiting for. Ctrl-C skips it. */
    void (*show_download)(void *context, const struct download_progress *progress);
    /* sprof is about to be suspended, or is done: the terminal must be put as it was. */
    void (*step_back)(void *context);
    /* A descriptor with keys to read, or -1. The space bar pauses and resumes. */
    int (*keys_fd)(void *context);
    void *context;
};

/* Gets each results file once it is complete; or, with an `error` that it then owns, once it has
 * failed. One of a series has a number, from 1. It gives false if the files are not all there. It
 * is called on another thread, for one file at a time. */
struct record_receiver {
    bool (*take)(void *context, const struct output *output, unsigned number, struct error *error);
    /* These are called on the loop's thread: for each file at its start, and for a pause, with
     * `paused_for` as the status has it. */
    void (*preview)(void *context, const struct output *output);
    void (*show_pause)(void *context, const char *paused_for);
    void *context;
};

struct recorder;

/* Checks everything, and then starts the program or attaches to it. `options` is borrowed. After
 * a failure nothing is running, `exit_status` is what sprof should exit with, and `recorder` is
 * still to be destroyed. */
MUST_USE struct error *recorder_start(const struct options *options,
                                      const struct record_observer *observer,
                                      const struct record_receiver *receiver,
                                      struct recorder **recorder, int *exit_status);

/* Why the program cannot be traced as asked, and is only sampled; or NULL. */
const char *recorder_refusal(const struct recorder *recorder);

/* Records until the program exits, the duration is over, or sprof is told to end; then completes
 * the results file. */
void recorder_run(struct recorder *recorder);

/* Waits for a launched program, and gives its status as a shell would; 0 after an attach. */
int recorder_wait(struct recorder *recorder);

void recorder_destroy(struct recorder *recorder);
