#pragma once

#include "target/tasks.h"

/* Tells each libsprof in the followed processes to look for sprof, as it did when it started. */
void attach_flags_set(struct tasks *tasks);
