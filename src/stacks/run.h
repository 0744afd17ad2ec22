/* The run of samples that stacks_unwind_ahead has announced, and the walks that were made of it. */
#pragma once

#include "stacks/stacks.h"

/* `run` may be NULL. */
void run_destroy(struct run *run);

/* Moves on past this sample, and makes its walk and frames the latest. False if no worker has
 * finished it, or it is not in what is left of the run. */
bool run_take_walk(struct stacks *stacks, const struct raw_sample *sample);
