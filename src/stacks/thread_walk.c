#include "stacks/thread_walk.h"

#include "unwind/jit_code.h"
#include "unwind/outer_frames.h"

struct last_walk {
    struct outer_frames outer;
    uint64_t generation; /* of the address space */
};

static void last_walk_deinit(void *last)
{
    outer_frames_deinit(&((struct last_walk *)last)->outer);
}

static const struct attachment_type last_walk_type = {.size = sizeof(struct last_walk),
                                                      .deinit = last_walk_deinit};

static struct outer_frames *outer_frames_of(struct thread *thread)
{
    struct last_walk *last = attachment_get(&thread->attachments, &last_walk_type);
    if (last->generation != thread->process->space.generation)
        outer_frames_clear(&last->outer);
    last->generation = thread->process->space.generation;
    return &last->outer;
}

static const struct code_region *find_code(const void *space, uint64_t address)
{
    const struct mapping *mapping = address_space_find(space, address);
    return mapping ? &mapping->region : NULL;
}

static void deinit_jit_code(void *jit)
{
    jit_code_deinit(jit);
}

/* NULL if the process has made no code. */
static struct jit_code *jit_code_of(const struct thread *thread)
{
    static const struct attachment_type type = {
        .size = sizeof(struct jit_code), .deinit = deinit_jit_code, .ends_at_exec = true};
    if (!thread->process->space.jit)
        return NULL;
    struct jit_code *jit = attachment_get(&thread->process->attachments, &type);
    jit->read = thread_read_memory;
    jit->context = thread;
    return jit;
}

static struct unwind_input input_of(const struct stacks *stacks, const struct thread *thread,
                                    const struct regs *regs, const struct stack_copy *stack)
{
    const struct process *process = thread->process;
    struct unwind_input input = {.regs = regs,
                                 .stack = stack,
                                 .find_code = find_code,
                                 .context = &process->space,
                                 .process = {thread_read_memory, thread}};
    if (stacks->find_guide)
        input.guide = stacks->find_guide(stacks->guide_context, process);
    return input;
}

bool thread_walk(const struct stacks *stacks, struct unwinder *unwinder,
                 const struct raw_sample *sample, bool only_reads, struct walk *walk)
{
    struct thread *thread = sample->thread;
    struct unwind_input input = input_of(stacks, thread, sample->regs, sample->stack);
    input.only_reads = only_reads;
    input.wants_stack_pointers = sample->interpreted;
    input.jit = only_reads ? NULL : jit_code_of(thread);
    input.outer = stacks->reuses_nothing ? NULL : outer_frames_of(thread);
    return unwind(unwinder, &input, walk);
}

void thread_walk_scout(const struct stacks *stacks, const struct thread *thread,
                       const struct regs *regs, const struct stack_copy *stack)
{
    struct unwind_input input = input_of(stacks, thread, regs, stack);
    input.jit = jit_code_of(thread);
    struct walk walk = {0};
    unwind(stacks->unwinder, &input, &walk);
    vec_deinit(&walk.addresses);
}
