/* The lines of interpreted code that samples have been at. In a walk, each goes by an address that
 * no CPU has. They outlast a results file, as the modules do. */
#pragma once

#include "base/intern.h"
#include "interpreters/interpreters.h"
#include "symbols/source_names.h"

struct place {
    const struct language *language;
    bool is_gap; /* it stands for frames that could not be read */
    uint32_t number;
    struct source_frame names;
};

/* A zeroed one is empty. */
struct places {
    struct intern_table keys;
    VEC(struct place) all;
};

void places_deinit(struct places *places);

enum {
    NO_PLACE = 0, /* the code is not known, or there is no room */
    UNSHOWN_PLACE = 1,
};

/* Gives an address, or one of those two. */
uint64_t places_address_of(struct places *places, struct codes *codes,
                           const struct interpreter *interpreter,
                           const struct interpreted_frame *frame);
uint64_t places_address_of_gap(struct places *places, const struct language *language);

/* NULL for any other address. */
const struct place *places_find(const struct places *places, uint64_t address);
