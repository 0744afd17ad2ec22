#include "profile/wake_sums.h"

#include <assert.h>

#include "profile/calls.h"
#include "profile/lock_sums.h"
#include "profile/part_tally.h"
#include "profile/waits.h"

enum side_parts {
    WAITER_PARTS = 0, /* its thread, and then its stack */
    WAKER_PARTS = 2,
};

struct adder {
    const struct view *view;
    struct call_tree tree;
    uint32_t *own_nodes; /* by stack, plus one; 0 until it is needed */
    struct intern_table keys;
    struct part_tally parts;
    wake_sum_list sums;
};

struct side_key {
    uint32_t program, call, line;
};

static uint32_t own_node(struct adder *adder, uint32_t stack)
{
    const struct view *view = adder->view;
    if (!adder->own_nodes[stack]) {
        uint32_t own = (uint32_t)(own_node_of(view, stack) - view->nodes.items);
        adder->own_nodes[stack] = (own ?: view->stacks.items[stack].node) + 1;
    }
    return adder->own_nodes[stack] - 1;
}

static struct side_key side_key(struct adder *adder, uint32_t thread, uint32_t stack)
{
    uint32_t node = own_node(adder, stack);
    return (struct side_key){.program =
                                 (uint32_t)profile_process_of(adder->view->profile, thread)->name,
                             .call = adder->tree.of_node[node],
                             .line = adder->view->nodes.items[node].line};
}

static void add_to_side(struct adder *adder, uint32_t sum, enum side_parts parts,
                        struct wake_side seen, uint64_t wait_ns)
{
    struct wake_sum *whole = &adder->sums.items[sum];
    struct wake_side *side = parts == WAITER_PARTS ? &whole->waiter : &whole->waker;
    struct standing thread = part_tally_add(&adder->parts, sum, parts, seen.thread, wait_ns);
    side->thread_count += thread.is_new;
    if (thread.leads)
        side->thread = seen.thread;
    if (part_tally_add(&adder->parts, sum, parts + 1, seen.stack, wait_ns).leads) {
        side->stack = seen.stack;
        side->node = own_node(adder, seen.stack);
    }
}

static void add_wake(struct adder *adder, const struct wake *wake)
{
    const struct view *view = adder->view;
    struct profile_sample wait = wake_as_sample(wake);
    uint64_t wait_ns = view_spread_ns(view, &wait, wake->weight_ns);
    if (!wait_ns)
        return;
    struct wake_sum blank = {.waker_kind = (enum spr_waker)wake->waker,
                             .cause = wait_cause_of(&view->wait_causes, &wait),
                             .syscall = sample_syscall(view->profile, &wait)};
    const struct {
        struct side_key waiter, waker;
        uint32_t waker_kind, cause, syscall;
    } key = {side_key(adder, wake->thread, wake->stack),
             side_key(adder, wake->waker_thread, wake->waker_stack), blank.waker_kind, blank.cause,
             blank.syscall};
    uint32_t sum = intern(&adder->keys, &key, sizeof key, NULL) - 1;
    if (sum == adder->sums.count)
        vec_push(&adder->sums, blank);
    assert(adder->sums.items);
    adder->sums.items[sum].wait_ns += wait_ns;
    vec_push(&adder->sums.items[sum].wakes, (uint32_t)(wake - view->profile->wakes.wakes.items));
    add_to_side(adder, sum, WAITER_PARTS,
                (struct wake_side){.thread = wake->thread, .stack = wake->stack}, wait_ns);
    if (wake->waker_thread)
        add_to_side(adder, sum, WAKER_PARTS,
                    (struct wake_side){.thread = wake->waker_thread, .stack = wake->waker_stack},
                    wait_ns);
}

static int compare_sums(const void *left, const void *right)
{
    const struct wake_sum *a = left;
    const struct wake_sum *b = right;
    int order = COMPARE(b->leads, a->leads) ?: COMPARE(b->wait_ns, a->wait_ns);
    order = order ?: COMPARE(a->waiter.stack, b->waiter.stack);
    return order ?: COMPARE(a->waker.stack, b->waker.stack);
}

wake_sum_list wake_sums(const struct view *view)
{
    const struct profile *profile = view->profile;
    if (!profile->wakes.wakes.count)
        return (wake_sum_list){0};
    AUTO_FREE uint32_t *own_nodes = ecalloc(profile->stacks.count, sizeof *own_nodes);
    struct adder adder = {.view = view, .own_nodes = own_nodes};
    call_tree_init(&adder.tree, view);
    vec_each(wake, &profile->wakes.wakes)
        add_wake(&adder, wake);
    call_tree_deinit(&adder.tree);
    intern_deinit(&adder.keys);
    part_tally_deinit(&adder.parts);
    vec_each(sum, &adder.sums)
        sum->leads = sum->cause != WAIT_IDLE && wait_is_long(view, sum->wait_ns);
    vec_sort(&adder.sums, compare_sums);
    return adder.sums;
}

void wake_sums_deinit(wake_sum_list *sums)
{
    vec_each(sum, sums)
        vec_deinit(&sum->wakes);
    vec_deinit(sums);
}
