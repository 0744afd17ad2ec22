/* A sum may have a part in several forms, as a row of waits has several threads. This tells which
 * forms are new to a sum, and which has the most time. */
#pragma once

#include "base/intern.h"

/* A zeroed one is empty. */
struct part_tally {
    struct intern_table forms;
    VEC(uint64_t) form_ns;
    struct map most_ns; /* by sum and part */
};

struct standing {
    uint64_t sum; /* of that form */
    bool is_new, leads;
};

/* Adds time, which must not be 0, to one form of a part of a sum. */
struct standing part_tally_add(struct part_tally *tally, uint32_t sum, uint32_t part, uint64_t form,
                               uint64_t ns);
void part_tally_deinit(struct part_tally *tally);
