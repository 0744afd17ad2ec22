/* Chooses and opens the samplers that work here, and says what the user should know of them. */
#pragma once

#include "base/error.h"
#include "samplers/counters.h"
#include "samplers/sampler.h"
#include "target/children.h"
#include "target/proc_host.h"

enum engine_kind {
    ENGINE_AUTO,
    ENGINE_PERF,
    ENGINE_PTRACE,
    ENGINE_BPF,
};

struct lineup_request {
    enum engine_kind kind;
    unsigned rate_hz;
    const struct counter *counter; /* borrowed; or NULL for the clock */
    bool launched;                 /* the tasks are sprof's children, and have yet to exec */
    bool may_start_tasks;          /* so the launch is worth putting off until BPF has loaded */
    struct proc_host *host;
    struct children *children;
};

/* Start with both zeroed, and call lineup_close either way. The caveats say what limits the
 * samples. */
MUST_USE struct error *lineup_open(struct lineup *lineup, string_list *caveats,
                                   const struct lineup_request *request);
void lineup_close(struct lineup *lineup);
