#include "profile/rows.h"

#include <assert.h>

#include "base/intern.h"
#include "base/text.h"
#include "profile/recursion.h"
#include "profile/traced.h"
#include "profile/waits.h"

struct row_table {
    struct intern_table keys;
    row_list rows;
};

/* The row with this key, which starts as `blank`. It moves when the next one is added. */
static struct row *row_for(struct row_table *table, const void *key, size_t size, struct row blank)
{
    uint32_t number = intern(&table->keys, key, size, NULL);
    if (number > table->rows.count)
        vec_push(&table->rows, blank);
    assert(table->rows.items);
    return &table->rows.items[number - 1];
}

static row_list table_finish(struct row_table *table)
{
    intern_deinit(&table->keys);
    size_t kept = 0;
    vec_each(row, &table->rows)
        if (values_any(row->total) || row->calls)
            table->rows.items[kept++] = *row;
    table->rows.count = kept;
    return table->rows;
}

struct row row_for_function(const struct function *function)
{
    return (struct row){.name = function->name,
                        .module = function->module,
                        .file = function->file,
                        .line = function->line};
}

struct row row_for_line(const struct view *view, const struct node *node)
{
    struct row row = row_for_function(&view->functions.items[node->function]);
    row.file = profile_text(view->profile, node->file);
    row.file_id = node->file;
    row.line = node->line;
    row.column = node->column;
    return row;
}

/* A pseudo-frame that has time of its own stands for a module. */
static const char *module_of(const struct function *function, const struct node *node)
{
    if (*function->module || !values_any(node->self))
        return function->module;
    return function_is_kernel(function) ? "[kernel]" : function->name;
}

/* NULL if the node belongs to no row. */
static struct row *row_of_node(struct row_table *table, const struct view *view,
                               enum grouping grouping, const struct node *node)
{
    const struct function *function = &view->functions.items[node->function];
    if (grouping == BY_FUNCTION)
        return row_for(table, &node->function, sizeof node->function, row_for_function(function));
    if (grouping == BY_LINE) {
        if (!node->line)
            return NULL;
        const uint32_t place[] = {node->file, node->line, node->column};
        struct row *row = row_for(table, place, sizeof place, row_for_line(view, node));
        row->shared |= !text_equal(row->name, function->name);
        return row;
    }
    const char *name = node->file ? profile_text(view->profile, node->file) : function->file;
    if (grouping == BY_MODULE)
        name = module_of(function, node);
    return *name ? row_for(table, name, strlen(name), (struct row){.name = name}) : NULL;
}

/* Labels each shared line with the function that has most of its time: of its own time, or else of
 * that with its callees. `tree` has each node's row. */
static void label_shared_lines(row_list *rows, const struct view *view,
                               const struct tree_entry *tree, const struct values *totals)
{
    struct row_table parts = {0};
    for (size_t id = 1; id < view->nodes.count; id++) {
        if (!tree[id].key || !rows->items[tree[id].key - 1].shared)
            continue;
        const struct node *node = &view->nodes.items[id];
        const uint32_t key[] = {tree[id].key, node->function};
        struct row blank = row_for_function(&view->functions.items[node->function]);
        blank.node = (uint32_t)id;
        struct row *part = row_for(&parts, key, sizeof key, blank);
        values_add(&part->self, node->self);
        values_add(&part->total, tree[id].is_outermost ? totals[id] : node->self);
    }
    row_list sorted = rows_sorted(table_finish(&parts), view->measure);
    for (size_t i = sorted.count; i-- > 0;) {
        struct row *row = &rows->items[tree[sorted.items[i].node].key - 1];
        row->name = sorted.items[i].name;
        row->module = sorted.items[i].module;
    }
    vec_deinit(&sorted);
}

static void add_calls(const struct view *view, struct row_table *table)
{
    event_row_list traced = traced_functions(view);
    vec_each(function, &traced) {
        struct node node = {.function = (uint32_t)function->id};
        row_of_node(table, view, BY_FUNCTION, &node)->calls = function->count;
    }
    vec_deinit(&traced);
}

static row_list rows_of_code(const struct view *view, enum grouping grouping, const bool *chosen,
                             enum detail_level level)
{
    struct row_table table = {0};
    AUTO_FREE struct values *totals = ecalloc(view->nodes.count, sizeof *totals);
    AUTO_FREE struct tree_entry *tree = ecalloc(view->nodes.count, sizeof *tree);
    for (size_t id = view->nodes.count - 1; id > 0; id--) {
        struct node node = view->nodes.items[id];
        values_add(&totals[id], node.self);
        values_add(&totals[node.parent], totals[id]);
        tree[id].parent = node.parent;
        node.column = level == LEVEL_STATEMENT ? node.column : 0;
        bool is_wanted = values_any(totals[id]) && (!chosen || chosen[id]);
        struct row *row = is_wanted ? row_of_node(&table, view, grouping, &node) : NULL;
        if (row) {
            values_add(&row->self, node.self);
            tree[id].key = (uint32_t)(row - table.rows.items) + 1;
        }
    }
    tree_find_outermost(tree, view->nodes.count, table.rows.count + 1);
    for (size_t id = 1; table.rows.count && id < view->nodes.count; id++)
        if (tree[id].key && tree[id].is_outermost)
            values_add(&table.rows.items[tree[id].key - 1].total, totals[id]);
    if (grouping == BY_LINE && table.rows.count)
        label_shared_lines(&table.rows, view, tree, totals);
    if (grouping == BY_FUNCTION && view->profile->is_traced)
        add_calls(view, &table);
    return table_finish(&table);
}

row_list rows_of_lines(const struct view *view, const bool *chosen, enum detail_level level)
{
    return rows_of_code(view, BY_LINE, chosen, level);
}

static void row_add(struct row *row, struct values values)
{
    values_add(&row->self, values);
    values_add(&row->total, values);
}

static row_list rows_of_tasks(const struct view *view, enum grouping grouping)
{
    const struct profile *profile = view->profile;
    struct row_table table = {0};
    for (uint64_t id = 1; id < profile->threads.count; id++) {
        const struct spr_thread *thread = &profile->threads.items[id];
        const struct spr_process *process = profile_process_of(profile, id);
        struct row row = {
            .name = profile_text(profile, grouping == BY_THREAD ? thread->name : process->name),
            .process = profile_text(profile, process->name),
            .command = profile_text(profile, process->command),
            .gist = view->gists.items[thread->process],
            .pid = process->pid,
            .tid = thread->tid,
            .rank = process->rank,
        };
        uint64_t key = grouping == BY_THREAD ? id : thread->process;
        row_add(row_for(&table, &key, sizeof key, row), view->thread_values.items[id]);
    }
    return table_finish(&table);
}

static row_list rows_of_programs(const struct view *view)
{
    struct row_table table = {0};
    row_list processes = rows_of_tasks(view, BY_PROCESS);
    vec_each(process, &processes) {
        struct row *row = row_for(&table, process->name, strlen(process->name),
                                  (struct row){.name = process->name});
        row->processes++;
        row_add(row, process->self);
    }
    vec_deinit(&processes);
    return table_finish(&table);
}

static int compare_rows(const void *left, const void *right, void *measure)
{
    const struct row *a = left;
    const struct row *b = right;
    int order = COMPARE(values_sum(b->self, measure), values_sum(a->self, measure));
    order = order ?: COMPARE(values_sum(b->total, measure), values_sum(a->total, measure));
    order = order ?: COMPARE(b->total.of[VALUE_WAIT], a->total.of[VALUE_WAIT]);
    order = order ?: COMPARE(a->tid, b->tid) ?: strcmp(a->name, b->name);
    return order ?: COMPARE(a->line, b->line);
}

row_list rows_sorted(row_list rows, const struct measure *measure)
{
    if (rows.count)
        qsort_r(rows.items, rows.count, sizeof *rows.items, compare_rows, (void *)measure);
    return rows;
}

row_list rows_grouped(const struct view *view, enum grouping grouping,
                      const struct measure *measure)
{
    if (grouping == BY_WAIT)
        return rows_of_waits(view, NULL);
    if (grouping == BY_PROGRAM)
        return rows_sorted(rows_of_programs(view), measure);
    if (grouping == BY_THREAD || grouping == BY_PROCESS)
        return rows_sorted(rows_of_tasks(view, grouping), measure);
    return rows_sorted(rows_of_code(view, grouping, NULL, LEVEL_STATEMENT), measure);
}
