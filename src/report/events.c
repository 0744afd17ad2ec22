#include "report/events.h"

#include "report/event_columns.h"
#include "report/sort.h"

const char *event_table_key(enum event_table table)
{
    return event_table_specs[table].key;
}

cJSON *event_table_object(enum event_table table)
{
    static const char *const types[] = {
        [COUNT] = "count", [TIME] = "time",   [MOMENT] = "time", [SIZE] = "size",
        [REAL] = "real",   [HEX] = "text",    [TEXT] = "text",   [NESTED] = "nested",
        [PATH] = "path",   [STACK] = "stack", [BELOW] = "text"};
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "key", event_table_specs[table].key);
    cJSON_AddStringToObject(object, "title", event_table_specs[table].title);
    cJSON *columns = cJSON_AddArrayToObject(object, "columns");
    for (const struct column *column = event_table_specs[table].columns; column->type; column++) {
        if (!column->heading)
            continue;
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddStringToObject(entry, "key", column->key);
        cJSON_AddStringToObject(entry, "heading", *column->heading ? column->heading : column->key);
        cJSON_AddStringToObject(entry, "type", types[column->type]);
        cJSON_AddItemToArray(columns, entry);
    }
    return object;
}

static void add_cell(cJSON *object, const struct view *view, const struct event_row *row,
                     const struct column *column)
{
    if (!row) {
        cJSON_AddNullToObject(object, column->key);
    } else if (column->type == FLAG) {
        cJSON_AddBoolToObject(object, column->key, *(const bool *)event_cell(row, column));
    } else if (column->type >= HEX) {
        AUTO_FREE char *text = event_cell_text(view, row, column, false);
        cJSON_AddStringToObject(object, column->key, text);
    } else {
        cJSON_AddNumberToObject(object, column->key,
                                column->type == REAL
                                    ? *(const double *)event_cell(row, column)
                                    : (double)*(const uint64_t *)event_cell(row, column));
    }
}

cJSON *event_row_object(const struct view *view, enum event_table table,
                        const struct event_row *row)
{
    cJSON *object = cJSON_CreateObject();
    for (int late = 0; late <= 1; late++)
        for (const struct column *column = event_table_specs[table].columns; column->type; column++)
            if (column->is_late == late)
                add_cell(object, view, row, column);
    return object;
}

struct described_table {
    const struct view *view;
    enum event_table table;
};

static cJSON *describe_row(const void *context, const void *row)
{
    const struct described_table *described = context;
    return event_row_object(described->view, described->table, row);
}

/* Headings go first, since they are what a user sees. */
static const struct column *column_named(enum event_table table, const char *word)
{
    const struct column *by_key = NULL;
    for (const struct column *column = event_table_specs[table].columns; column->type; column++) {
        if (column->heading && *column->heading && sort_word_names(word, column->heading))
            return column;
        if (sort_word_names(word, column->key))
            by_key = column;
    }
    return by_key;
}

bool event_table_sort(const struct view *view, enum event_table table, event_row_list *rows,
                      const char *word, string_list *words)
{
    for (const struct column *column = event_table_specs[table].columns; column->type; column++)
        sort_add_word(words, column->heading && *column->heading ? column->heading : column->key);
    const struct column *column = column_named(table, word);
    if (column)
        sort_rows((struct sortable){.rows = rows->items,
                                    .count = rows->count,
                                    .row_size = sizeof *rows->items,
                                    .describe = describe_row,
                                    .context = &(struct described_table){view, table}},
                  column->key);
    return column;
}
