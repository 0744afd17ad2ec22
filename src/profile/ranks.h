/* Compares the ranks of a parallel job. A rank that waits for another mostly spins inside MPI, so
 * their CPU times are alike, and only the time outside MPI tells who has the work. */
#pragma once

#include "profile/event_tables.h"

/* Fills TABLE_RANKS and TABLE_IMBALANCE, which stay empty if no process has a rank. */
void ranks_add_tables(struct event_tables *tables, const struct view *view);
