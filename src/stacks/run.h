/* The run of samples that stacks_unwind_ahead has announced, and the walks that were made of it. */
#pragma once

#include "stacks/stacks.h"

/* `run` may be NULL, here and below. */
void run_destroy(struct run *run);

/* Moves on past this sample, and gives its walk if that is finished. False too for a sample that is
 * not in what is left of the run. */
bool run_take_walk(struct run *run, const struct raw_sample *sample, struct walk *walk);
