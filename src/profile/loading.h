/* What the parts that read a file into a profile share. */
#pragma once

#include "profile/profile.h"

/* records.c: an spr_visitor, whose context is the profile. */
bool profile_add_record(void *context, const struct spr_record *record);

/* samples.c: false if the record makes no sense. */
bool profile_add_sample(struct profile *profile, const struct spr_sample *record);

/* Appends it, or adds it to its sum. The second function must follow the last of these. */
void profile_store_sample(struct profile *profile, const struct profile_sample *sample);
void profile_settle_samples(struct profile *profile);

/* The id of a kernel part, which is added if it is new. False if there are too many. */
bool profile_find_kernel_part(struct profile *profile, struct kernel_part part, uint32_t *id);

/* names.c: the first comes after each read, and the second before the next. */
void profile_settle_names(struct profile *profile);
void profile_drop_stand_ins(struct profile *profile);
