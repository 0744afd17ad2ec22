/* What a profile is of, and how far it can be trusted. */
#pragma once

#include "report/table.h"

/* The command, and how long it ran. */
void facts_print_heading(const struct style *style, const struct view *view);

/* ", 1.20 s of idle CPUs", or "" if the view has none; to be freed. */
char *facts_idle_text(const struct view *view);

/* Samples taken, discarded, lost and truncated, the CPU time covered, the engine and its cost,
 * and then the notes that matter. */
void facts_print_quality(const struct style *style, const struct view *view);

/* The program's CPU time, or what the samples add up to if that is more. */
uint64_t facts_program_cpu_ns(const struct profile *profile);

/* The share of the time in which threads could have run that they spent without a CPU. */
double facts_runnable_percent(const struct view *view);
bool facts_runnable_is_notable(const struct view *view);
