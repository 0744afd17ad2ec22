/* Tasks: scopes with a category, a detail, and bytes. */
#pragma once

#include "wire/ring.h"

/* sprof_task_end ends it, whether or not it was recorded. */
void task_begin(struct ring_message message, const void *caller);
