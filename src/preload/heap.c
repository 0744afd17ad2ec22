#include "preload/heap.h"

#include <dlfcn.h>

#include "chrome/categories.h"
#include "preload/stand_in.h"
#include "runtime/emit.h"
#include "runtime/loader.h"
#include "runtime/settings.h"

/* NULL unless it is the allocator's own. Then every free is sent, and the reader ignores most. */
static size_t (*usable_size)(void *);

void heap_start(void)
{
    void *function = dlsym(RTLD_NEXT, "malloc_usable_size");
    struct loaded_module modules[2];
    if (loader_find_module(function, &modules[0]) &&
        loader_find_module(dlsym(RTLD_NEXT, "malloc"), &modules[1]) &&
        modules[0].start == modules[1].start)
        usable_size = function;
}

ALWAYS_INLINE bool is_recorded(size_t size)
{
    return wants(FEATURE_HEAP) && size >= RELAXED(settings.min_object_size);
}

struct allocation {
    void *block;
    size_t size;
    const void *caller;
};

static void send_allocation(void *argument)
{
    const struct allocation *allocation = argument;
    emit((struct ring_message){.event = {.kind = SPROF_PHASE_CREATE,
                                         .category = SPROF_CAT_MEMORY,
                                         .id = (uintptr_t)allocation->block,
                                         .size = allocation->size},
                               .name = HEAP_BLOCK_NAME},
         WHILE_RECORDING, allocation->caller);
}

static __attribute__((noinline)) void *note_allocation(void *block, size_t size, const void *caller)
{
    if (block && is_recorded(size))
        send_aside(send_allocation, &(struct allocation){block, size, caller});
    return block;
}

static void send_free(void *block)
{
    emit((struct ring_message){.event = {.kind = SPROF_PHASE_DESTROY,
                                         .category = SPROF_CAT_MEMORY,
                                         .id = (uintptr_t)block}},
         ALWAYS, NULL);
}

/* Before the block is freed, since another thread may then get its address. */
ALWAYS_INLINE void note_free(void *block)
{
    if (wants(FEATURE_HEAP) && block &&
        (!usable_size || usable_size(block) >= RELAXED(settings.min_object_size)))
        send_aside(send_free, block);
}

/* Other sizes are passed on by a jump, which leaves no frame in sampled stacks. */
#define ALLOCATE(call, size) (is_recorded(size) ? note_allocation(call, size, CALLER) : (call))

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
    note_free(block);
    void *moved = REAL(realloc)(block, size);
    /* A failure leaves the old block alive. */
    if (!moved && size && block && usable_size)
        note_allocation(block, usable_size(block), CALLER);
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
