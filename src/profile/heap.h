/* A view's allocations, and what each adds to the values of enum heap_value. A block counts for the
 * thread, the stack and the moment of its allocation. */
#pragma once

#include "profile/events.h"

struct heap_block {
    const struct event *event; /* its CREATE or its DESTROY */
    uint64_t calls;            /* that it stands for; the event has their size */
    bool is_left;              /* these two only with a DESTROY */
    uint64_t at_peak_bytes;    /* what it held when its process's heap was at its largest */
};

typedef void heap_visitor(void *context, const struct heap_block *block);

/* Gives both ends of each block that the filters admit. The peak is that of a whole process within
 * the view's time, so that the parts which filters choose add up to it. */
void heap_visit(const struct view *view, heap_visitor *visit, void *context);

static inline uint64_t heap_block_value(const struct heap_block *block, enum heap_value value)
{
    if (value == HEAP_CALLS)
        return block->calls;
    if (value == HEAP_PEAK)
        return block->at_peak_bytes;
    return value == HEAP_BYTES || block->is_left ? block->event->size : 0;
}
