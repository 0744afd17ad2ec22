/* Tells the preloaded library what to do with each module. A module is planned once, however many
 * processes load it. */
#include <errno.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "base/text.h"
#include "collector/state.h"
#include "unwind/table.h"

enum {
    MAX_SERIAL = (1 << (64 - KEY_SERIAL_SHIFT)) - 1
};

static const struct mapping *mapping_at(const struct instrumented_process *instrumented,
                                        uint64_t bias)
{
    vec_each(mapping, &instrumented->process.space.mappings)
        if (mapping->region.table && mapping->region.bias == bias)
            return mapping;
    return NULL;
}

static struct module *module_at(const struct instrumented_process *instrumented, uint64_t bias)
{
    const struct mapping *mapping = mapping_at(instrumented, bias);
    return mapping ? mapping->module : NULL;
}

/* 0 if the module has no plan. */
static uint64_t serial_of(const struct collector *collector, const struct module *module)
{
    return map_get(&collector->serials, (uintptr_t)module).number;
}

static void add_plan(struct collector *collector, struct trace_plan *plan)
{
    vec_push(&collector->plans, plan);
    map_put_number(&collector->serials, (uintptr_t)plan->module, collector->plans.count);
    collector->matched_methods |= plan->matched_methods;
}

bool collector_prepare_plan(struct collector *collector, pid_t pid, uint64_t bias)
{
    if (!collector->planner)
        return true;
    struct trace_plan *finished = planner_take(collector->planner);
    if (finished)
        add_plan(collector, finished);
    collector_refresh_maps(collector, pid);
    const struct mapping *mapping = mapping_at(find_or_add_process(collector, pid), bias);
    if (!mapping || serial_of(collector, mapping->module) ||
        collector->plans.count >= MAX_SERIAL - 1)
        return true;
    struct module *module = mapping->module;
    const struct trace_choice *choice = planner_choice(collector->planner);
    if (!trace_plan_is_needed(module, choice)) {
        add_plan(collector, trace_plan_create(module, -1, (struct debug_search){0}, choice));
        return true;
    }
    if (!planner_module(collector->planner)) {
        struct mapped_code code = {.start = mapping->start,
                                   .end = mapping->end,
                                   .offset = mapping->offset,
                                   .device = mapping->device,
                                   .inode = mapping->inode,
                                   .path = module->path};
        planner_start(collector->planner, module, modules_reopen(pid, &code), pid);
    }
    return false;
}

static bool write_orders(const struct trace_plan *plan, uint64_t serial, uint64_t bias,
                         uint64_t area, struct patch_order *order)
{
    struct code text = elf_file_segment(unwind_table_file(plan->module->table), plan->text_start);
    uint64_t trampoline = area - bias;
    vec_each(patch, &plan->patches) {
        trampoline += TRAMPOLINE_SIZE;
        if (!arch_write_patch(&text, &patch->entry, trampoline, area - bias, bias, order))
            return false;
        uint64_t key = serial << KEY_SERIAL_SHIFT | patch->entry.function;
        if (patch->why_untimed)
            key |= KEY_ENTRY_ONLY;
        memcpy(order->trampoline + TRAMPOLINE_KEY, &key, sizeof key);
        order++;
    }
    return true;
}

int collector_plan(struct collector *collector, pid_t pid, uint64_t bias, uint64_t area)
{
    uint64_t serial = serial_of(collector, module_at(find_or_add_process(collector, pid), bias));
    const struct trace_plan *plan = serial ? collector->plans.items[serial - 1] : NULL;
    if (!plan || !plan->traced_count)
        return -1;
    struct module_plan header = {.serial = serial,
                                 .uses_ticks = collector->clock.uses_ticks,
                                 .text_start = plan->text_start,
                                 .text_size = plan->text_size,
                                 .bitmap_size = trace_plan_bitmap_size(plan),
                                 .patch_count = plan->patches.count};
    size_t order_count = area ? plan->patches.count : 0;
    AUTO_FREE struct patch_order *orders = ecalloc(order_count, sizeof *orders);
    if (area && !write_orders(plan, serial, bias, area, orders))
        return -1;
    if (area)
        detours_add_area(collector, pid, (struct trampoline_area){area, bias, plan});
    const struct iovec parts[] = {{&header, sizeof header},
                                  {plan->bitmap, header.bitmap_size},
                                  {orders, order_count * sizeof *orders}};
    AUTO_CLOSE int fd = memfd_create("sprof-plan", MFD_CLOEXEC);
    size_t size = parts[0].iov_len + parts[1].iov_len + parts[2].iov_len;
    return writev(fd, parts, COUNT_OF(parts)) == (ssize_t)size ? fd_take(&fd) : -1;
}

void collector_note_failed_plan(struct collector *collector, pid_t pid, uint64_t bias, int errnum)
{
    const struct module *module = module_at(find_or_add_process(collector, pid), bias);
    const char *cause = errnum == ENOTSUP  ? "the program runs with a shadow stack"
                        : errnum == EILSEQ ? "its code in memory is not that of its file"
                        : errnum == ERANGE ? "there is no free memory near it"
                                           : strerror(errnum);
    AUTO_FREE char *note =
        errnum ? easprintf("%s could not be patched, so its calls were not counted: %s",
                           module ? path_name(module->path) : "a module", cause)
               : estrdup("calls in libraries that were loaded with dlopen were not counted: this "
                         "loader cannot be followed");
    spr_write_note(collector->output.writer, 0, "%s", note);
}

uint32_t plans_stack_of(struct collector *collector,
                        const struct instrumented_process *instrumented, uint32_t caller,
                        uint64_t key)
{
    uint64_t serial = key >> KEY_SERIAL_SHIFT;
    if (!serial || serial > collector->plans.count)
        return 0;
    return stacks_add_call(collector->output.stacks, &instrumented->process, caller,
                           collector->plans.items[serial - 1]->module,
                           key & ((UINT64_C(1) << KEY_SERIAL_SHIFT) - 1));
}

static int compare_to_patch(const void *address, const void *patch)
{
    return COMPARE(*(const uint64_t *)address,
                   ((const struct planned_patch *)patch)->entry.function);
}

void plans_note_foreign_caller(struct collector *collector, uint64_t key)
{
    uint64_t serial = key >> KEY_SERIAL_SHIFT;
    if (!serial || serial > collector->plans.count)
        return;
    const struct trace_plan *plan = collector->plans.items[serial - 1];
    uint64_t address = key & ((UINT64_C(1) << KEY_SERIAL_SHIFT) - 1);
    struct planned_patch *patch = plan->patches.count
                                      ? bsearch(&address, plan->patches.items, plan->patches.count,
                                                sizeof *patch, compare_to_patch)
                                      : NULL;
    if (patch)
        patch->has_foreign_caller = true;
}

static void write_untraced(struct spr_writer *writer, const struct trace_plan *plan,
                           const char *name, const char *reason)
{
    SPR_WRITE(writer, SPR_UNTRACED, untraced,
              .module = spr_write_string(writer, plan->module->path),
              .name = spr_write_string(writer, name), .reason = spr_write_string(writer, reason));
}

static void list_untraced(struct spr_writer *writer, const struct trace_plan *plan)
{
    vec_each(entry, &plan->left_out)
        write_untraced(writer, plan, entry->name, entry->reason);
    vec_each(patch, &plan->patches) {
        if (patch->why_untimed)
            write_untraced(writer, plan, patch->name, patch->why_untimed);
        else if (patch->has_foreign_caller)
            write_untraced(writer, plan, patch->name,
                           SPR_UNTIMED "in the calls from generated code, or other code with no "
                                       "unwind information");
    }
}

void plans_write_outcome(struct collector *collector)
{
    struct spr_writer *writer = collector->output.writer;
    size_t traced_count = 0;
    size_t left_out_count = 0;
    vec_each(plan, &collector->plans) {
        traced_count += (*plan)->traced_count;
        left_out_count += (*plan)->left_out.count;
        list_untraced(writer, *plan);
    }
    const char *methods = planner_choice(collector->planner)->filter->methods;
    AUTO_FREE char *unmatched = methods_unmatched(methods, collector->matched_methods);
    if (collector->plans.count && unmatched)
        spr_write_note(writer, 0,
                       "--methods %s named no function, so nothing was counted for it; check the "
                       "name, and that it is not always inlined or stripped",
                       unmatched);
    else if (collector->plans.count && !traced_count && !left_out_count)
        spr_write_note(
            writer, 0,
            "no traceable function has debug information, so no calls were counted; name functions "
            "with --methods, or give `--methods all`");
}
