/* Holds a thread's samples in a batch, and settles that against the scheduler's counts. */
#pragma once

#include "engine/batch.h"

struct watch;

/* The scheduler's counts of a thread at one moment. */
struct reading {
    uint64_t time_ns, system_ns;
    struct sched_times times;
};

struct account {
    entry_list held;
    struct reading settled; /* what the last batch ended with */
    struct reading latest;
    bool knows_switches;
    struct switch_counts switches; /* at the last settlement */
    uint64_t stops;                /* that sprof has made since */
    struct balance balance;
    uint64_t lost; /* the engine's count, at the last settlement */
};

/* Starts from these counts, after time that no sample is to stand for. Nothing may be held. */
void account_restart(struct account *account, struct reading reading);

/* Whether the scheduler's counts have been read since the thread first ran. */
bool account_has_reading(const struct account *account);

/* For a thread whose start sprof has heard of late: its counts were zero at `born_ns`. */
void account_backdate(struct account *account, uint64_t born_ns);

void account_add(struct engine *engine, struct watch *watch, struct entry entry);

/* Whether it holds a running sample from after that time. */
bool account_has_run_since(const struct account *account, uint64_t time_ns);

/* Whether the thread may have run since its last settlement. */
bool account_is_active(const struct watch *watch);

/* Hands over what is held, and what the counts add to it up to `until_ns`. */
void account_settle(struct engine *engine, struct watch *watch, uint64_t until_ns, bool is_last);
