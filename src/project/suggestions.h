/* What someone meant by an option that sprof does not have. */
#pragma once

#include "project/options.h"

/* The option that does what `name` does in other profilers; or NULL. */
const struct option_spec *option_equivalent(const char *name, unsigned scopes);

/* That, or else the one of which `name` is a misspelling; or NULL. */
const struct option_spec *option_meant(const char *name, unsigned scopes);

/* What to do instead, if it is another profiler's option that no one option replaces; or NULL. */
const char *option_advice(const char *name, unsigned scopes);
