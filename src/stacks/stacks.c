/* From addresses to typed frames, and from those to ids. */
#include "stacks/stacks.h"

#include "base/text.h"
#include "stacks/jit_advice.h"
#include "stacks/run.h"
#include "target/jitdump_file.h"
#include "unwind/table.h"

enum {
    MOST_KNOWN_STACKS = 500000
};

struct written_module {
    uint64_t file_number; /* in which `id` holds */
    uint32_t id;
    struct symbol_source *source; /* NULL if it has no names */
    pid_t inner_pid;              /* of JIT code's process */
};

static const struct attachment_type module_type = {.size = sizeof(struct written_module)};

struct trail_step {
    uint64_t address;
    uint32_t stack;
};

/* A thread's previous stack, outermost first. The next one mostly begins the same way. */
struct trail {
    VEC(struct trail_step) steps;
    uint64_t file_number;
    uint64_t generation; /* of the address space */
    bool is_whole;
};

static void trail_deinit(void *trail)
{
    vec_deinit(&((struct trail *)trail)->steps);
}

static const struct attachment_type trail_type = {.size = sizeof(struct trail),
                                                  .deinit = trail_deinit};

void stacks_deinit(struct stacks *stacks)
{
    if (stacks->unwinder)
        unwinder_destroy(stacks->unwinder);
    run_destroy(stacks->run);
    vec_deinit(&stacks->walk.addresses);
    vec_deinit(&stacks->walk.stack_pointers);
    vec_deinit(&stacks->woven);
    vec_deinit(&stacks->frame_ids);
    places_deinit(&stacks->places);
    map_deinit(&stacks->language_modules);
    spr_builder_deinit(&stacks->builder);
}

void stacks_start_file(struct stacks *stacks, struct spr_writer *writer)
{
    spr_builder_deinit(&stacks->builder);
    stacks->builder = (struct spr_builder){.writer = writer, .most_stacks = MOST_KNOWN_STACKS};
    stacks->file_number++;
    map_clear(&stacks->language_modules);
    stacks->frame_ids.count = 0;
    stacks_unwind_ahead(stacks, NULL, 0);
}

static struct symbol_source *add_source(struct stacks *stacks, const struct process *process,
                                        struct module *module, struct written_module *written)
{
    if (module->table)
        return symbolizer_add_file(stacks->symbolizer, &module->for_names, module->path,
                                   process->pid);
    if (!module->is_jit)
        return NULL;
    struct task_status status = {.uid = geteuid()};
    procfs_status(process->pid, &status);
    written->inner_pid = status.inner_pid ? status.inner_pid : process->pid;
    struct jit_owner owner = {.pid = process->pid,
                              .inner_pid = written->inner_pid,
                              .uid = status.uid,
                              .clock_shift_ns = procfs_process_clock_shift_ns(process->pid),
                              .advice = jit_advice(process, stacks->is_launch),
                              .open_dump = jitdump_file_search};
    return symbolizer_add_jit(stacks->symbolizer, owner);
}

static const struct written_module *
write_module(struct stacks *stacks, const struct process *process, struct module *module)
{
    struct written_module *written = attachment_get(&module->attachments, &module_type);
    if (written->file_number == stacks->file_number)
        return written;
    struct spr_writer *writer = stacks->builder.writer;
    Elf *elf = module->table ? unwind_table_file(module->table)->elf : NULL;
    AUTO_FREE char *build_id = elf ? elf_build_id(elf) : NULL;
    written->file_number = stacks->file_number;
    written->id =
        SPR_WRITE(writer, SPR_MODULE, module, .path = spr_write_string(writer, module->path),
                  .build_id = spr_write_string(writer, build_id));
    if (!written->source)
        written->source = add_source(stacks, process, module, written);
    if (!written->source)
        spr_write_note(writer, written->id,
                       "%s could not be read, so stacks end in it and it has no names",
                       module->path);
    return written;
}

void stacks_name_lock(struct stacks *stacks, const struct process *process, uint32_t lock,
                      struct module *module, uint64_t address)
{
    const struct written_module *written = write_module(stacks, process, module);
    symbolizer_request_lock(stacks->symbolizer, written->source, lock,
                            (struct frame){.module = written->id, .address = address});
}

void stacks_retire_module(void *stacks, struct module *module)
{
    const struct written_module *written = attachment_find(&module->attachments, &module_type);
    if (written && written->source)
        symbolizer_retire(((struct stacks *)stacks)->symbolizer, written->source);
}

static uint32_t push_marker(struct stacks *stacks, uint32_t caller, enum spr_pseudo_frame marker)
{
    struct frame frame = {.kind = FRAME_MARKER, .address = marker};
    return spr_build_stack(&stacks->builder, caller,
                           spr_build_frame(&stacks->builder, frame, NULL));
}

uint32_t stacks_add_marker(struct stacks *stacks, enum spr_pseudo_frame marker)
{
    return push_marker(stacks, 0, marker);
}

static struct frame frame_in(const struct module *module, const struct written_module *written,
                             uint64_t address)
{
    return (struct frame){.kind = module->is_jit ? FRAME_JIT : FRAME_NATIVE,
                          .module = written->id,
                          .address = address};
}

uint32_t stacks_find_frame(const struct stacks *stacks, const struct process *process,
                           uint64_t address)
{
    const struct mapping *mapping = address_space_find(&process->space, address);
    if (!mapping)
        return 0;
    const struct written_module *written =
        attachment_find(&mapping->module->attachments, &module_type);
    if (!written || written->file_number != stacks->file_number)
        return 0;
    return spr_find_frame(&stacks->builder,
                          frame_in(mapping->module, written, address - mapping->region.bias));
}

uint32_t stacks_add_call(struct stacks *stacks, const struct process *process, uint32_t caller,
                         struct module *module, uint64_t address)
{
    const struct written_module *written = write_module(stacks, process, module);
    struct frame frame = frame_in(module, written, address);
    bool is_new;
    uint32_t id = spr_build_frame(&stacks->builder, frame, &is_new);
    if (is_new && written->source)
        symbolizer_request(stacks->symbolizer, written->source, id, frame);
    return spr_build_stack(&stacks->builder, caller, id);
}

static uint32_t module_of_language(struct stacks *stacks, const struct language *language)
{
    struct spr_writer *writer = stacks->builder.writer;
    uint32_t id = (uint32_t)map_get(&stacks->language_modules, (uintptr_t)language).number;
    if (id)
        return id;
    id = SPR_WRITE(writer, SPR_MODULE, module,
                   .path = spr_write_string(writer, language->module_path));
    map_put_number(&stacks->language_modules, (uintptr_t)language, id);
    return id;
}

static uint32_t push_place(struct stacks *stacks, uint32_t caller, const struct place *place)
{
    struct frame frame = {.kind = FRAME_INTERPRETED,
                          .module = module_of_language(stacks, place->language),
                          .address = place->is_gap ? 0 : place->number};
    bool is_new;
    uint32_t id = spr_build_frame(&stacks->builder, frame, &is_new);
    if (is_new)
        symbolizer_request_named(stacks->symbolizer, id, frame, place->names);
    return spr_build_stack(&stacks->builder, caller, id);
}

static uint32_t push_address(struct stacks *stacks, const struct process *process, uint32_t caller,
                             uint64_t address)
{
    const struct mapping *mapping = address_space_find(&process->space, address);
    if (mapping)
        return stacks_add_call(stacks, process, caller, mapping->module,
                               address - mapping->region.bias);
    const struct place *place = places_find(&stacks->places, address);
    return place ? push_place(stacks, caller, place)
                 : push_marker(stacks, caller, SPR_FRAME_UNKNOWN);
}

/* What the outermost frame hangs from. */
static uint32_t base_of_stack(struct stacks *stacks, bool is_whole)
{
    return is_whole ? 0 : stacks_add_marker(stacks, SPR_FRAME_TRUNCATED);
}

/* The file is opened here and now, since it may be out of reach once its process has ended. */
static void hand_over_jitdump(struct stacks *stacks, const struct process *process)
{
    struct module *jit = process->space.jit;
    if (!jit || !jit->jitdump.path)
        return;
    const struct written_module *written = attachment_find(&jit->attachments, &module_type);
    if (!written || written->file_number != stacks->file_number)
        return;
    symbolizer_add_jitdump(stacks->symbolizer, written->source, written->id,
                           jitdump_file_open(process->pid, written->inner_pid, &jit->jitdump));
    free((char *)TAKE(jit->jitdump.path));
}

uint32_t stacks_keep(struct stacks *stacks, struct thread *thread)
{
    if (stacks->is_marker)
        return stacks_add_marker(stacks, stacks->marker);
    if (stacks->unread_language)
        spr_write_note(stacks->builder.writer, 0,
                       "the perf engine cannot read %s's frames while a thread runs; the bpf and "
                       "ptrace engines can",
                       stacks->unread_language->name);
    const struct process *process = thread->process;
    struct trail *trail = attachment_get(&thread->attachments, &trail_type);
    bool is_whole = stacks->walk.end == WALK_ROOT;
    if (trail->is_whole != is_whole || trail->generation != process->space.generation ||
        trail->file_number != stacks->file_number)
        trail->steps.count = 0;
    trail->is_whole = is_whole;
    trail->generation = process->space.generation;
    trail->file_number = stacks->file_number;

    const uint64_t *addresses = stacks->walk.addresses.items;
    size_t count = stacks->walk.addresses.count;
    size_t depth = 0;
    while (depth + 1 < count && depth + 1 < trail->steps.count &&
           trail->steps.items[depth].address == addresses[count - 1 - depth])
        depth++;
    trail->steps.count = depth;
    uint32_t stack = depth ? vec_last(&trail->steps)->stack : base_of_stack(stacks, is_whole);
    for (; depth < count; depth++) {
        size_t index = count - 1 - depth;
        uint32_t frame = index < stacks->frame_ids.count ? stacks->frame_ids.items[index] : 0;
        stack = frame ? spr_build_stack(&stacks->builder, stack, frame)
                      : push_address(stacks, process, stack, addresses[index]);
        vec_push(&trail->steps, (struct trail_step){addresses[index], stack});
    }
    hand_over_jitdump(stacks, process);
    return stack;
}

uint32_t stacks_carry_over(struct stacks *stacks, struct thread *thread, uint32_t stack)
{
    struct trail *trail = attachment_get(&thread->attachments, &trail_type);
    if (!trail->steps.count || vec_last(&trail->steps)->stack != stack ||
        trail->generation != thread->process->space.generation ||
        trail->file_number + 1 != stacks->file_number)
        return 0;
    trail->file_number = stacks->file_number;
    stack = base_of_stack(stacks, trail->is_whole);
    vec_each(step, &trail->steps) {
        stack = push_address(stacks, thread->process, stack, step->address);
        step->stack = stack;
    }
    return stack;
}

uint32_t stacks_add_returns(struct stacks *stacks, const struct process *process,
                            const uint64_t *returns, size_t count, bool is_whole)
{
    uint32_t stack = base_of_stack(stacks, is_whole);
    for (size_t i = count; i-- > 0;)
        stack = push_address(stacks, process, stack, returns[i] - 1);
    return stack;
}
