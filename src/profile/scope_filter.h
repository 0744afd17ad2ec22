/* --scope: cuts a loaded profile down to the time inside the scopes of one name. */
#pragma once

#include "profile/profile.h"

/* `pattern` is a name or a glob, of a scope, frame or traced call. Each counts for the thread on
 * which it began. It fails if there is none. The samples must not have been summed, and the profile
 * must not be read on afterwards. */
MUST_USE struct error *profile_keep_scope(struct profile *profile, const char *pattern);

/* Whether a moment of a thread's was kept. It was if nothing has been cut. */
bool profile_keeps(const struct profile *profile, uint32_t thread, uint64_t time_ns);
