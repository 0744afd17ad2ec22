#include "profile/traced.h"

#include "base/intern.h"
#include "base/numbers.h"
#include "base/text.h"
#include "profile/recursion.h"

/* Parents come before children; entry 0 is the root. */
struct path {
    uint32_t parent, function, thread;
    struct event_row sums;
    uint64_t callee_ns;
};

struct path_tree {
    const struct view *view;
    VEC(struct path) paths;
    struct tree_entry *links; /* by path; the key is its function */
    struct map by_stack;
    struct intern_table keys;
    VEC(uint32_t) unplaced;
};

static uint32_t child_of(struct path_tree *tree, uint32_t parent, uint32_t function,
                         uint32_t thread)
{
    const struct profile *profile = tree->view->profile;
    /* One thread can have several records. */
    const uint64_t key[] = {parent, function, profile->threads.items[thread].tid,
                            profile_process_of(profile, thread)->pid};
    uint32_t id = intern(&tree->keys, key, sizeof key, NULL);
    if (id == tree->paths.count)
        vec_push(&tree->paths, (struct path){.parent = parent,
                                             .function = function,
                                             .thread = thread,
                                             .sums.min_ns = UINT64_MAX});
    return id;
}

/* A function that the filters hide has its caller's path. */
static uint32_t path_of(struct path_tree *tree, uint32_t stack, uint32_t thread)
{
    for (; stack && !map_get(&tree->by_stack, map_pair(thread, stack)).number;
         stack = tree->view->profile->stacks.items[stack].caller)
        vec_push(&tree->unplaced, stack);
    uint32_t path =
        stack ? (uint32_t)map_get(&tree->by_stack, map_pair(thread, stack)).number - 1 : 0;
    while (tree->unplaced.count) {
        stack = tree->unplaced.items[--tree->unplaced.count];
        uint32_t function = tree->view->stacks.items[stack].function;
        path = function ? child_of(tree, path, function, thread) : path;
        map_put_number(&tree->by_stack, map_pair(thread, stack), path + UINT64_C(1));
    }
    return path;
}

static void add_sums(struct event_row *sums, const struct event_row *added)
{
    sums->count += added->count;
    sums->self_ns += added->self_ns;
    sums->sum_ns += added->sum_ns;
    sums->min_ns = min_u64(sums->min_ns, added->min_ns);
    sums->max_ns = max_u64(sums->max_ns, added->max_ns);
}

/* Below [truncated], calls lie inside each other, so only their own time adds up. */
static bool is_pathless(const struct path_tree *tree, const struct path *path)
{
    return path->parent &&
           !*tree->view->functions.items[tree->paths.items[path->parent].function].module;
}

static void tree_init(struct path_tree *tree, const struct view *view, bool by_thread)
{
    *tree = (struct path_tree){.view = view};
    vec_extend(&tree->paths, 1);
    vec_each(calls, &view->profile->calls) {
        const struct stack_view *stack = &view->stacks.items[calls->stack];
        if (!view->thread_is_shown.items[calls->thread] || !stack->in_focus)
            continue;
        uint32_t id =
            path_of(tree, (uint32_t)calls->stack, by_thread ? (uint32_t)calls->thread : 0);
        struct event_row added = {.self_ns = calls->self_ns, .min_ns = UINT64_MAX};
        if (stack->function)
            added = (struct event_row){.count = calls->count,
                                       .self_ns = calls->self_ns,
                                       .sum_ns = calls->total_ns,
                                       .min_ns = calls->shortest - 1,
                                       .max_ns = calls->longest_ns};
        add_sums(&tree->paths.items[id].sums, &added);
    }
    tree->links = ecalloc(tree->paths.count, sizeof *tree->links);
    for (size_t id = tree->paths.count - 1; id > 0; id--) {
        struct path *path = &tree->paths.items[id];
        /* A caller that was still open when the file was cut has only the time of its callees. */
        uint64_t total_ns = max_u64(path->sums.sum_ns, path->callee_ns + path->sums.self_ns);
        path->sums.total_ns = is_pathless(tree, path) ? path->sums.self_ns : total_ns;
        tree->paths.items[path->parent].callee_ns += path->sums.total_ns;
        tree->links[id] = (struct tree_entry){.parent = path->parent, .key = path->function};
    }
    tree_find_outermost(tree->links, tree->paths.count, view->functions.count);
}

static void tree_deinit(struct path_tree *tree)
{
    vec_deinit(&tree->paths);
    free(tree->links);
    vec_deinit(&tree->unplaced);
    map_deinit(&tree->by_stack);
    intern_deinit(&tree->keys);
}

static struct event_row row_of(const struct view *view, uint32_t id, struct event_row row)
{
    const struct function *function = &view->functions.items[id];
    row.id = id;
    row.name = function->name;
    row.module = function->module;
    row.detail = function->file;
    row.line = function->line;
    row.min_ns = row.min_ns == UINT64_MAX ? 0 : row.min_ns;
    row.mean_ns = row.sum_ns / max_u64(row.count, 1);
    return row;
}

static int compare_self(const void *left, const void *right)
{
    const struct event_row *a = left;
    const struct event_row *b = right;
    return COMPARE(b->self_ns, a->self_ns) ?: COMPARE(a->id, b->id);
}

event_row_list traced_functions(const struct view *view)
{
    CLEANUP(tree_deinit) struct path_tree tree;
    tree_init(&tree, view, false);
    AUTO_FREE struct event_row *sums = ecalloc(view->functions.count, sizeof *sums);
    for (size_t id = 0; id < view->functions.count; id++)
        sums[id].min_ns = UINT64_MAX;
    for (size_t id = 1; id < tree.paths.count; id++) {
        const struct path *path = &tree.paths.items[id];
        add_sums(&sums[path->function], &path->sums);
        if (tree.links[id].is_outermost && !is_pathless(&tree, path))
            sums[path->function].total_ns += path->sums.total_ns;
    }
    event_row_list rows = {0};
    for (uint32_t id = 1; id < view->functions.count; id++) {
        sums[id].total_ns = max_u64(sums[id].total_ns, sums[id].self_ns);
        if (*view->functions.items[id].module && (sums[id].count || sums[id].total_ns))
            vec_push(&rows, row_of(view, id, sums[id]));
    }
    vec_sort(&rows, compare_self);
    return rows;
}

struct pending {
    uint64_t tid, total_ns;
    uint32_t path, depth;
};

/* The one to be printed first comes last. */
static int compare_pending(const void *left, const void *right)
{
    const struct pending *a = left;
    const struct pending *b = right;
    int order = COMPARE(b->tid, a->tid) ?: COMPARE(a->total_ns, b->total_ns);
    return order ?: COMPARE(b->path, a->path);
}

event_row_list traced_paths(const struct view *view, bool by_thread)
{
    const struct profile *profile = view->profile;
    CLEANUP(tree_deinit) struct path_tree tree;
    tree_init(&tree, view, by_thread);
    const struct path *paths = tree.paths.items;
    event_row_list rows = {0};
    VEC(struct pending) pending = {0};
    vec_extend(&pending, 1);
    while (pending.count) {
        struct pending next = pending.items[--pending.count];
        const struct path *path = &paths[next.path];
        if (next.path) {
            struct event_row *row = vec_push(&rows, row_of(view, path->function, path->sums));
            row->depth = next.depth - 1;
            row->tid = next.tid;
            row->pid = profile_process_of(profile, path->thread)->pid;
        }
        size_t first = pending.count;
        for (uint32_t id = tree.links[next.path].first_child; id; id = tree.links[id].next_sibling)
            vec_push(&pending, (struct pending){.tid = profile->threads.items[paths[id].thread].tid,
                                                .total_ns = paths[id].sums.total_ns,
                                                .path = id,
                                                .depth = next.depth + 1});
        qsort(pending.items + first, pending.count - first, sizeof next, compare_pending);
    }
    vec_deinit(&pending);
    return rows;
}

event_row_list untraced_functions(const struct view *view)
{
    const struct profile *profile = view->profile;
    event_row_list rows = {0};
    for (int trivial = 0; trivial < 2; trivial++)
        vec_each(entry, &profile->untraced)
            if (text_equal(profile_text(profile, entry->reason), SPR_TRIVIAL) == trivial)
                vec_push(&rows, (struct event_row){.name = profile_text(profile, entry->name),
                                                   .detail = profile_text(profile, entry->reason),
                                                   .module = profile_text(profile, entry->module)});
    return rows;
}

size_t traced_prune(event_row_list *rows, double min_percent)
{
    uint64_t whole_ns = 0;
    vec_each(row, rows)
        whole_ns += row->depth ? 0 : row->total_ns;
    size_t count = rows->count;
    size_t kept = 0;
    vec_each(row, rows)
        if (percent(row->total_ns, whole_ns) >= min_percent)
            rows->items[kept++] = *row;
    rows->count = kept;
    return count - kept;
}
