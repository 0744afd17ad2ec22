/* Puts a sample's interpreted frames in their places among the native ones. */
#pragma once

#include "stacks/stacks.h"

/* Adds them to the walk that has just been made of the sample; or else a gap, where the walk shows
 * that there were some. True if that is because the sampler had made no copy of them. */
bool interpreted_weave(struct stacks *stacks, const struct raw_sample *sample,
                       const struct interpreter *interpreter);
