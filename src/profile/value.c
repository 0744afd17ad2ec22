#include "profile/value.h"

#include <inttypes.h>
#include <stdio.h>

#include "filter/filter.h"

const struct value_unit time_unit = {
    .name = "nanoseconds", .is_time = true, .noun = "time", .text = text_duration};

/* "8192", and from a million on "1.25 M". */
static struct short_text text_count(uint64_t count)
{
    struct short_text result;
    if (count < 1000000) {
        snprintf(result.text, sizeof result.text, "%" PRIu64, count);
        return result;
    }
    const char *prefix = "MGTPE";
    double value = (double)count / 1e6;
    while (value >= 999.5) {
        value /= 1000;
        prefix++;
    }
    int decimals = value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    snprintf(result.text, sizeof result.text, "%.*f %c", decimals, value, *prefix);
    return result;
}

struct value_unit counter_unit(const char *name)
{
    return (struct value_unit){.name = name, .noun = "count", .text = text_count};
}

#define HEAP_SIZE(name_)                                                                           \
    {                                                                                              \
        .name = "bytes " name_, .is_bytes = true, .is_of_heap = true, .noun = "size",              \
        .text = text_size                                                                          \
    }

const struct value_unit heap_units[] = {
    [HEAP_BYTES] = HEAP_SIZE("allocated"),
    [HEAP_CALLS] = {.name = "allocations", .is_of_heap = true, .noun = "count", .text = text_count},
    [HEAP_PEAK] = HEAP_SIZE("at the peak"),
    [HEAP_LEFT] = HEAP_SIZE("left"),
};

const struct kind_spec value_kinds[VALUE_KIND_COUNT] = {
    [VALUE_USER] = {.measure = {.kinds = KIND_BIT(VALUE_USER),
                                .name = "user",
                                .key = "user",
                                .callgrind_event = "User_ns",
                                .needs_all_states = true},
                    .state = SPR_RUNNING},
    [VALUE_KERNEL] = {.measure = {.kinds = KIND_BIT(VALUE_KERNEL),
                                  .name = "kernel",
                                  .key = "kernel",
                                  .callgrind_event = "Kernel_ns",
                                  .needs_all_states = true},
                      .state = SPR_RUNNING},
    [VALUE_WAIT] = {.measure = {.kinds = KIND_BIT(VALUE_WAIT),
                                .name = "waiting",
                                .key = "wait",
                                .callgrind_event = "Waiting_ns",
                                .is_cold = true},
                    .state = SPR_WAITING,
                    .is_interval = true},
    [VALUE_RUNNABLE] = {.measure = {.kinds = KIND_BIT(VALUE_RUNNABLE),
                                    .name = "runnable",
                                    .key = "runnable",
                                    .callgrind_event = "Runnable_ns",
                                    .is_cold = true,
                                    .needs_all_states = true},
                        .state = SPR_RUNNABLE,
                        .is_interval = true},
    [VALUE_IDLE] = {.measure = {.kinds = KIND_BIT(VALUE_IDLE),
                                .name = "idle",
                                .key = "idle",
                                .callgrind_event = "Idle_ns",
                                .is_cold = true},
                    .state = SPR_CPU_IDLE,
                    .is_interval = true},
};

const struct measure running_time = {
    .kinds = RUNNING_KINDS, .name = "running", .key = "cpu", .callgrind_event = "Running_ns"};

/* Scripts know this sum as pprof's type "wall", although --state calls it "all". */
const struct measure all_time = {.kinds = RUNNING_KINDS | KIND_BIT(VALUE_WAIT),
                                 .name = "running and waiting",
                                 .key = "wall",
                                 .callgrind_event = "Time_ns"};

const struct measure wall_time = {.kinds = THREAD_KINDS,
                                  .name = "running, runnable and waiting",
                                  .key = "lifetime",
                                  .callgrind_event = "Lifetime_ns",
                                  .needs_all_states = true};
