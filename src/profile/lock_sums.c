#include "profile/lock_sums.h"

#include "base/intern.h"

/* What a sum has in several forms. */
enum part {
    WAITER,
    WAITER_STACK,
    HOLDER,
    HOLDER_LINE,
    PART_COUNT
};

struct leaders {
    uint64_t wait_ns[PART_COUNT];
};

struct adder {
    const struct view *view;
    enum lock_grouping grouping;
    struct intern_table sum_keys, part_keys;
    lock_sum_list sums;
    VEC(struct leaders) leaders; /* of each sum */
    VEC(uint64_t) part_ns;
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
    struct profile_sample span = {.time_ns = wait->time_ns,
                                  .value = wait->span_ns,
                                  .thread = (uint32_t)wait->thread,
                                  .stack = (uint32_t)wait->stack,
                                  .kind = VALUE_WAIT};
    uint64_t span_ns = view_value(view, &span);
    if (!span_ns || !is_for_a_lock(view, &span, hold))
        return 0;
    if (span_ns == wait->span_ns)
        return wait->weight_ns;
    return (uint64_t)((double)wait->weight_ns * (double)span_ns / (double)wait->span_ns);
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
    vec_extend(&adder->leaders, number);
    return number - 1;
}

struct standing {
    bool is_new, leads;
};

/* Adds time to one form of a part of a sum. */
static struct standing add_to_part(struct adder *adder, uint32_t index, enum part part,
                                   uint64_t form, uint64_t wait_ns)
{
    const uint64_t key[] = {index, part, form};
    struct standing standing;
    uint32_t number = intern(&adder->part_keys, key, sizeof key, &standing.is_new);
    vec_extend(&adder->part_ns, number);
    adder->part_ns.items[number - 1] += wait_ns;
    uint64_t *most_ns = &adder->leaders.items[index].wait_ns[part];
    standing.leads = adder->part_ns.items[number - 1] > *most_ns;
    *most_ns = max_u64(*most_ns, adder->part_ns.items[number - 1]);
    return standing;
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
    sum->estimated_ns += hold->is_estimate ? wait_ns : 0;
    if (add_to_part(adder, index, WAITER, wait->thread, wait_ns).is_new)
        vec_push(&sum->waiters, (uint32_t)wait->thread);
    if (add_to_part(adder, index, WAITER_STACK, wait->stack, wait_ns).leads)
        sum->waiter_stack = (uint32_t)wait->stack;
    if (!hold->thread)
        return;
    struct standing holder = add_to_part(adder, index, HOLDER, hold->thread, wait_ns);
    sum->holder_count += holder.is_new;
    if (holder.leads)
        sum->hold.thread = hold->thread;
    uint32_t line = own_node_of(adder->view, hold->stack)->line;
    if (add_to_part(adder, index, HOLDER_LINE, line, wait_ns).leads)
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
    intern_deinit(&adder.part_keys);
    vec_deinit(&adder.leaders);
    vec_deinit(&adder.part_ns);
    vec_sort(&adder.sums, compare_sums);
    return adder.sums;
}

void lock_sums_deinit(lock_sum_list *sums)
{
    vec_each(sum, sums)
        vec_deinit(&sum->waiters);
    vec_deinit(sums);
}
