#include "viewer/page_tables.h"

#include "profile/traced.h"
#include "report/events.h"
#include "report/stack_texts.h"

enum {
    MOST_TABLE_ROWS = 5000
};

/* Gives each of the `objects` the short text of a stack that its row has at `offset`. */
static void add_places(cJSON *objects, const char *key, const struct view *view,
                       const event_row_list *rows, size_t offset)
{
    AUTO_FREE uint32_t *nodes = ecalloc(rows->count, sizeof *nodes);
    for (size_t i = 0; i < rows->count; i++)
        nodes[i] = view->stacks.items[*(const uint64_t *)((char *)&rows->items[i] + offset)].node;
    CLEANUP(string_list_deinit) string_list texts = stack_texts(view, nodes, rows->count);
    cJSON *object = objects->child;
    for (size_t i = 0; i < rows->count; i++, object = object->next)
        cJSON_AddStringToObject(object, key, texts.items[i]);
}

static void add_rows(cJSON *objects, const struct view *view, enum event_table table,
                     const event_row_list *rows, const struct map *partial)
{
    vec_each(row, rows) {
        cJSON *object = event_row_object(view, table, row);
        cJSON_AddNumberToObject(object, "serial",
                                table == TABLE_CALLS ? (double)row->id : row->serial);
        if (table == TABLE_HOLDERS)
            cJSON_AddStringToObject(object, "held_by", row->holder.brief);
        if (row->serial && map_get(partial, row->serial).number)
            cJSON_AddTrueToObject(object, "isPartial");
        cJSON_AddItemToArray(objects, object);
    }
    if (table == TABLE_WAKERS) {
        add_places(objects, "where", view, rows, offsetof(struct event_row, wake.waiter.stack));
        add_places(objects, "waker_where", view, rows,
                   offsetof(struct event_row, wake.waker.stack));
    } else if (cJSON_HasObjectItem(objects->child, "stack")) {
        add_places(objects, "where", view, rows, offsetof(struct event_row, stack));
    }
}

/* The rows of TABLE_CALLS for each thread by itself. Their ids are the serials of that table. */
static void add_calls_by_thread(struct payload *payload, const struct view *view)
{
    size_t thread_count = view->profile->threads.count;
    AUTO_FREE bool *has_calls = ecalloc(thread_count, sizeof *has_calls);
    vec_each(calls, &view->profile->calls)
        has_calls[calls->thread] = view->thread_is_shown.items[calls->thread];
    AUTO_FREE bool *is_shown = ecalloc(thread_count, sizeof *is_shown);
    struct view of_thread = *view;
    of_thread.thread_is_shown.items = is_shown;
    VEC(double) numbers = {0};
    for (size_t thread = 0; thread < thread_count; thread++) {
        if (!has_calls[thread])
            continue;
        is_shown[thread] = true;
        event_row_list rows = traced_functions(&of_thread);
        is_shown[thread] = false;
        vec_each(row, &rows) {
            const uint64_t fields[] = {thread,       row->id,     row->count,  row->total_ns,
                                       row->self_ns, row->sum_ns, row->min_ns, row->max_ns};
            for (size_t i = 0; i < COUNT_OF(fields); i++)
                vec_push(&numbers, (double)fields[i]);
        }
        vec_deinit(&rows);
    }
    payload_add_column(payload, "threadCalls", numbers.items, numbers.count, sizeof(double));
    vec_deinit(&numbers);
}

void payload_add_tables(struct payload *payload, const struct view *view,
                        struct event_tables *tables, const struct map *partial)
{
    cJSON *entries = cJSON_AddArrayToObject(payload->facts, "tables");
    for (enum event_table table = 0; table < EVENT_TABLE_COUNT; table++) {
        event_row_list *rows = &tables->rows[table];
        size_t count = rows->count;
        bool is_tree = event_table_is_tree(table);
        for (double least = 1e-4; is_tree && rows->count > MOST_TABLE_ROWS && least < 100;
             least *= 2)
            traced_prune(rows, least);
        rows->count = min_u64(rows->count, MOST_TABLE_ROWS);
        /* The page finds the slowest itself. What is freed in the end may be left by a range. */
        bool may_leak = tables->rows[TABLE_HEAP].count || tables->rows[TABLE_OBJECTS].count;
        if (table == TABLE_SLOWEST || !(table == TABLE_LEAKS ? may_leak : count))
            continue;
        cJSON *entry = event_table_object(table);
        cJSON_AddNumberToObject(entry, "count", (double)count);
        add_rows(cJSON_AddArrayToObject(entry, "rows"), view, table, rows, partial);
        cJSON_AddItemToArray(entries, entry);
    }
    add_calls_by_thread(payload, view);
}
