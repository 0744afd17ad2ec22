#include "samplers/sites.h"

#include "base/numbers.h"
#include "target/memory_image.h"

enum {
    MOST_UNCUT_SITES = 8 /* each takes a read before every stop */
};

void sites_deinit(struct sites *sites)
{
    vec_each(site, &sites->all)
        vec_deinit(&site->slots);
    vec_deinit(&sites->all);
}

static const struct code_region *find_code(const void *space, uint64_t address)
{
    const struct mapping *mapping = address_space_find(space, address);
    return mapping ? &mapping->region : NULL;
}

/* Other words that point to code will not do: they may be left from earlier calls. */
static void find_slots(struct site *site, const struct stack_copy *stack,
                       const struct thread *thread)
{
    struct unwinder *unwinder = unwinder_create();
    struct walk walk = {0};
    struct unwind_input input = {.regs = &site->regs,
                                 .stack = stack,
                                 .find_code = find_code,
                                 .context = &thread->process->space,
                                 .process = {thread_read_memory, thread}};
    unwind(unwinder, &input, &walk);
    for (size_t i = 1; i < walk.addresses.count; i++) {
        struct return_slot slot = {.address = unwinder_return_slot(unwinder, i)};
        if (stack_copy_read(stack, slot.address, &slot.value) &&
            arch_strip_signature(slot.value) == walk.addresses.items[i] + 1)
            vec_push(&site->slots, slot);
    }
    vec_deinit(&walk.addresses);
    unwinder_destroy(unwinder);
}

static struct site *oldest_uncut(const struct sites *sites)
{
    struct site *oldest = NULL;
    vec_each(site, &sites->all)
        if (site->kind != SITE_CUT && (!oldest || site->seen_ns < oldest->seen_ns))
            oldest = site;
    return oldest;
}

void sites_add(struct sites *sites, struct site site, const struct stack_copy *stack,
               const struct thread *thread)
{
    find_slots(&site, stack, thread);
    /* With no slot it would seem live for ever, and only a cut is worth that. */
    if (!site.slots.count && site.kind == SITE_LONG)
        return;
    struct site *oldest = oldest_uncut(sites);
    if (oldest && sites->all.count - sites_count(sites, SITE_CUT) >= MOST_UNCUT_SITES)
        sites_remove(sites, oldest);
    vec_push(&sites->all, site);
}

void sites_remove(struct sites *sites, struct site *site)
{
    size_t index = (size_t)(site - sites->all.items);
    vec_deinit(&site->slots);
    vec_swap_remove(&sites->all, index);
}

size_t sites_count(const struct sites *sites, enum site_kind kind)
{
    size_t count = 0;
    vec_each(site, &sites->all)
        count += site->kind == kind;
    return count;
}

static bool holds_slot(const struct stack_copy *stack, const struct return_slot *slot)
{
    uint64_t word;
    return stack_copy_read(stack, slot->address, &word) && word == slot->value;
}

bool site_is_in_copy(const struct site *site, const struct stack_copy *stack)
{
    vec_each(slot, &site->slots) {
        uint64_t word;
        if (stack_copy_read(stack, slot->address, &word) && word != slot->value)
            return false;
    }
    return true;
}

struct site *sites_find(const struct sites *sites, const struct regs *regs,
                        const struct stack_copy *stack)
{
    vec_each(site, &sites->all)
        if (site->regs.value[ARCH_REG_SP] == regs->value[ARCH_REG_SP] &&
            site->regs.value[ARCH_REG_PC] == regs->value[ARCH_REG_PC] &&
            site_is_in_copy(site, stack))
            return site;
    return NULL;
}

static bool is_live(const struct site *site, pid_t tid)
{
    uint8_t bytes[ARCH_PAGE_BYTES];
    struct stack_copy page = {0};
    vec_each(slot, &site->slots) {
        if (!stack_window_holds(&page.first, slot->address)) {
            size_t size = max_u64(sizeof bytes - slot->address % sizeof bytes, sizeof slot->value);
            page.first = (struct stack_window){slot->address,
                                               memory_read(tid, slot->address, bytes, size), bytes};
        }
        if (!holds_slot(&page, slot))
            return false;
    }
    return true;
}

struct site *sites_find_live(const struct sites *sites, pid_t tid)
{
    struct site *found = NULL;
    vec_each(site, &sites->all)
        if ((!found || site->kind > found->kind) && is_live(site, tid))
            found = site;
    return found;
}
