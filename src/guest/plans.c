/* Tells the preloaded library what to do with each module. A module is planned once, however many
 * processes load it. */
#include <errno.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "base/text.h"
#include "guest/state.h"
#include "unwind/table.h"

enum {
    MAX_SERIAL = (1 << (64 - KEY_SERIAL_SHIFT)) - 1
};

static const struct mapping *mapping_at(const struct guest *guest, uint64_t bias)
{
    vec_each(mapping, &guest->process.space.mappings)
        if (mapping->region.table && mapping->region.bias == bias)
            return mapping;
    return NULL;
}

static struct module *module_at(const struct guest *guest, uint64_t bias)
{
    const struct mapping *mapping = mapping_at(guest, bias);
    return mapping ? mapping->module : NULL;
}

/* 0 if the module has no plan. */
static uint64_t serial_of(const struct guests *guests, const struct module *module)
{
    return map_get(&guests->serials, (uintptr_t)module).number;
}

static void add_plan(struct guests *guests, struct trace_plan *plan)
{
    vec_push(&guests->plans, plan);
    map_put_number(&guests->serials, (uintptr_t)plan->module, guests->plans.count);
    guests->matched_methods |= plan->matched_methods;
}

bool guests_prepare_plan(struct guests *guests, pid_t pid, uint64_t bias)
{
    if (!guests->planner)
        return true;
    struct trace_plan *finished = planner_take(guests->planner);
    if (finished)
        add_plan(guests, finished);
    guests_refresh_maps(guests, pid);
    const struct mapping *mapping = mapping_at(guest_for(guests, pid), bias);
    if (!mapping || serial_of(guests, mapping->module) || guests->plans.count >= MAX_SERIAL - 1)
        return true;
    struct module *module = mapping->module;
    const struct trace_choice *choice = planner_choice(guests->planner);
    if (!trace_plan_is_needed(module, choice)) {
        add_plan(guests, trace_plan_create(module, -1, (struct debug_search){0}, choice));
        return true;
    }
    if (!planner_module(guests->planner)) {
        struct mapped_code code = {mapping->start,  mapping->end,   mapping->offset,
                                   mapping->device, mapping->inode, module->path};
        planner_start(guests->planner, module, modules_reopen(pid, &code), pid);
    }
    return false;
}

static bool write_orders(const struct trace_plan *plan, uint64_t serial, uint64_t bias,
                         uint64_t area, struct patch_order *order)
{
    struct code text = elf_file_segment(unwind_table_file(plan->module->table), plan->text_start);
    uint64_t trampoline = area - bias;
    vec_each(patch, &plan->patches) {
        if (!arch_write_patch(&text, patch, trampoline += TRAMPOLINE_SIZE, area - bias, bias,
                              order))
            return false;
        memcpy(order++->trampoline + TRAMPOLINE_KEY,
               &(uint64_t){serial << KEY_SERIAL_SHIFT | patch->function}, sizeof(uint64_t));
    }
    return true;
}

int guests_plan(struct guests *guests, pid_t pid, uint64_t bias, uint64_t area)
{
    uint64_t serial = serial_of(guests, module_at(guest_for(guests, pid), bias));
    const struct trace_plan *plan = serial ? guests->plans.items[serial - 1] : NULL;
    if (!plan || !plan->traced_count)
        return -1;
    struct module_plan header = {
        serial,          guests->clock.uses_ticks,     plan->text_start,
        plan->text_size, trace_plan_bitmap_size(plan), plan->patches.count};
    size_t order_count = area ? plan->patches.count : 0;
    AUTO_FREE struct patch_order *orders = ecalloc(order_count, sizeof *orders);
    if (area && !write_orders(plan, serial, bias, area, orders))
        return -1;
    if (area)
        detours_add_area(guests, pid, (struct trampoline_area){area, bias, plan});
    const struct iovec parts[] = {{&header, sizeof header},
                                  {plan->bitmap, header.bitmap_size},
                                  {orders, order_count * sizeof *orders}};
    AUTO_CLOSE int fd = memfd_create("sprof-plan", MFD_CLOEXEC);
    size_t size = parts[0].iov_len + parts[1].iov_len + parts[2].iov_len;
    return writev(fd, parts, COUNT_OF(parts)) == (ssize_t)size ? fd_take(&fd) : -1;
}

void guests_note_failed_plan(struct guests *guests, pid_t pid, uint64_t bias, int errnum)
{
    const struct module *module = module_at(guest_for(guests, pid), bias);
    const char *cause = errnum == ENOTSUP  ? "the program runs with a shadow stack"
                        : errnum == EILSEQ ? "its code in memory is not that of its file"
                        : errnum == ERANGE ? "there is no free memory near it"
                                           : strerror(errnum);
    AUTO_FREE char *note =
        errnum ? easprintf("%s could not be patched, so its calls were not counted: %s",
                           module ? path_name(module->path) : "a module", cause)
               : estrdup("calls in libraries that were loaded with dlopen were not counted: this "
                         "loader cannot be followed");
    spr_write_note(guests->output.writer, 0, "%s", note);
}

uint32_t plans_stack_of(struct guests *guests, const struct guest *guest, uint32_t caller,
                        uint64_t key)
{
    uint64_t serial = key >> KEY_SERIAL_SHIFT;
    if (!serial || serial > guests->plans.count)
        return 0;
    return stacks_intern_call(guests->output.stacks, &guest->process, caller,
                              guests->plans.items[serial - 1]->module,
                              key & ((UINT64_C(1) << KEY_SERIAL_SHIFT) - 1));
}

void plans_write_outcome(struct guests *guests)
{
    struct spr_writer *writer = guests->output.writer;
    size_t traced_count = 0;
    size_t left_out_count = 0;
    vec_each(plan, &guests->plans) {
        traced_count += (*plan)->traced_count;
        left_out_count += (*plan)->left_out.count;
        vec_each(entry, &(*plan)->left_out)
            SPR_WRITE(
                writer, SPR_UNTRACED, untraced, spr_write_string(writer, (*plan)->module->path),
                spr_write_string(writer, entry->name), spr_write_string(writer, entry->reason));
    }
    const char *methods = planner_choice(guests->planner)->filter->methods;
    AUTO_FREE char *unmatched = methods_unmatched(methods, guests->matched_methods);
    if (guests->plans.count && unmatched)
        spr_write_note(writer, 0,
                       "--methods %s named no function, so nothing was counted for it; check the "
                       "name, and that it is not always inlined or stripped",
                       unmatched);
    else if (guests->plans.count && !traced_count && !left_out_count)
        spr_write_note(
            writer, 0,
            "no traceable function has debug information, so no calls were counted; build with -g, "
            "or name functions with --methods");
}
