/* From a raw sample to a walk that can be trusted. */
#include "base/text.h"
#include "filter/filter.h"
#include "stacks/fresh_maps.h"
#include "stacks/interpreted.h"
#include "stacks/run.h"
#include "stacks/thread_walk.h"
#include "unwind/table.h"

static void walk_sample(struct stacks *stacks, const struct raw_sample *sample)
{
    if (!stacks->unwinder)
        stacks->unwinder = unwinder_create();
    stacks->frame_ids.count = 0;
    if (!run_take_walk(stacks, sample))
        thread_walk(stacks, stacks->unwinder, sample, false, &stacks->walk);
}

static void scout_stack(void *stacks, const struct thread *thread, const struct regs *regs,
                        const struct stack_copy *stack)
{
    thread_walk_scout(stacks, thread, regs, stack);
}

/* False if the code was replaced at about the time of the sample. */
static bool walk_with_fresh_maps(struct stacks *stacks, const struct raw_sample *sample)
{
    walk_sample(stacks, sample);
    if (!stacks->uses_ptrace_alone)
        return true;
    enum maps_finding finding = fresh_maps_check(stacks->tasks, sample->thread, &stacks->walk);
    if (finding == MAPS_WERE_BEHIND)
        walk_sample(stacks, sample);
    return finding != MAPS_HAVE_CHANGED;
}

/* What is around an address as linked; empty if the mapping has no file. */
static struct code code_around(const struct mapping *mapping, uint64_t linked_pc)
{
    if (!mapping->region.table)
        return (struct code){0};
    return elf_file_segment(unwind_table_file(mapping->region.table), linked_pc);
}

/* In an exec the registers are still the old program's, and its memory is gone. */
static bool is_in_exec(const struct raw_sample *sample, const struct mapping *leaf, uint64_t pc)
{
    if (!leaf)
        return true;
    if (sample->stack->first.size)
        return false;
    uint64_t linked_pc = pc - leaf->region.bias;
    struct code code = code_around(leaf, linked_pc);
    return arch_is_syscall(&code, linked_pc - ARCH_SYSCALL_BYTES);
}

/* The code can show what the registers do not: why a thread is in the kernel, or that it is not. */
static void refine_mode(struct unwound *unwound, const struct raw_sample *sample,
                        const struct mapping *leaf)
{
    uint64_t linked_pc = sample->regs->value[ARCH_REG_PC] - leaf->region.bias;
    struct code code = code_around(leaf, linked_pc);
    bool is_surely_in_kernel = sample->may_be_in_exec;
    if (sample->mode == IN_KERNEL &&
        arch_is_in_call(&code, linked_pc, sample->regs, &unwound->syscall))
        unwound->mode = IN_CALL;
    else if (sample->mode == IN_KERNEL && arch_code_shows_fault(&code, linked_pc))
        unwound->mode = IN_FAULT;
    if (sample->mode == IN_FAULT && !is_surely_in_kernel &&
        arch_is_amid_copy(&code, linked_pc, sample->regs))
        unwound->mode = IN_USER_CODE;
}

/* The hooks have a stack of their own, which they also use while the program is being loaded. */
static bool shows_loaded_program(const struct module *root)
{
    return !root->is_loader && !text_ends_with(root->path, PRELOAD_NAME);
}

static struct unwound as_marker(struct stacks *stacks, enum spr_pseudo_frame marker)
{
    stacks->is_marker = true;
    stacks->marker = marker;
    return (struct unwound){.verdict = STACK_IS_USABLE, .mode = IN_KERNEL, .syscall = -1};
}

static struct unwound as_kernel(struct stacks *stacks, const struct raw_sample *sample)
{
    struct unwound unwound = as_marker(stacks, SPR_FRAME_KERNEL);
    if (sample->is_presumed) { /* to be in a call that the loader never makes */
        unwound.is_past_loader = true;
        unwound.mode = sample->mode;
        unwound.syscall = sample->syscall;
    }
    return unwound;
}

static struct unwound as_foreign(struct stacks *stacks, struct thread *thread)
{
    if (stacks->uses_ptrace_alone)
        tasks_refresh(stacks->tasks, thread); /* for its name since the exec */
    spr_write_note(stacks->builder.writer, 0,
                   "%s is a 32-bit program and was not sampled; sprof profiles 64-bit programs",
                   thread->process->name);
    return (struct unwound){.verdict = STACK_IS_FOREIGN};
}

static void note_obstacle(struct stacks *stacks, struct process *process,
                          const struct interpreter *interpreter)
{
    static const struct attachment_type type = {.size = sizeof(uint64_t), .ends_at_exec = true};
    uint64_t *file_number = attachment_get(&process->attachments, &type);
    if (*file_number == stacks->file_number)
        return;
    *file_number = stacks->file_number;
    spr_write_note(stacks->builder.writer, 0, "%s%s%s in %s has only native frames: %s",
                   interpreter->language->name, *interpreter->version ? " " : "",
                   interpreter->version, interpreter->module->path, interpreter->obstacle);
}

static void add_interpreted_frames(struct stacks *stacks, const struct raw_sample *sample,
                                   struct unwound *unwound)
{
    struct process *process = sample->thread->process;
    const struct interpreter *interpreter = interpreters_find(stacks->interpreters, process);
    if (!interpreter)
        return;
    if (interpreter->obstacle) {
        note_obstacle(stacks, process, interpreter);
        return;
    }
    size_t native_count = stacks->walk.addresses.count;
    bool is_unread = interpreted_weave(stacks, sample, interpreter);
    if (stacks->walk.addresses.count > native_count) /* no copy of the stack alone would do */
        unwound->depth_bytes = UINT64_MAX;
    if (!is_unread || unwound->verdict == STACK_IS_UNUSABLE)
        return;
    /* A sampler with a buffer would have read them, had the mappings been known. */
    unwound->verdict = sample->buffer ? STACK_IS_UNUSABLE : STACK_IS_CUT;
    stacks->unread_language = sample->buffer ? NULL : interpreter->language;
}

struct unwound stacks_unwind(struct stacks *stacks, const struct raw_sample *sample)
{
    struct thread *thread = sample->thread;
    stacks->is_marker = false;
    stacks->unread_language = NULL;
    if (sample->contents == RAW_FOREIGN)
        return as_foreign(stacks, thread);
    if (sample->contents == RAW_KERNEL_ONLY)
        return as_kernel(stacks, sample);
    if (sample->contents == RAW_EXITING)
        return as_marker(stacks, SPR_FRAME_EXIT);
    bool is_sound = walk_with_fresh_maps(stacks, sample);
    const struct walk *walk = &stacks->walk;
    uint64_t pc = walk->addresses.items[0];
    uint64_t sp = sample->regs->value[ARCH_REG_SP];
    const struct mapping *leaf = address_space_find(&thread->process->space, pc);
    if (sample->contents == RAW_JUST_EXECED ||
        (sample->may_be_in_exec && is_in_exec(sample, leaf, pc)))
        return as_marker(stacks, SPR_FRAME_EXEC);
    if (leaf && leaf->module->is_foreign)
        return as_foreign(stacks, thread);

    const struct mapping *root =
        address_space_find(&thread->process->space, *vec_last(&walk->addresses));
    struct unwound unwound = {.is_past_loader = root && shows_loaded_program(root->module),
                              .depth_bytes = walk->last_sp - sp,
                              .mode = sample->mode,
                              .syscall = sample->syscall};
    if (leaf && (sample->mode == IN_KERNEL || sample->mode == IN_FAULT))
        refine_mode(&unwound, sample, leaf);
    if (sample->stack->other_count) /* no copy of one piece would do, however large */
        unwound.depth_bytes = UINT64_MAX;
    struct stack_scout scout = {.walk = scout_stack, .context = stacks};
    bool has_fixed_size = !sample->buffer;
    if (has_fixed_size)
        unwound.verdict = walk->end == WALK_COPY_ENDED ? STACK_IS_CUT : STACK_IS_USABLE;
    else if (!is_sound || !leaf || copy_plan_learn(thread, sp, sample->buffer, walk, scout))
        unwound.verdict = STACK_IS_UNUSABLE;
    if (fresh_maps_are_in_doubt(sample, walk))
        unwound.verdict = STACK_IS_UNUSABLE;
    add_interpreted_frames(stacks, sample, &unwound);
    return unwound;
}
