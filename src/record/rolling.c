/* --every: ends one results file and starts the next, with no time between them. */
#include "record/state.h"

#define DELIVERY_POLL_NS (20 * MILLISECOND)

static void roll(struct recorder *recorder)
{
    struct output next;
    unsigned number = recorder->file_number + 1;
    struct error *error = output_init_numbered(&next, &recorder->series, &number);
    if (error || (error = output_commit(&next))) {
        /* The present file goes on, so nothing is lost. */
        results_fail(recorder, &next, error, -1);
        return;
    }
    engine_release_threads(recorder->engine);
    uint64_t now_ns = clock_now_ns();
    results_stop(recorder, now_ns, true);
    if (recorder->observer.step_back)
        recorder->observer.step_back(recorder->observer.context);
    results_close(recorder, true, now_ns, -1);
    recorder->output = next;
    recorder->file_number = number;
    results_open(recorder, true, now_ns);
    schedule_start_file(recorder, now_ns);
}

uint64_t rolling_tick(struct recorder *recorder, uint64_t now_ns)
{
    uint64_t due_ns = recorder->roll_due_ns;
    if (now_ns < due_ns)
        return due_ns;
    /* Where names or a trace take long, the files get longer, and not the queue. */
    if (results_are_on_their_way(recorder))
        return now_ns + DELIVERY_POLL_NS;
    roll(recorder);
    uint64_t every_ns = recorder->options->every_ns;
    recorder->roll_due_ns += ((clock_now_ns() - due_ns) / every_ns + 1) * every_ns;
    return now_ns;
}
