#include "profile/row_programs.h"

#include "profile/part_tally.h"

/* A view has one copy of each function's strings. */
static uint64_t row_key(enum grouping grouping, const struct row *row)
{
    const char *function[] = {row->name, row->module, row->file};
    const uint64_t place[] = {row->file_id, row->line, row->column};
    return grouping == BY_LINE ? hash_bytes(place, sizeof place)
                               : hash_bytes(function, sizeof function);
}

static bool has_several_programs(const struct view *view, const struct measure *measure)
{
    row_list programs = rows_grouped(view, BY_PROGRAM, measure);
    bool has_several = programs.count > 1 && values_sum(programs.items[1].self, measure);
    vec_deinit(&programs);
    return has_several;
}

void rows_name_programs(const struct view *view, enum grouping grouping,
                        const struct measure *measure, row_list *rows)
{
    if (!rows->count || !has_several_programs(view, measure))
        return;
    struct map numbers = {0};
    for (size_t i = 0; i < rows->count; i++)
        map_put_number(&numbers, row_key(grouping, &rows->items[i]), i + 1);
    struct part_tally tally = {0};
    vec_each(sample, &view->profile->samples) {
        uint64_t value = measure->kinds & KIND_BIT(sample->kind) ? view_value(view, sample) : 0;
        if (!value)
            continue;
        uint32_t node = view_node(view, sample);
        struct row place = grouping == BY_LINE ? row_for_line(view, &view->nodes.items[node])
                                               : row_for_function(view_function(view, node));
        uint32_t number = (uint32_t)map_get(&numbers, row_key(grouping, &place)).number;
        if (!number)
            continue;
        uint64_t program = profile_process_of(view->profile, sample->thread)->name;
        struct standing standing = part_tally_add(&tally, number, 0, program, value);
        rows->items[number - 1].processes += standing.is_new;
        if (standing.leads)
            rows->items[number - 1].process = profile_text(view->profile, program);
    }
    part_tally_deinit(&tally);
    map_deinit(&numbers);
}
