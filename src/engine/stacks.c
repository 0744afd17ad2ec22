#include "engine/stacks.h"

#include "base/text.h"
#include "unwind/table.h"

/* A recursive program finds new stacks for ever. So that memory stays flat, sprof then starts
 * afresh, and writes again those that come back. */
enum {
    MOST_KNOWN_STACKS = 500000
};

void stacks_init(struct stacks *stacks, struct spr_writer *writer, struct symbolizer *symbolizer)
{
    *stacks =
        (struct stacks){.writer = writer, .symbolizer = symbolizer, .unwinder = unwinder_create()};
}

void stacks_deinit(struct stacks *stacks)
{
    if (stacks->unwinder)
        unwinder_destroy(stacks->unwinder);
    vec_deinit(&stacks->walk.addresses);
    map_deinit(&stacks->stack_ids);
}

static const struct code_region *find_code(const void *space, uint64_t address)
{
    const struct mapping *mapping = address_space_find(space, address);
    return mapping ? &mapping->region : NULL;
}

const struct walk *stacks_walk(struct stacks *stacks, const struct process *process,
                               const struct regs *regs, const struct stack_copy *copy)
{
    struct unwind_input input = {regs, copy, find_code, &process->space};
    if (stacks->find_guide)
        input.guide = stacks->find_guide(stacks->guide_context, process);
    unwind(stacks->unwinder, &input, &stacks->walk);
    return &stacks->walk;
}

static struct symbol_source *add_source(struct stacks *stacks, const struct process *process,
                                        struct module *module)
{
    if (module->table)
        return symbolizer_add_file(stacks->symbolizer, &module->for_names, module->path,
                                   process->pid);
    struct task_status status = {.uid = geteuid()};
    procfs_status(process->pid, &status);
    struct jit_owner owner = {process->pid, status.inner_pid ? status.inner_pid : process->pid,
                              status.uid};
    return symbolizer_add_jit(stacks->symbolizer, owner);
}

static void write_module(struct stacks *stacks, const struct process *process,
                         struct module *module)
{
    Elf *elf = module->table ? unwind_table_file(module->table)->elf : NULL;
    AUTO_FREE char *build_id = elf ? elf_build_id(elf) : NULL;
    module->id = SPR_WRITE(stacks->writer, SPR_MODULE, module,
                           .path = spr_write_string(stacks->writer, module->path),
                           .build_id = spr_write_string(stacks->writer, build_id));
    if (elf && stacks->stops_threads && elf_uses_ptrace(elf))
        spr_write_note(
            stacks->writer, 0,
            "%s can use ptrace, as debuggers and LeakSanitizer do, and that fails during "
            "a sample; if it reports such a failure, use --engine perf or --no-children",
            path_name(module->path));
    if (module->source)
        return;
    if (elf || module->is_jit)
        module->source = add_source(stacks, process, module);
    else
        spr_write_note(stacks->writer, module->id,
                       "%s could not be read, so stacks end in it and it has no names",
                       module->path);
}

static uint32_t pseudo_frame_id(struct stacks *stacks, enum spr_pseudo_frame frame)
{
    uint32_t *id = &stacks->pseudo_frame_ids[frame];
    return *id ? *id : (*id = SPR_WRITE(stacks->writer, SPR_FRAME, frame, .address = frame));
}

static uint32_t linked_frame_id(struct stacks *stacks, const struct process *process,
                                struct module *module, uint64_t address)
{
    uint32_t id = (uint32_t)map_get(&module->frame_ids, address).number;
    if (id)
        return id;
    if (!module->id)
        write_module(stacks, process, module);
    id = SPR_WRITE(stacks->writer, SPR_FRAME, frame, .module = module->id, .address = address);
    map_put_number(&module->frame_ids, address, id);
    if (module->source)
        symbolizer_request(stacks->symbolizer, module->source, id,
                           (struct spr_frame){module->id, address});
    return id;
}

static uint32_t frame_id(struct stacks *stacks, const struct process *process, uint64_t address)
{
    const struct mapping *mapping = address_space_find(&process->space, address);
    return mapping
               ? linked_frame_id(stacks, process, mapping->module, address - mapping->region.bias)
               : pseudo_frame_id(stacks, SPR_FRAME_UNKNOWN);
}

static uint32_t stack_id(struct stacks *stacks, uint32_t caller, uint32_t frame)
{
    uint32_t id = (uint32_t)map_get(&stacks->stack_ids, map_pair(caller, frame)).number;
    if (!id) {
        if (stacks->stack_ids.count == MOST_KNOWN_STACKS)
            map_deinit(&stacks->stack_ids);
        id = SPR_WRITE(stacks->writer, SPR_STACK, stack, .caller = caller, .frame = frame);
        map_put_number(&stacks->stack_ids, map_pair(caller, frame), id);
    }
    return id;
}

uint32_t stacks_intern_pseudo(struct stacks *stacks, enum spr_pseudo_frame frame)
{
    return stack_id(stacks, 0, pseudo_frame_id(stacks, frame));
}

uint32_t stacks_intern(struct stacks *stacks, const struct process *process, struct trail *trail)
{
    const uint64_t *addresses = stacks->walk.addresses.items;
    size_t count = stacks->walk.addresses.count;
    bool whole = stacks->walk.end == WALK_ROOT;
    if (trail->whole != whole || trail->generation != process->space.generation)
        trail->steps.count = 0;
    trail->whole = whole;
    trail->generation = process->space.generation;

    size_t depth = 0;
    while (depth + 1 < count && depth + 1 < trail->steps.count &&
           trail->steps.items[depth].address == addresses[count - 1 - depth])
        depth++;
    trail->steps.count = depth;
    uint32_t stack = depth   ? vec_last(&trail->steps)->stack
                     : whole ? 0
                             : stacks_intern_pseudo(stacks, SPR_FRAME_TRUNCATED);
    for (; depth < count; depth++) {
        uint64_t address = addresses[count - 1 - depth];
        stack = stack_id(stacks, stack, frame_id(stacks, process, address));
        vec_push(&trail->steps, (struct trail_step){address, stack});
    }
    return stack;
}

uint32_t stacks_intern_trail(struct stacks *stacks, const struct process *process,
                             struct trail *trail)
{
    uint32_t stack = trail->whole ? 0 : stacks_intern_pseudo(stacks, SPR_FRAME_TRUNCATED);
    vec_each(step, &trail->steps)
        stack = step->stack = stack_id(stacks, stack, frame_id(stacks, process, step->address));
    return stack;
}

uint32_t stacks_intern_returns(struct stacks *stacks, const struct process *process,
                               const uint64_t *returns, size_t count, bool whole)
{
    uint32_t stack = whole ? 0 : stacks_intern_pseudo(stacks, SPR_FRAME_TRUNCATED);
    while (count--)
        stack = stack_id(stacks, stack, frame_id(stacks, process, returns[count] - 1));
    return stack;
}

uint32_t stacks_intern_call(struct stacks *stacks, const struct process *process, uint32_t caller,
                            struct module *module, uint64_t address)
{
    return stack_id(stacks, caller, linked_frame_id(stacks, process, module, address));
}
