/* Joins the events whose ends may lie on different tracks: objects, async spans and frames. */
#pragma once

#include "base/intern.h"
#include "profile/events.h"

struct link {
    uint64_t time_ns, id, size;
    uint32_t order, label, thread, detail, stack;
};

struct process_memory {
    uint64_t live_bytes, heap_bytes, dump_due_ns;
    uint32_t thread; /* of its latest object; 0 if it has had none */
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
