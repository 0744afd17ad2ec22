#include "stacks/fresh_maps.h"

/* For each thread, where its last whole stack ended; or 0. */
static const struct attachment_type root_sp_type = {.size = sizeof(uint64_t)};

/* Whether every file that a walk passed through is still mapped where it was. */
static bool is_current(const struct thread *thread, const struct walk *walk, bool is_same_program)
{
    const struct mapping *checked[16];
    size_t count = 0;
    const struct mapping *mapping = NULL;
    vec_each(address, &walk->addresses) {
        if (mapping && *address >= mapping->start && *address < mapping->end)
            continue;
        mapping = address_space_find(&thread->process->space, *address);
        if (!mapping)
            return false;
        bool is_known = is_same_program && mapping->module->is_permanent;
        for (size_t i = 0; i < count; i++)
            is_known |= checked[i] == mapping;
        if (is_known)
            continue;
        if (!mapping_is_current(mapping, thread->tid))
            return false;
        if (count < COUNT_OF(checked))
            checked[count++] = mapping;
    }
    return true;
}

/* A hash of the modules in which the walk's addresses lie, and of where those are loaded. */
static uint64_t hash_modules(const struct address_space *space, const struct walk *walk)
{
    uint64_t hash = 0;
    vec_each(address, &walk->addresses) {
        const struct mapping *mapping = address_space_find(space, *address);
        hash = hash * 31 + (mapping ? (uintptr_t)mapping->module + mapping->region.bias : 0);
    }
    return hash;
}

enum maps_finding fresh_maps_check(struct tasks *tasks, struct thread *thread,
                                   const struct walk *walk)
{
    bool met_unknown_code = walk->end == WALK_NO_CODE;
    if (!met_unknown_code) {
        /* After an exec a stack ends at another address, if the old rules get that far at all. */
        uint64_t *root_sp = attachment_get(&thread->attachments, &root_sp_type);
        bool is_same_program = walk->end == WALK_ROOT && walk->last_sp == *root_sp;
        *root_sp = walk->end == WALK_ROOT ? walk->last_sp : 0;
        if (is_current(thread, walk, is_same_program))
            return MAPS_WERE_RIGHT;
    }
    const struct address_space *space = &thread->process->space;
    bool began_in_known_code = address_space_find(space, walk->addresses.items[0]);
    uint64_t hash_before = hash_modules(space, walk);
    if (!tasks_refresh(tasks, thread)) /* it has just exited */
        return began_in_known_code && !met_unknown_code ? MAPS_WERE_RIGHT : MAPS_HAVE_CHANGED;
    if (began_in_known_code && hash_modules(space, walk) != hash_before)
        return MAPS_HAVE_CHANGED;
    return MAPS_WERE_BEHIND;
}

bool fresh_maps_are_in_doubt(const struct raw_sample *sample, const struct walk *walk)
{
    const struct address_space *space = &sample->thread->process->space;
    if (!space->unloaded_end || sample->state != THREAD_RUNNING)
        return false;
    bool maps_are_later = space->read_ns > sample->time_ns;
    bool is_from_stop = sample->buffer;
    vec_each(address, &walk->addresses) {
        const struct mapping *mapping = address_space_find(space, *address);
        if (mapping && mapping->is_successor &&
            (maps_are_later || (is_from_stop && mapping->is_stale)))
            return true;
    }
    return false;
}
