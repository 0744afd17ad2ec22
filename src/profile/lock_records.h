/* What a results file says of locks. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "spr/format.h"

struct lock {
    uint64_t process, address; /* the address is 0 for all those that the file had no room for */
    uint64_t name;
    enum spr_lock_kind kind; /* the firmest that any hold gives it */
};

/* A zeroed one is empty. */
struct lock_records {
    VEC(struct lock) locks; /* these two are indexed by id */
    VEC(struct spr_hold) holds;
    VEC(struct spr_lock_wait) waits;
    VEC(struct spr_deadlock) deadlocks; /* unless the file is merged, each thread's latest */
    struct map sum_at, deadlock_at;
};

struct profile;

/* For the five types of record. False if it makes no sense. */
bool lock_records_add(struct profile *profile, const struct spr_record *record);
void lock_records_deinit(struct lock_records *records);

/* Its symbol, or else its kind and address; to be freed. */
char *lock_name(const struct profile *profile, uint64_t id);
const char *lock_kind_name(enum spr_lock_kind kind);
