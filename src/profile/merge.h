/* Adds profiles up into one results file. Processes and threads of the same name become one, and
 * samples of the same stack too; so memory grows with distinct stacks, and not with files. */
#pragma once

#include "profile/profile.h"
#include "spr/writer.h"

struct merger;

/* `writer` is borrowed until merger_finish. The profiles must have one unit, and the writer their
 * profile_version. */
struct merger *merger_create(struct spr_writer *writer);
void merger_add(struct merger *merger, const struct profile *profile);

/* Writes the sums, and frees the merger. */
void merger_finish(struct merger *merger);
