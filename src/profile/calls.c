#include "profile/calls.h"

#include "base/intern.h"
#include "profile/recursion.h"

void call_tree_init(struct call_tree *tree, const struct view *view)
{
    *tree = (struct call_tree){.of_node = ecalloc(view->nodes.count, sizeof *tree->of_node)};
    vec_extend(&tree->calls, 1);
    struct map known = {0};
    for (size_t id = 1; id < view->nodes.count; id++) {
        const struct node *node = &view->nodes.items[id];
        uint32_t parent = tree->of_node[node->parent];
        uint32_t call = intern_u64(&known, map_pair(parent, node->function));
        if (call == tree->calls.count)
            vec_push(&tree->calls, (struct call){.parent = parent,
                                                 .function = node->function,
                                                 .depth = tree->calls.items[parent].depth + 1});
        tree->of_node[id] = call;
        values_add(&tree->calls.items[call].self, node->self);
    }
    map_deinit(&known);
    for (struct call *call = vec_last(&tree->calls); call > tree->calls.items; call--) {
        values_add(&call->total, call->self);
        values_add(&tree->calls.items[call->parent].total, call->total);
    }
}

void call_tree_deinit(struct call_tree *tree)
{
    vec_deinit(&tree->calls);
    free(tree->of_node);
}

uint32_t *call_tree_path(const struct call_tree *tree, uint32_t call)
{
    uint32_t *path = ecalloc(tree->calls.items[call].depth, sizeof *path);
    for (; call; call = tree->calls.items[call].parent)
        path[tree->calls.items[call].depth - 1] = tree->calls.items[call].function;
    return path;
}

/* Some time on its way through the tree: it has got to `call`. */
struct strand {
    uint32_t function, call;
    struct values self, total;
};

typedef VEC(struct strand) strand_list;

/* A row that is yet to be written, and the strands that go on below it. */
struct branch {
    struct row row;
    uint64_t total;
    strand_list below;
};

struct tree_writer {
    const struct view *view;
    struct call_tree tree;
    enum tree_direction direction;
    const struct measure *measure;
    uint64_t least;
    strand_list *children; /* for a top-down tree: of each call */
    VEC(struct branch) pending;
};

static int compare_strands(const void *a, const void *b)
{
    return COMPARE(((const struct strand *)a)->function, ((const struct strand *)b)->function);
}

static int compare_branches(const void *left, const void *right)
{
    const struct branch *a = left;
    const struct branch *b = right;
    return COMPARE(a->total, b->total) ?: strcmp(b->row.name, a->row.name);
}

static void continue_strand(struct tree_writer *writer, const struct strand *strand,
                            strand_list *below)
{
    uint32_t parent = writer->tree.calls.items[strand->call].parent;
    if (writer->direction == TREE_TOP_DOWN)
        vec_append(below, writer->children[strand->call].items,
                   writer->children[strand->call].count);
    else if (parent)
        vec_push(below, (struct strand){.function = writer->tree.calls.items[parent].function,
                                        .call = parent,
                                        .total = strand->total});
}

/* Makes a branch of the strands in each function, and stacks them with the greatest on top. */
static void push_branches(struct tree_writer *writer, strand_list *strands, uint64_t depth)
{
    size_t base = writer->pending.count;
    vec_sort(strands, compare_strands);
    for (size_t first = 0, end; first < strands->count; first = end) {
        uint32_t function = strands->items[first].function;
        struct branch branch = {.row = row_for_function(&writer->view->functions.items[function])};
        branch.row.depth = depth;
        for (end = first; end < strands->count && strands->items[end].function == function; end++) {
            values_add(&branch.row.self, strands->items[end].self);
            values_add(&branch.row.total, strands->items[end].total);
        }
        branch.total = values_sum(branch.row.total, writer->measure);
        if (!branch.total || branch.total < writer->least)
            continue;
        for (size_t i = first; i < end; i++)
            continue_strand(writer, &strands->items[i], &branch.below);
        vec_push(&writer->pending, branch);
    }
    if (writer->pending.count > base)
        qsort(writer->pending.items + base, writer->pending.count - base, sizeof(struct branch),
              compare_branches);
}

row_list rows_of_tree(const struct view *view, enum tree_direction direction,
                      const struct measure *measure, uint64_t least)
{
    struct tree_writer writer = {
        .view = view, .direction = direction, .measure = measure, .least = least};
    call_tree_init(&writer.tree, view);
    writer.children = ecalloc(writer.tree.calls.count, sizeof *writer.children);
    for (uint32_t id = 1; id < writer.tree.calls.count; id++) {
        const struct call *call = &writer.tree.calls.items[id];
        bool is_top_down = direction == TREE_TOP_DOWN;
        struct strand strand = {.function = call->function,
                                .call = id,
                                .self = call->self,
                                .total = is_top_down ? call->total : call->self};
        if (values_sum(strand.total, measure))
            vec_push(&writer.children[is_top_down ? call->parent : 0], strand);
    }
    row_list rows = {0};
    push_branches(&writer, &writer.children[0], 0);
    while (writer.pending.count) {
        struct branch branch = writer.pending.items[--writer.pending.count];
        vec_push(&rows, branch.row);
        push_branches(&writer, &branch.below, branch.row.depth + 1);
        vec_deinit(&branch.below);
    }
    for (size_t id = 0; id < writer.tree.calls.count; id++)
        vec_deinit(&writer.children[id]);
    free(writer.children);
    vec_deinit(&writer.pending);
    call_tree_deinit(&writer.tree);
    return rows;
}

/* A call's key is the neighbour across it, or 0 if it is not one of those asked for. */
static void add_neighbours(const struct view *view, const bool *matches, enum relation relation,
                           struct row *rows)
{
    CLEANUP(call_tree_deinit) struct call_tree tree;
    call_tree_init(&tree, view);
    const struct call *calls = tree.calls.items;
    AUTO_FREE struct tree_entry *entries = ecalloc(tree.calls.count, sizeof *entries);
    for (size_t id = 1; id < tree.calls.count; id++) {
        uint32_t callee = calls[id].function;
        uint32_t caller = calls[calls[id].parent].function;
        entries[id].parent = calls[id].parent;
        if (matches[relation == CALLERS ? callee : caller])
            entries[id].key = relation == CALLERS ? caller : callee;
    }
    tree_find_outermost(entries, tree.calls.count, view->functions.count);
    for (size_t id = 1; id < tree.calls.count; id++) {
        values_add(&rows[entries[id].key].self, calls[id].self);
        if (entries[id].key && entries[id].is_outermost)
            values_add(&rows[entries[id].key].total, calls[id].total);
    }
}

static int compare_totals(const void *a, const void *b, void *measure)
{
    return COMPARE(values_sum(((const struct row *)b)->total, measure),
                   values_sum(((const struct row *)a)->total, measure));
}

struct error *rows_of_neighbours(const struct view *view, const char *pattern,
                                 enum relation relation, const struct measure *measure,
                                 row_list *rows)
{
    AUTO_FREE bool *matches = view_match_functions(view, pattern);
    if (!matches)
        return error_no_function(view, pattern);
    AUTO_FREE struct row *sums = ecalloc(view->functions.count, sizeof *sums);
    for (size_t id = 1; id < view->functions.count; id++)
        sums[id] = row_for_function(&view->functions.items[id]);
    add_neighbours(view, matches, relation, sums);
    qsort_r(sums, view->functions.count, sizeof *sums, compare_totals, (void *)measure);
    for (size_t i = 0; i < view->functions.count; i++)
        if (values_any(sums[i].total))
            vec_push(rows, sums[i]);
    return NULL;
}
