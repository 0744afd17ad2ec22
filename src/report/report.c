#include "report/report.h"

#include "base/numbers.h"
#include "base/text.h"
#include "profile/traced.h"
#include "report/data.h"
#include "report/facts.h"

static const char *const grouping_keys[GROUPING_COUNT] = {
    "functions", "lines", "files", "modules", "threads", "processes", "waits"};

static void sections_deinit(section_list *sections)
{
    vec_each(section, sections)
        vec_deinit(&section->rows);
    vec_deinit(sections);
}

static void add_grouping(const struct view *view, enum grouping grouping, enum state_choice state,
                         section_list *sections)
{
    vec_push(sections, (struct section){grouping_keys[grouping], (int)grouping,
                                        rows_grouped(view, grouping, state)});
}

static struct error *add_neighbours(const struct view *view, const char *pattern,
                                    enum relation relation, enum state_choice state,
                                    section_list *sections)
{
    if (!pattern)
        return NULL;
    struct section *section =
        vec_push(sections, (struct section){.key = relation == CALLERS ? "callers" : "callees",
                                            .kind = ROWS_NEIGHBOURS});
    return rows_of_neighbours(view, pattern, relation, state, &section->rows);
}

/* The tree, callers and callees, where they are asked for. */
static struct error *add_calls(const struct view *view, const struct report_request *request,
                               enum state_choice state, section_list *sections)
{
    uint64_t least_ns =
        (uint64_t)((double)weight_of(view->counts.time, state) * request->min_percent / 100);
    if (request->tree != NO_TREE)
        vec_push(sections, (struct section){"tree", ROWS_TREE,
                                            rows_of_tree(view, (enum tree_direction)request->tree,
                                                         state, least_ns)});
    TRY(add_neighbours(view, request->callers, CALLERS, state, sections));
    return add_neighbours(view, request->callees, CALLEES, state, sections);
}

static char *section_title(const struct section *section, const struct report_request *request,
                           enum state_choice state)
{
    const char *time = state == STATE_WAIT  ? "waiting"
                       : state == STATE_ALL ? "running and waiting"
                                            : "running";
    if (section->kind == ROWS_TREE)
        return easprintf("%s tree, %s", request->tree == TREE_TOP_DOWN ? "top-down" : "bottom-up",
                         time);
    if (section->kind == ROWS_NEIGHBOURS)
        return easprintf("%s of %s, %s", section->key,
                         text_equal(section->key, "callers") ? request->callers : request->callees,
                         time);
    return section->kind == BY_WAIT ? estrdup("waits") : easprintf("%s, %s", section->key, time);
}

static void print_left_out(const struct style *style, size_t count)
{
    if (count)
        fprintf(style->out, "and %zu more; --limit 0 shows all\n", count);
}

static bool is_shown(const struct report_request *request, enum event_table table,
                     const event_row_list *rows)
{
    if (request->grouping == BY_RANK)
        return table == TABLE_RANKS || (table == TABLE_IMBALANCE && rows->count);
    if (request->table != NO_TABLE)
        return request->table == (int)table;
    return rows->count > (table == TABLE_RANKS) &&
           (request->tree != NO_TREE ? table == TABLE_PATHS
                                     : table != TABLE_PATHS && table != TABLE_THREAD_PATHS);
}

static void print_events(const struct style *style, const struct view *view,
                         const struct report_request *request)
{
    CLEANUP(event_tables_deinit) struct event_tables events;
    event_tables_init(&events, view, request->tree != NO_TREE || request->table != NO_TABLE);
    for (enum event_table table = 0; table < EVENT_TABLE_COUNT; table++) {
        event_row_list *rows = &events.rows[table];
        while (table == TABLE_UNTRACED && request->table == NO_TABLE && rows->count &&
               text_equal(vec_last(rows)->detail, SPR_TRIVIAL))
            rows->count--;
        if (!is_shown(request, table, rows))
            continue;
        bool is_tree = table == TABLE_PATHS || table == TABLE_THREAD_PATHS;
        size_t pruned = is_tree ? traced_prune(rows, request->min_percent) : 0;
        print_left_out(style,
                       event_table_print(style, view, table, rows, is_tree ? 0 : request->limit));
        if (pruned)
            fprintf(style->out, "and %zu smaller; --min-percent 0 shows all\n", pruned);
    }
}

static void print_section(const struct style *style, const struct view *view,
                          const struct report_request *request, const struct section *section,
                          enum state_choice state)
{
    AUTO_FREE char *title = section_title(section, request, state);
    struct table table = {.title = title,
                          .kind = section->kind,
                          .state = state,
                          .whole_ns = weight_of(view->counts.time, state),
                          .limit = section->kind == ROWS_TREE ? 0 : request->limit};
    print_left_out(style, table_print(style, &table, &section->rows));
    uint64_t placed_ns = 0;
    vec_each(row, &section->rows)
        placed_ns += weight_of(row->self, state);
    if ((section->kind == BY_LINE || section->kind == BY_FILE) &&
        percent(table.whole_ns - placed_ns, table.whole_ns) >= 0.05)
        fprintf(style->out,
                "%.1f%% of the time is in code that has no line at this --level, or no debug "
                "information\n",
                percent(table.whole_ns - placed_ns, table.whole_ns));
}

static struct error *add_asked(const struct view *view, const struct report_request *request,
                               enum state_choice state, section_list *sections)
{
    TRY(add_calls(view, request, state, sections));
    if (!sections->count && request->grouping != BY_RANK)
        add_grouping(view, (enum grouping)request->grouping, state, sections);
    return NULL;
}

static struct error *print_text(const struct style *style, const struct view *view,
                                const struct report_request *request)
{
    enum state_choice state =
        request->grouping == BY_WAIT ? STATE_WAIT : (enum state_choice)view->filter->state;
    CLEANUP(sections_deinit) section_list first = {0};
    CLEANUP(sections_deinit) section_list waiting = {0};
    if (request->table == NO_TABLE)
        TRY(add_asked(view, request, state, &first));
    if (first.count && state == STATE_APART &&
        percent(view->counts.time.wait_ns, weight_of(view->counts.time, STATE_ALL)) >= 1) {
        TRY(add_calls(view, request, STATE_WAIT, &waiting));
        if (!waiting.count)
            add_grouping(
                view, request->grouping == BY_FUNCTION ? BY_WAIT : (enum grouping)request->grouping,
                STATE_WAIT, &waiting);
    }
    facts_print_heading(style, view);
    vec_each(section, &first)
        print_section(style, view, request, section, state);
    vec_each(section, &waiting)
        print_section(style, view, request, section, STATE_WAIT);
    if (!first.count || first.items[0].kind == BY_FUNCTION ||
        (request->tree == TREE_TOP_DOWN && view->profile->is_traced))
        print_events(style, view, request);
    facts_print_quality(style, view);
    return NULL;
}

static struct error *check_ranks(const struct profile *profile)
{
    vec_each(process, &profile->processes)
        if (process->rank)
            return NULL;
    return error_create(
        "the profile has no ranks; record under mpirun or srun, and merge the files");
}

struct error *report_print(const struct style *style, const struct view *view,
                           const struct report_request *request)
{
    int asked_table = request->grouping == BY_RANK ? TABLE_RANKS : request->table;
    if (request->grouping == BY_RANK)
        TRY(check_ranks(view->profile));
    if (request->format == REPORT_TEXT)
        return print_text(style, view, request);
    enum state_choice state = (enum state_choice)view->filter->state;
    CLEANUP(sections_deinit) section_list sections = {0};
    for (int grouping = 0; request->format == REPORT_JSON && grouping < GROUPING_COUNT; grouping++)
        add_grouping(view, (enum grouping)grouping, state, &sections);
    TRY(add_asked(view, request, state, &sections));
    vec_each(section, &sections)
        if (request->limit && section->kind != ROWS_TREE)
            section->rows.count = min_u64(section->rows.count, request->limit);
    CLEANUP(event_tables_deinit) struct event_tables events = {0};
    if (request->format == REPORT_JSON || asked_table != NO_TABLE)
        event_tables_init(&events, view, true);
    for (int table = 0; request->limit && table < EVENT_TABLE_COUNT; table++)
        events.rows[table].count = min_u64(events.rows[table].count, request->limit);
    if (request->format == REPORT_JSON)
        data_print_json(style->out, view, &sections, &events);
    else if (asked_table != NO_TABLE)
        data_print_events_csv(style->out, view, (enum event_table)asked_table,
                              &events.rows[asked_table]);
    else
        data_print_csv(style->out, view, &sections);
    return NULL;
}
