/* What a results file says of the ends of waits. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "spr/format.h"

struct wake {
    uint64_t time_ns, span_ns, weight_ns; /* the weight lies within the span that ends then */
    uint32_t thread, stack, kernel_part;
    uint32_t waker_thread, waker_stack; /* 0 unless the waker is SPR_WAKER_THREAD */
    uint8_t waker;                      /* enum spr_waker */
    bool idle;
};

/* A zeroed one is empty. */
struct wake_records {
    VEC(struct wake) wakes;
    struct map sum_at;
};

struct profile;

/* False if it makes no sense. */
bool wake_records_add(struct profile *profile, const struct spr_wake *record);
void wake_records_deinit(struct wake_records *records);
