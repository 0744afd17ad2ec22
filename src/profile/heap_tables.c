#include "profile/heap_tables.h"

#include "base/intern.h"
#include "profile/heap.h"

struct builder {
    const struct view *view;
    struct event_tables *tables;
    struct map row_at[EVENT_TABLE_COUNT];
};

static struct event_row *row_for(struct builder *builder, enum event_table table,
                                 const struct event *event)
{
    event_row_list *rows = &builder->tables->rows[table];
    uint64_t key = map_pair(1, builder->view->stacks.items[event->stack].node);
    if (!map_get(&builder->row_at[table], key).number) {
        struct event_row *row = vec_push(rows, event_row_of(builder->view, event));
        row->last_ns = event->start_ns;
        row->serial = ++builder->tables->last_serial;
        map_put_number(&builder->row_at[table], key, rows->count);
    }
    return &rows->items[map_get(&builder->row_at[table], key).number - 1];
}

static void add_allocation(struct event_row *row, const struct heap_block *block)
{
    row->count += block->calls;
    row->bytes += block->event->size;
    row->is_estimate |= block->calls > 1;
}

static void add_block(void *context, const struct heap_block *block)
{
    const struct event *event = block->event;
    struct event_row *row = row_for(context, TABLE_HEAP, event);
    if (event->phase == SPROF_PHASE_CREATE) {
        add_allocation(row, block);
        event_row_add_live(row, event);
        return;
    }
    const struct builder *builder = context;
    event_tables_tell(builder->tables, event, (uint32_t[2]){row->serial});
    row->at_peak_bytes += block->at_peak_bytes;
    if (block->is_left) {
        add_allocation(row_for(context, TABLE_LEAKS, event), block);
    } else {
        row->live_count -= block->calls;
        row->live_bytes -= event->size;
    }
}

void heap_add_tables(struct event_tables *tables, const struct view *view)
{
    struct builder builder = {.view = view, .tables = tables};
    heap_visit(view, add_block, &builder);
    vec_each(row, &tables->rows[TABLE_HEAP])
        row->peak_bytes = max_u64(row->peak_bytes, max_u64(row->at_peak_bytes, row->live_bytes));
    map_deinit(&builder.row_at[TABLE_HEAP]);
    map_deinit(&builder.row_at[TABLE_LEAKS]);
}
