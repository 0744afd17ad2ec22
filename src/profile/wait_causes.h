/* What each wait of a profile is for. It goes by the stacks as recorded, whatever a filter hides.
 */
#pragma once

#include "profile/profile.h"

enum {
    LOCK_REACH = 6 /* calls, outside the runtime, that may lie between a lock and its sleep */
};

enum wait_cause {
    WAIT_OTHER, /* a disk, a pipe, a sleep... */
    WAIT_LOCK,
    WAIT_IDLE, /* input or work */
    WAIT_JOIN, /* the end of a thread or child */
};

struct wait_causes {
    const struct profile *profile;
    struct stack_evidence *stacks;
    bool *only_sleeps; /* by thread */
};

/* The profile is borrowed. */
void wait_causes_init(struct wait_causes *causes, const struct profile *profile);
void wait_causes_deinit(struct wait_causes *causes);

/* For a sample of waiting time. */
enum wait_cause wait_cause_of(const struct wait_causes *causes,
                              const struct profile_sample *sample);
