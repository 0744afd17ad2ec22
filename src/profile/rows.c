#include "profile/rows.h"

#include <assert.h>

#include "base/intern.h"
#include "base/text.h"
#include "profile/traced.h"

struct row_table {
    struct intern_table keys;
    row_list rows;
};

/* The number, from 1, of the row with this key, which starts as `blank`. */
static uint32_t row_number(struct row_table *table, const void *key, size_t size, struct row blank)
{
    bool added;
    uint32_t number = intern(&table->keys, key, size, &added);
    if (added)
        vec_push(&table->rows, blank);
    return number;
}

static struct row *row_at(const struct row_table *table, uint32_t number)
{
    assert(number >= 1 && number <= table->rows.count && table->rows.items);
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

static struct row row_for_line(const struct view *view, const struct node *node)
{
    struct row row = row_for_function(&view->functions.items[node->function]);
    row.file = profile_text(view->profile, node->file);
    row.file_id = node->file;
    row.line = node->line;
    row.column = node->column;
    return row;
}

/* 0 if the node belongs to no row. */
static uint32_t row_of_node(struct row_table *table, const struct view *view,
                            enum grouping grouping, const struct node *node)
{
    const struct function *function = &view->functions.items[node->function];
    const uint32_t place[] = {node->file, node->line, node->column};
    if (grouping == BY_FUNCTION)
        return row_number(table, &node->function, sizeof node->function,
                          row_for_function(function));
    if (grouping == BY_LINE) {
        uint32_t number =
            node->line ? row_number(table, place, sizeof place, row_for_line(view, node)) : 0;
        if (number)
            row_at(table, number)->shared |=
                !text_equal(row_at(table, number)->name, function->name);
        return number;
    }
    const char *name = node->file ? profile_text(view->profile, node->file) : function->file;
    if (grouping == BY_MODULE)
        name = *function->module || !values_any(node->self) ? function->module : function->name;
    return *name ? row_number(table, name, strlen(name), (struct row){.name = name}) : 0;
}

struct tree_links {
    uint32_t first_child, next_sibling, row;
    struct values total;
};

/* Adds each node's total to its row, unless a node above it has that row too. */
static void add_totals(const struct view *view, const struct tree_links *links,
                       struct row_table *table)
{
    AUTO_FREE uint32_t *on_path = ecalloc(table->rows.count + 1, sizeof *on_path);
    for (uint32_t node = links[0].first_child; node;) {
        if (!on_path[links[node].row]++ && links[node].row)
            values_add(&row_at(table, links[node].row)->total, links[node].total);
        uint32_t next = links[node].first_child;
        for (; !next && node; node = view->nodes.items[node].parent) {
            on_path[links[node].row]--;
            next = links[node].next_sibling;
        }
        node = next;
    }
}

static void add_calls(const struct view *view, struct row_table *table)
{
    event_row_list traced = traced_functions(view);
    vec_each(function, &traced) {
        struct node node = {.function = (uint32_t)function->id};
        row_at(table, row_of_node(table, view, BY_FUNCTION, &node))->calls = function->count;
    }
    vec_deinit(&traced);
}

static row_list rows_of_code(const struct view *view, enum grouping grouping, const bool *chosen,
                             enum detail_level level)
{
    struct row_table table = {0};
    AUTO_FREE struct tree_links *links = ecalloc(view->nodes.count, sizeof *links);
    for (uint32_t id = (uint32_t)view->nodes.count - 1; id > 0; id--) {
        const struct node *node = &view->nodes.items[id];
        values_add(&links[id].total, node->self);
        if (!values_any(links[id].total))
            continue;
        values_add(&links[node->parent].total, links[id].total);
        links[id].next_sibling = links[node->parent].first_child;
        links[node->parent].first_child = id;
        struct node place = *node;
        place.column = level == LEVEL_STATEMENT ? place.column : 0;
        links[id].row = !chosen || chosen[id] ? row_of_node(&table, view, grouping, &place) : 0;
        if (links[id].row)
            values_add(&row_at(&table, links[id].row)->self, node->self);
    }
    add_totals(view, links, &table);
    if (grouping == BY_FUNCTION && view->profile->is_traced)
        add_calls(view, &table);
    return table_finish(&table);
}

row_list rows_of_lines(const struct view *view, const bool *chosen, enum detail_level level)
{
    return rows_of_code(view, BY_LINE, chosen, level);
}

static void row_add(struct row_table *table, uint32_t number, struct values values)
{
    values_add(&row_at(table, number)->self, values);
    values_add(&row_at(table, number)->total, values);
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
            .pid = process->pid,
            .tid = thread->tid,
            .rank = process->rank,
        };
        row_add(&table,
                row_number(&table, grouping == BY_THREAD ? &id : &thread->process, sizeof id, row),
                view->thread_values.items[id]);
    }
    return table_finish(&table);
}

row_list rows_of_waits(const struct view *view, const bool *counted)
{
    struct row_table table = {0};
    AUTO_FREE uint32_t *callers = ecalloc(view->nodes.count, sizeof *callers);
    vec_each(sample, &view->profile->samples) {
        uint64_t wait_ns = sample->kind == VALUE_WAIT ? view_value(view, sample) : 0;
        if (!wait_ns || (counted && !counted[sample->thread]))
            continue;
        uint32_t leaf = view_node(view, sample);
        if (!callers[leaf])
            callers[leaf] = view_own_node(view, leaf);
        const struct node *caller = &view->nodes.items[callers[leaf]];
        struct row row = row_for_line(view, caller);
        row.syscall = profile_text(view->profile, sample->syscall);
        row.idle = view_is_idle(view, sample);
        row.column = 0;
        const uint32_t key[] = {caller->function, caller->file, caller->line, sample->syscall,
                                row.idle};
        row_add(&table, row_number(&table, key, sizeof key, row),
                (struct values){.of[VALUE_WAIT] = wait_ns});
    }
    row_list rows = table_finish(&table);
    rows_sort(&rows, measure_of(VALUE_WAIT));
    return rows;
}

static int compare_rows(const void *left, const void *right, void *measure)
{
    const struct row *a = left;
    const struct row *b = right;

    const uint64_t keys[][2] = {
        {values_sum(b->self, measure), values_sum(a->self, measure)},
        {values_sum(b->total, measure), values_sum(a->total, measure)},
        {b->total.of[VALUE_WAIT], a->total.of[VALUE_WAIT]},
        {a->tid, b->tid},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return COMPARE(keys[i][0], keys[i][1]);
    int order = strcmp(a->name, b->name);
    return order ? order : COMPARE(a->line, b->line);
}

void rows_sort(row_list *rows, const struct measure *measure)
{
    if (rows->count)
        qsort_r(rows->items, rows->count, sizeof *rows->items, compare_rows, (void *)measure);
}

row_list rows_grouped(const struct view *view, enum grouping grouping,
                      const struct measure *measure)
{
    if (grouping == BY_WAIT)
        return rows_of_waits(view, NULL);
    row_list rows = grouping >= BY_THREAD ? rows_of_tasks(view, grouping)
                                          : rows_of_code(view, grouping, NULL, LEVEL_STATEMENT);
    rows_sort(&rows, measure);
    return rows;
}
