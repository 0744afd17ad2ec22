#include "profile/value.h"

static const struct value_unit nanoseconds = {
    .name = "nanoseconds", .page_divisor = 1e6, .text = text_duration};

const struct kind_spec value_kinds[VALUE_KIND_COUNT] = {
    [VALUE_CPU] = {.measure = {.kinds = KIND_BIT(VALUE_CPU),
                               .unit = &nanoseconds,
                               .name = "running",
                               .key = "cpu",
                               .callgrind_event = "Running_ns"},
                   .state = SPR_RUNNING,
                   .has_span = true},
    [VALUE_WAIT] = {.measure = {.kinds = KIND_BIT(VALUE_WAIT),
                                .unit = &nanoseconds,
                                .name = "waiting",
                                .key = "wait",
                                .callgrind_event = "Waiting_ns",
                                .is_cold = true},
                    .state = SPR_WAITING,
                    .json_self = "wait_self",
                    .json_total = "wait_total",
                    .has_span = true,
                    .is_interval = true},
};

const struct measure all_time = {.kinds = KIND_BIT(VALUE_CPU) | KIND_BIT(VALUE_WAIT),
                                 .unit = &nanoseconds,
                                 .name = "running and waiting",
                                 .key = "wall",
                                 .callgrind_event = "Time_ns"};
