/* Copies a results file, without what is to be said anew of its native modules. Functions and sites
 * are written only when something refers to them, and so get new ids. All else keeps its id, since
 * the bytes of events hold ids too. */
#pragma once

#include "profile/profile.h"
#include "symbols/catalog.h"

/* Set the first member and the catalog's writer, and zero the rest. */
struct copy {
    const struct profile *profile;
    struct catalog catalog;
    uint32_t counts[SPR_TYPE_COUNT];
    uint32_t *string_ids; /* the first with the same bytes, which new names will use too */
    uint32_t *site_ids;   /* 0 until it has been written */
    char **paths; /* by their string ids, those of modules; unlike the profile's, they may be no
                     UTF-8 */
    struct spr_end end;
};

/* Writes the records that the profile has read, but for the sites of native frames, the notes on
 * names, and the end. Write no string before this. */
MUST_USE struct error *copy_records(struct copy *copy);

/* The new id of one of the profile's sites. */
uint32_t copy_site(struct copy *copy, uint32_t site);

/* Writes the end, if the recording came to one. */
void copy_end(struct copy *copy);
void copy_deinit(struct copy *copy);
