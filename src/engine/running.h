/* Asks for samples of running threads, and gives each its weight. */
#pragma once

#include "engine/watch.h"

/* For a thread that a poll has found running, and whose sampler has no timer. */
void running_request(struct engine *engine, struct watch *watch, struct sampler *sampler,
                     uint64_t now_ns);

void running_take(struct engine *engine, const struct sampler *from, const struct raw_sample *raw);
