#include "profile/wakers.h"

#include <inttypes.h>

#include "profile/lock_sums.h"
#include "profile/path_names.h"
#include "profile/wake_sums.h"

static const struct {
    const char *name, *text;
} wakers[SPR_WAKER_COUNT] = {
    [SPR_WAKER_UNSEEN] = {"not seen", "its waker was not seen"},
    [SPR_WAKER_NONE] = {"not woken", "not yet woken when sampling stopped"},
    [SPR_WAKER_THREAD] = {"thread"},
    [SPR_WAKER_OTHER_PROCESS] = {"another process", "woken by another process"},
    [SPR_WAKER_TIMER] = {"timer", "woken by a timer"},
    [SPR_WAKER_DISK] = {"disk", "woken by a disk"},
    [SPR_WAKER_NETWORK] = {"network", "woken by the network"},
    [SPR_WAKER_KERNEL] = {"the kernel", "woken by the kernel"},
};

struct builder {
    const struct view *view;
    struct event_tables *tables;
    struct path_names waiter_names, waker_names;
    struct map held_up; /* the functions that wait for a lock whose holder is known */
};

static struct wake_party party_of(const struct view *view, const struct wake_side *side)
{
    const struct profile *profile = view->profile;
    const struct spr_thread *thread = &profile->threads.items[side->thread];
    const struct spr_process *process = profile_process_of(profile, side->thread);
    return (struct wake_party){.process = profile_text(profile, process->name),
                               .thread = profile_text(profile, thread->name),
                               .function = view_function(view, side->node)->name,
                               .pid = process->pid,
                               .tid = thread->tid,
                               .threads = side->thread_count,
                               .stack = side->stack};
}

/* "app/worker (12 or 3 more) in take (queue.c:9) < work". */
static char *party_text(const struct wake_party *party, const struct path_names *names,
                        uint32_t node)
{
    bool is_namesake = text_equal(party->process, party->thread);
    AUTO_FREE char *others =
        party->threads > 1 ? easprintf(" or %" PRIu64 " more", party->threads - 1) : estrdup("");
    AUTO_FREE char *path = path_names_text(names, node);
    return easprintf("%s%s%s (%" PRIu64 "%s)%s%s", party->process, is_namesake ? "" : "/",
                     is_namesake ? "" : party->thread, party->tid, others, *path ? " in " : "",
                     path);
}

static void add_row(struct builder *builder, const struct wake_sum *sum)
{
    const struct view *view = builder->view;
    uint32_t function = view->nodes.items[sum->waiter.node].function;
    struct event_row row = {
        .total_ns = sum->wait_ns,
        .kind = wakers[sum->waker_kind].name,
        .detail = wakers[sum->waker_kind].text,
        .wake = {.waiter = party_of(view, &sum->waiter),
                 .waker = party_of(view, &sum->waker),
                 .syscall = profile_text(view->profile, sum->syscall),
                 .idle = sum->cause == WAIT_IDLE,
                 .names_a_holder = sum->waker.thread &&
                                   !view->has_only_ticks.items[sum->waiter.thread] &&
                                   sum->cause != WAIT_IDLE && sum->cause != WAIT_JOIN &&
                                   !map_get(&builder->held_up, function).number}};
    AUTO_FREE char *waiter = party_text(&row.wake.waiter, &builder->waiter_names, sum->waiter.node);
    row.name = event_tables_keep(builder->tables,
                                 easprintf("%s: %s%s", waiter,
                                           *row.wake.syscall ? row.wake.syscall : "a fault or stop",
                                           row.wake.idle ? ", idle" : ""));
    if (sum->waker.thread) {
        AUTO_FREE char *waker = party_text(&row.wake.waker, &builder->waker_names, sum->waker.node);
        row.detail = event_tables_keep(builder->tables, easprintf("woken by %s", waker));
    }
    vec_push(&builder->tables->rows[TABLE_WAKERS], row);
}

void wakers_add_table(struct event_tables *tables, const struct view *view)
{
    struct builder builder = {
        .view = view, .tables = tables, .waiter_names.view = view, .waker_names.view = view};
    vec_each(row, &tables->rows[TABLE_HOLDERS])
        if (row->holder.tid)
            map_put_number(&builder.held_up, own_node_of(view, row->stack)->function, 1);
    wake_sum_list sums = wake_sums(view);
    vec_each(sum, &sums) {
        path_names_add(&builder.waiter_names, sum->waiter.node);
        path_names_add(&builder.waker_names, sum->waker.node);
    }
    vec_each(sum, &sums)
        add_row(&builder, sum);
    wake_sums_deinit(&sums);
    path_names_deinit(&builder.waiter_names);
    path_names_deinit(&builder.waker_names);
    map_deinit(&builder.held_up);
}

const char *wakers_shortfall(const struct profile *profile)
{
    if (profile->wakes.wakes.count || text_equal(profile_text(profile, profile->run.engine), "bpf"))
        return NULL;
    return "wakers are recorded only with --engine bpf, which needs root";
}
