#include "base/text.h"
#include "engine/state.h"

bool thread_is_chosen(struct engine *engine, const struct thread *thread)
{
    struct thread_choice *choice = &engine->config.choice;
    if (choice->mode != THREADS_SINGLE)
        return true;
    /* Of namesakes, the first one found is the one. */
    const struct thread *holder = choice->name ? tasks_thread(engine->tasks, choice->tid) : NULL;
    if (choice->name && (!holder || holder->ended_ns) &&
        task_name_matches(choice->name, thread->name) && thread->process->is_root &&
        !thread->ended_ns)
        choice->tid = thread->tid;
    bool chosen =
        thread->tid == (choice->tid || choice->name ? choice->tid : engine->tasks->root_pid);
    engine->choice_matched |= chosen;
    return chosen;
}

/* Whether every file that the latest walk passed through is still mapped where it was. */
static bool walk_is_current(const struct engine *engine, const struct thread *thread)
{
    /* After an exec a stack ends at another address, if the old rules get that far at all. */
    const struct walk *walk = &engine->stacks.walk;
    bool same_program = walk->end == WALK_ROOT && walk->last_sp == thread->watch->root_sp;
    thread->watch->root_sp = walk->end == WALK_ROOT ? walk->last_sp : 0;
    const struct mapping *checked[16];
    size_t count = 0;
    const struct mapping *mapping = NULL;
    vec_each(address, &engine->stacks.walk.addresses) {
        if (mapping && *address >= mapping->start && *address < mapping->end)
            continue;
        mapping = address_space_find(&thread->process->space, *address);
        if (mapping && same_program && mapping->module->is_permanent)
            continue;
        size_t i = 0;
        while (i < count && checked[i] != mapping)
            i++;
        if (!mapping || (i == count && !mapping_is_current(mapping, thread->tid)))
            return false;
        if (i == count && count < COUNT_OF(checked))
            checked[count++] = mapping;
    }
    return true;
}

static uint64_t walk_meaning(const struct engine *engine, const struct thread *thread, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = engine->stacks.walk.addresses.items[i];
        const struct mapping *mapping = address_space_find(&thread->process->space, address);
        sum = sum * 31 + (mapping ? (uintptr_t)mapping->module + mapping->region.bias : 0);
    }
    return sum;
}

/* Without records of mappings, a walk has to be checked against /proc. False if a file that it
 * passed through has been replaced, since nothing tells which one the sample saw. */
static bool walk_with_fresh_maps(struct engine *engine, struct thread *thread,
                                 const struct regs *regs, const struct stack_copy *copy)
{
    struct process *process = thread->process;
    const struct walk *walk = &engine->stacks.walk;
    if (walk->end != WALK_NO_CODE && walk_is_current(engine, thread))
        return true;
    size_t known =
        address_space_find(&process->space, walk->addresses.items[0]) ? walk->addresses.count : 0;
    uint64_t meaning = walk_meaning(engine, thread, known);
    if (!tasks_refresh(engine->tasks, thread))
        return known && walk->end != WALK_NO_CODE; /* it has just exited */
    if (walk_meaning(engine, thread, known) != meaning)
        return false;
    stacks_walk(&engine->stacks, process, regs, copy);
    /* A thread that ran known code and has none now was sampled just before an exec or dlclose. */
    return address_space_find(&process->space, walk->addresses.items[0]);
}

uint32_t stack_from_buffer(struct engine *engine, struct thread *thread, const struct regs *regs,
                           const struct stack_buffer *buffer)
{
    const struct walk *walk = stacks_walk(&engine->stacks, thread->process, regs, &buffer->copy);
    if (!engine->has_perf && !walk_with_fresh_maps(engine, thread, regs, &buffer->copy))
        return 0;
    const struct mapping *leaf =
        address_space_find(&thread->process->space, walk->addresses.items[0]);
    if (!leaf || copy_plan_learn(&thread->watch->plan, regs->value[ARCH_REG_SP], buffer, walk))
        return 0;
    if (leaf->module->is_foreign) {
        note_foreign(engine, thread);
        return 0;
    }
    return stacks_intern(&engine->stacks, thread->process, &thread->watch->trail);
}

bool walk_is_loading(struct engine *engine, const struct thread *thread)
{
    if (!engine->loading || thread->tid != engine->tasks->root_pid)
        return false;
    /* Until the program's entry point, the root of the stack is the loader's. */
    const struct mapping *outermost =
        address_space_find(&thread->process->space, *vec_last(&engine->stacks.walk.addresses));
    return engine->loading = !outermost || outermost->module->is_loader;
}

void sample_running(struct engine *engine, struct thread *thread, uint32_t stack, uint64_t time_ns,
                    uint64_t weight_ns)
{
    struct sample sample = {thread, time_ns, weight_ns, stack, .state = SPR_RUNNING};
    engine->output.take_sample(engine->output.context, &sample);
}

void note_foreign(struct engine *engine, const struct thread *thread)
{
    spr_write_note(engine->output.writer, 0,
                   "%s is a 32-bit program and was not sampled; sprof profiles 64-bit programs",
                   thread->process->name);
}
