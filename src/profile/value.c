#include "profile/value.h"

static const struct value_unit nanoseconds = {
    .name = "nanoseconds", .page_divisor = 1e6, .text = text_duration};

const struct kind_spec value_kinds[VALUE_KIND_COUNT] = {
    [VALUE_USER] = {.measure = {.kinds = KIND_BIT(VALUE_USER),
                                .unit = &nanoseconds,
                                .name = "user",
                                .key = "user",
                                .callgrind_event = "User_ns",
                                .needs_all_states = true},
                    .state = SPR_RUNNING,
                    .has_span = true},
    [VALUE_KERNEL] = {.measure = {.kinds = KIND_BIT(VALUE_KERNEL),
                                  .unit = &nanoseconds,
                                  .name = "kernel",
                                  .key = "kernel",
                                  .callgrind_event = "Kernel_ns",
                                  .needs_all_states = true},
                      .state = SPR_RUNNING,
                      .has_span = true},
    [VALUE_WAIT] = {.measure = {.kinds = KIND_BIT(VALUE_WAIT),
                                .unit = &nanoseconds,
                                .name = "waiting",
                                .key = "wait",
                                .callgrind_event = "Waiting_ns",
                                .is_cold = true},
                    .state = SPR_WAITING,
                    .has_span = true,
                    .is_interval = true},
    [VALUE_RUNNABLE] = {.measure = {.kinds = KIND_BIT(VALUE_RUNNABLE),
                                    .unit = &nanoseconds,
                                    .name = "runnable",
                                    .key = "runnable",
                                    .callgrind_event = "Runnable_ns",
                                    .is_cold = true,
                                    .needs_all_states = true},
                        .state = SPR_RUNNABLE,
                        .has_span = true,
                        .is_interval = true},
};

const struct measure running_time = {.kinds = RUNNING_KINDS,
                                     .unit = &nanoseconds,
                                     .name = "running",
                                     .key = "cpu",
                                     .callgrind_event = "Running_ns"};

/* Scripts know this sum as pprof's type "wall", although --state calls it "all". */
const struct measure all_time = {.kinds = RUNNING_KINDS | KIND_BIT(VALUE_WAIT),
                                 .unit = &nanoseconds,
                                 .name = "running and waiting",
                                 .key = "wall",
                                 .callgrind_event = "Time_ns"};

const struct measure wall_time = {.kinds = EVERY_KIND,
                                  .unit = &nanoseconds,
                                  .name = "running, runnable and waiting",
                                  .key = "lifetime",
                                  .callgrind_event = "Lifetime_ns",
                                  .needs_all_states = true};
