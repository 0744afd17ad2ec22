/* Takes the samples of running threads, and gives each its first weight. */
#pragma once

#include "engine/watch.h"

void running_take(struct engine *engine, const struct sampler *from, const struct raw_sample *raw);
