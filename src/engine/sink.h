/* Passes on what the samplers bring. */
#pragma once

#include "engine/watch.h"

struct sampler_sink engine_sink(struct engine *engine);
