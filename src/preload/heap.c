#include "preload/heap.h"

#include <dlfcn.h>

#include "chrome/categories.h"
#include "preload/address_set.h"
#include "preload/heap_sampler.h"
#include "preload/stand_in.h"
#include "runtime/emit.h"
#include "runtime/loader.h"
#include "runtime/settings.h"
#include "runtime/thread_writer.h"

/* NULL unless it is the allocator's own. */
static size_t (*usable_size)(void *);

/* Those whose allocation was sent, and whose end must therefore be. */
static struct address_set sent_blocks;

_Static_assert(sizeof(struct heap_sampler) <= HEAP_SAMPLER_SIZE, "a writer must have room for it");

void heap_start(void)
{
    void *function = dlsym(RTLD_NEXT, "malloc_usable_size");
    struct loaded_module modules[2];
    if (loader_find_module(function, &modules[0]) &&
        loader_find_module(dlsym(RTLD_NEXT, "malloc"), &modules[1]) &&
        modules[0].start == modules[1].start)
        usable_size = function;
}

struct allocation {
    void *block;
    size_t size;
    const void *caller;
    struct stratum *stratum; /* NULL unless it is one of a sample */
};

static void send_allocation(void *argument)
{
    const struct allocation *allocation = argument;
    if (!address_set_add(&sent_blocks, allocation->block)) {
        sink_count_loss(SINK_PROFILER);
        return;
    }
    struct stratum *stratum = allocation->stratum;
    bool is_sent = emit(
        (struct ring_message){.event = {.kind = stratum ? RING_HEAP_SAMPLE : SPROF_PHASE_CREATE,
                                        .category = SPROF_CAT_MEMORY,
                                        .id = (uintptr_t)allocation->block,
                                        .size = allocation->size,
                                        .value = stratum ? stratum->length : 0},
                              .name = HEAP_BLOCK_NAME},
        WHILE_RECORDING, allocation->caller);
    if (is_sent && stratum)
        stratum_note_pick(stratum, &this_thread.writers[0]->stack, allocation->size);
}

/* The calling thread's, if it has one whose ring is still read. */
ALWAYS_INLINE struct thread_writer *current_writer(void)
{
    struct thread_writer *thread = this_thread.writers[0];
    return thread && ring_writer_is_current(&thread->ring_writers[SINK_PROFILER]) ? thread : NULL;
}

/* The counts are in shared memory, so sprof has them however the program ends. Gives whether the
 * allocation is to be sent. */
ALWAYS_INLINE bool count_and_choose(struct thread_writer *thread, struct allocation *allocation)
{
    struct ring *ring = thread->ring_writers[SINK_PROFILER].ring;
    enum ring_state state = RELAXED(ring->state);
    /* To try a closed ring is what turns the stand-ins off. */
    if (UNLIKELY(state != RING_RECORDING))
        return state == RING_CLOSED;
    SET_RELAXED(ring->allocations, RELAXED(ring->allocations) + 1);
    SET_RELAXED(ring->allocated_bytes, RELAXED(ring->allocated_bytes) + allocation->size);
    if (allocation->size >= RELAXED(settings.min_object_size))
        return true;
    allocation->stratum = heap_sampler_choose((struct heap_sampler *)thread->heap_sampler,
                                              allocation->caller, FRAME, allocation->size);
    return allocation->stratum;
}

static void note_first_allocation(void *allocation)
{
    struct thread_writer *thread = sprof_events_enabled() ? current_writer() : NULL;
    if (thread && count_and_choose(thread, allocation))
        send_allocation(allocation);
}

static __attribute__((noinline)) void *note_allocation(void *block, size_t size, const void *caller)
{
    if (!block || !wants(FEATURE_HEAP))
        return block;
    struct allocation allocation = {.block = block, .size = size, .caller = caller};
    struct thread_writer *thread = current_writer();
    if (UNLIKELY(!thread))
        send_aside(note_first_allocation, &allocation);
    else if (UNLIKELY(count_and_choose(thread, &allocation)))
        send_aside(send_allocation, &allocation);
    return block;
}

static void send_free(void *block)
{
    emit((struct ring_message){.event = {.kind = SPROF_PHASE_DESTROY,
                                         .category = SPROF_CAT_MEMORY,
                                         .id = (uintptr_t)block}},
         ALWAYS, NULL);
}

/* Before the block is freed, since another thread may then get its address. Gives whether its
 * allocation had been sent. */
ALWAYS_INLINE bool note_free(void *block)
{
    bool was_sent = wants(FEATURE_HEAP) && address_set_remove(&sent_blocks, block);
    if (UNLIKELY(was_sent))
        send_aside(send_free, block);
    return was_sent;
}

/* Without --events heap the call is passed on by a jump, which leaves no frame in sampled stacks.
 */
#define ALLOCATE(call, size) (wants(FEATURE_HEAP) ? note_allocation(call, size, CALLER) : (call))

STAND_IN(void *, malloc, size_t size)
{
    return ALLOCATE(REAL(malloc)(size), size);
}

STAND_IN(void *, calloc, size_t count, size_t size)
{
    /* Before glibc 2.34, the dlsym that looks for calloc calls it, and can do without the block. */
    __auto_type real = REAL_OR(calloc, NULL, real_find_unless_nested(&real_));
    return real ? ALLOCATE(real(count, size), count * size) : NULL;
}

STAND_IN(void, free, void *block)
{
    note_free(block);
    /* The dlsym that looks for free may call it, for the message of an earlier failure. */
    __auto_type real = REAL_OR(free, NULL, real_find_unless_nested(&real_));
    if (real)
        real(block);
}

STAND_IN(void *, realloc, void *block, size_t size)
{
    bool was_sent = note_free(block);
    void *moved = REAL(realloc)(block, size);
    /* A failure leaves the old block alive. */
    if (!moved && size && was_sent && usable_size)
        send_aside(
            send_allocation,
            &(struct allocation){.block = block, .size = usable_size(block), .caller = CALLER});
    return note_allocation(moved, size, CALLER);
}

STAND_IN(int, posix_memalign, void **block, size_t alignment, size_t size)
{
    int errnum = REAL(posix_memalign)(block, alignment, size);
    note_allocation(errnum ? NULL : *block, size, CALLER);
    return errnum;
}

STAND_IN(void *, aligned_alloc, size_t alignment, size_t size)
{
    return ALLOCATE(REAL(aligned_alloc)(alignment, size), size);
}

STAND_IN(void *, memalign, size_t alignment, size_t size)
{
    return ALLOCATE(REAL(memalign)(alignment, size), size);
}

STAND_IN(void *, valloc, size_t size)
{
    return ALLOCATE(REAL(valloc)(size), size);
}

STAND_IN(void *, pvalloc, size_t size)
{
    return ALLOCATE(REAL(pvalloc)(size), size);
}
