#include "profile/hot_path.h"

#include "base/text.h"
#include "profile/calls.h"

#define LEAST_PERCENT 10.0 /* of the running time */
#define LEAST_PERCENT_OF_CALLER 20.0

/* By call; to be freed. */
static uint32_t *heaviest_callees(const struct call_tree *tree)
{
    const struct call *calls = tree->calls.items;
    uint32_t *heaviest = ecalloc(tree->calls.count, sizeof *heaviest);
    for (uint32_t id = 1; id < tree->calls.count; id++) {
        uint32_t *best = &heaviest[calls[id].parent];
        if (!*best || values_running(calls[id].total) > values_running(calls[*best].total))
            *best = id;
    }
    return heaviest;
}

static row_list whole_path(const struct view *view)
{
    CLEANUP(call_tree_deinit) struct call_tree tree;
    call_tree_init(&tree, view);
    AUTO_FREE uint32_t *heaviest = heaviest_callees(&tree);
    row_list rows = {0};
    for (uint32_t id = heaviest[0]; id; id = heaviest[id]) {
        const struct call *call = &tree.calls.items[id];
        const struct function *function = &view->functions.items[call->function];
        uint64_t total = values_running(call->total);
        if (percent(total, values_running(view->counts.whole)) < LEAST_PERCENT ||
            percent(total, values_running(tree.calls.items[call->parent].total)) <
                LEAST_PERCENT_OF_CALLER)
            break;
        bool is_main = text_equal(function->name, "main") && !function_is_interpreted(function);
        if (is_main || text_starts_with(function->name, "__libc_start_"))
            rows.count = 0;
        bool starts_up = !rows.count && (function_is_runtime(function) || !*function->module);
        if (starts_up)
            continue;
        struct row *row = vec_push(&rows, row_for_function(function));
        row->self = call->self;
        row->total = call->total;
    }
    return rows;
}

/* What it does not hand on to the next. The two ends always stay. */
static size_t least_telling(const row_list *rows)
{
    size_t least = 1;
    uint64_t least_loss = UINT64_MAX;
    for (size_t i = 1; i + 1 < rows->count; i++) {
        uint64_t loss =
            values_running(rows->items[i].total) - values_running(rows->items[i + 1].total);
        if (loss < least_loss) {
            least = i;
            least_loss = loss;
        }
    }
    return least;
}

row_list rows_of_hot_path(const struct view *view, size_t most)
{
    row_list rows = whole_path(view);
    while (rows.count > most) {
        struct row *row = &rows.items[least_telling(&rows)];
        row[1].skips_callers = true;
        memmove(row, row + 1, (size_t)(vec_last(&rows) - row) * sizeof *row);
        rows.count--;
    }
    for (size_t i = 0; i < rows.count; i++)
        rows.items[i].depth = i;
    return rows;
}
