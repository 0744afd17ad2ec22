/* Joins the events whose ends may lie on different tracks: objects, async spans and frames. */
#pragma once

#include "base/intern.h"
#include "profile/events.h"

struct link {
    uint64_t time_ns, id, size;
    uint32_t order, label, thread, detail, stack;
    uint32_t weight; /* of a sampled heap block, whose size is that of all it stands for; else 0 */
};

struct process_memory {
    uint64_t live_bytes, heap_bytes, dump_due_ns;
    uint64_t counted_heap_bytes; /* as the counter last gave them */
    uint32_t thread;             /* of its latest object; 0 if it has had none */
};

/* Set the first three members, and zero the rest. */
struct links {
    const struct profile *profile;
    event_visitor *visit;
    void *context;

    VEC(struct link) waiting;
    uint32_t added;
    VEC(struct link) alive;
    struct map alive_at, type_at, frame_ends, process_at;
    VEC(struct live_type) types;
    VEC(struct process_memory) memory;
};

/* They may come a little out of order, as rings are read in turn. */
void links_add(struct links *links, struct link link);

/* Gives the rest, with what never ended, and frees everything. */
void links_finish(struct links *links);
