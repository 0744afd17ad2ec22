#include "profile/lock_sums.h"

#include "profile/part_tally.h"

/* What a sum has in several forms. */
enum part {
    WAITER,
    WAITER_STACK,
    HOLDER,
    HOLDER_LINE,
};

struct adder {
    const struct view *view;
    enum lock_grouping grouping;
    struct intern_table sum_keys;
    lock_sum_list sums;
    struct part_tally parts;
};

/* A static link puts libc in the program's module, where only the want of source tells it apart. */
const struct node *own_node_of(const struct view *view, uint64_t stack)
{
    uint32_t own = view_own_node(view, view->stacks.items[stack].node);
    const char *module = view_function(view, own)->module;
    if (!*module) /* a marker, such as [not sampled] */
        return &view->nodes.items[0];
    for (uint32_t node = own; node && text_equal(view_function(view, node)->module, module);
         node = view->nodes.items[node].parent)
        if (*view_function(view, node)->file && !function_is_runtime(view_function(view, node)))
            return &view->nodes.items[node];
    return &view->nodes.items[own];
}

static struct function leaf_function(const struct profile *profile, uint32_t stack)
{
    const struct frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
    return profile_function(profile, profile->sites.items[frame->site].function);
}

/* Whether the program made the call itself, perhaps through syscall(). The runtime's futexes that
 * show no sign of a lock are for barriers, futures and the like. */
static bool is_own_call(const struct profile *profile, uint32_t stack)
{
    struct function function = leaf_function(profile, stack);
    if (text_equal(function.name, "syscall"))
        function = leaf_function(profile, profile->stacks.items[stack].caller);
    return *function.module && !function_is_runtime(&function);
}

static bool is_for_a_lock(const struct view *view, const struct profile_sample *sample,
                          const struct spr_hold *hold)
{
    enum wait_cause cause = wait_cause_of(&view->wait_causes, sample);
    if (hold->thread || cause == WAIT_LOCK)
        return true;
    return cause == WAIT_OTHER &&
           (hold->kind != SPR_ANY_FUTEX || is_own_call(view->profile, sample->stack));
}

static uint64_t shown_ns(const struct view *view, const struct spr_lock_wait *wait,
                         const struct spr_hold *hold)
{
    struct profile_sample span = lock_wait_as_sample(wait);
    uint64_t wait_ns = view_spread_ns(view, &span, wait->weight_ns);
    return wait_ns && is_for_a_lock(view, &span, hold) ? wait_ns : 0;
}

static uint32_t sum_index(struct adder *adder, const struct spr_lock_wait *wait,
                          const struct spr_hold *hold)
{
    struct {
        uint64_t lock, state, syscall, holder, holder_line, waiter, waiter_line;
    } key = {.lock = hold->lock};
    if (adder->grouping >= BY_HOLDER) {
        const struct node *holder = own_node_of(adder->view, hold->stack);
        key.state = hold->state;
        key.syscall = hold->syscall;
        key.holder = holder->function;
        key.holder_line = hold->state == SPR_HOLDER_WAITING ? holder->line : 0;
    }
    if (adder->grouping >= BY_WAITER) {
        const struct node *waiter = own_node_of(adder->view, wait->stack);
        key.waiter = waiter->function;
        key.waiter_line = waiter->line;
    }
    uint32_t number = intern(&adder->sum_keys, &key, sizeof key, NULL);
    if (number > adder->sums.count)
        vec_push(&adder->sums, (struct lock_sum){.hold = *hold});
    return number - 1;
}

static void add_wait(struct adder *adder, const struct spr_lock_wait *wait)
{
    const struct spr_hold *hold = &adder->view->profile->locks.holds.items[wait->hold];
    uint64_t wait_ns = shown_ns(adder->view, wait, hold);
    if (!wait_ns)
        return;
    uint32_t index = sum_index(adder, wait, hold);
    struct lock_sum *sum = &adder->sums.items[index];
    sum->wait_ns += wait_ns;
    vec_push(&sum->waits, (uint32_t)(wait - adder->view->profile->locks.waits.items));
    sum->estimated_ns += hold->is_estimate ? wait_ns : 0;
    if (part_tally_add(&adder->parts, index, WAITER, wait->thread, wait_ns).is_new)
        vec_push(&sum->waiters, (uint32_t)wait->thread);
    if (part_tally_add(&adder->parts, index, WAITER_STACK, wait->stack, wait_ns).leads)
        sum->waiter_stack = (uint32_t)wait->stack;
    if (!hold->thread)
        return;
    struct standing holder = part_tally_add(&adder->parts, index, HOLDER, hold->thread, wait_ns);
    sum->holder_count += holder.is_new;
    if (holder.leads)
        sum->hold.thread = hold->thread;
    uint32_t line = own_node_of(adder->view, hold->stack)->line;
    if (part_tally_add(&adder->parts, index, HOLDER_LINE, line, wait_ns).leads)
        sum->hold.stack = hold->stack;
}

static int compare_sums(const void *left, const void *right)
{
    const struct lock_sum *a = left;
    const struct lock_sum *b = right;
    return COMPARE(b->wait_ns, a->wait_ns) ?: COMPARE(a->hold.lock, b->hold.lock);
}

lock_sum_list lock_sums(const struct view *view, enum lock_grouping grouping)
{
    struct adder adder = {.view = view, .grouping = grouping};
    vec_each(wait, &view->profile->locks.waits)
        add_wait(&adder, wait);
    intern_deinit(&adder.sum_keys);
    part_tally_deinit(&adder.parts);
    vec_sort(&adder.sums, compare_sums);
    return adder.sums;
}

void lock_sums_deinit(lock_sum_list *sums)
{
    vec_each(sum, sums) {
        vec_deinit(&sum->waiters);
        vec_deinit(&sum->waits);
    }
    vec_deinit(sums);
}
