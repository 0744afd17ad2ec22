#include "report/report.h"

#include "base/numbers.h"
#include "base/text.h"
#include "profile/table_filters.h"
#include "profile/traced.h"
#include "profile/wakers.h"
#include "report/answers.h"
#include "report/data.h"
#include "report/facts.h"

static const char *const grouping_keys[GROUPING_COUNT] = {
    "functions", "lines", "files", "modules", "threads", "processes", "waits", "programs"};

static void sections_deinit(section_list *sections)
{
    vec_each(section, sections)
        vec_deinit(&section->rows);
    vec_deinit(sections);
}

/* Gives its rows, to be filled in. */
static row_list *add_section(section_list *sections, const char *key, int kind,
                             const struct measure *measure)
{
    return &vec_push(sections, (struct section){.key = key, .kind = kind, .measure = measure})
                ->rows;
}

static void add_grouping(const struct view *view, enum grouping grouping,
                         const struct measure *measure, section_list *sections)
{
    if (grouping == BY_WAIT)
        measure = measure_of(VALUE_WAIT);
    row_list *rows = add_section(sections, grouping_keys[grouping], (int)grouping, measure);
    *rows = rows_grouped(view, grouping, measure);
}

/* The tree, callers and callees, where they are asked for; or else the rows of `grouping`. */
static struct error *add_asked(const struct view *view, const struct report_request *request,
                               int grouping, const struct measure *measure, section_list *sections)
{
    uint64_t least =
        (uint64_t)((double)values_sum(view->counts.whole, measure) * request->min_percent / 100);
    size_t count_before = sections->count;
    if (request->tree != NOT_CHOSEN) {
        row_list *rows = add_section(sections, "tree", ROWS_TREE, measure);
        *rows = rows_of_tree(view, (enum tree_direction)request->tree, measure, least);
    }
    for (enum relation relation = CALLERS; relation <= CALLEES; relation++) {
        const char *pattern = relation == CALLERS ? request->callers : request->callees;
        if (!pattern)
            continue;
        row_list *rows = add_section(sections, relation == CALLERS ? "callers" : "callees",
                                     ROWS_NEIGHBOURS, measure);
        TRY(rows_of_neighbours(view, pattern, relation, measure, rows));
    }
    if (sections->count == count_before && grouping != NOT_CHOSEN && grouping != BY_RANK)
        add_grouping(view, (enum grouping)grouping, measure, sections);
    return NULL;
}

static char *section_title(const struct view *view, const struct section *section,
                           const struct report_request *request)
{
    const char *measure = profile_measure_name(view->profile, section->measure);
    if (section->kind == ROWS_TREE)
        return easprintf("%s tree, %s", request->tree == TREE_TOP_DOWN ? "top-down" : "bottom-up",
                         measure);
    if (section->kind == ROWS_NEIGHBOURS)
        return easprintf("%s of %s, %s", section->key,
                         text_equal(section->key, "callers") ? request->callers : request->callees,
                         measure);
    return section->kind == BY_WAIT ? estrdup("waits") : easprintf("%s, %s", section->key, measure);
}

static bool is_shown(const struct view *view, const struct report_request *request,
                     enum event_table table, const event_row_list *rows)
{
    if (request->grouping == BY_RANK)
        return table == TABLE_RANKS || (table == TABLE_IMBALANCE && rows->count);
    if (request->table != NOT_CHOSEN)
        return request->table == (int)table;
    if (request->format != REPORT_TEXT)
        return rows->count;
    if (view->profile->unit.is_of_heap && table != TABLE_HEAP)
        return false;
    if (!rows->count || table >= TABLE_WAKERS || (table == TABLE_RANKS && rows->count == 1))
        return false;
    return request->tree != NOT_CHOSEN ? table == TABLE_PATHS : !event_table_is_tree(table);
}

/* By default the heap's table goes by the value that --heap has chosen. */
static const char *sort_word(const struct view *view, const struct report_request *request)
{
    static const char *const words[] = {[HEAP_BYTES] = "bytes",
                                        [HEAP_CALLS] = "calls",
                                        [HEAP_PEAK] = "at-peak",
                                        [HEAP_LEFT] = "left"};
    return request->sort || !view->profile->unit.is_of_heap ? request->sort
                                                            : words[view->filter->heap];
}

/* Of several tables, those that have the column are sorted. `events` is NULL if none is shown. */
static struct error *sort_tables(const struct view *view, const struct report_request *request,
                                 section_list *sections, struct event_tables *events)
{
    const char *word = sort_word(view, request);
    if (!word)
        return NULL;
    CLEANUP(string_list_deinit) string_list words = {0};
    bool is_known = !request->sort;
    vec_each(section, sections)
        if (request->sort && request->table == NOT_CHOSEN)
            is_known |= section_sort(view, section, word, &words);
    for (enum event_table table = 0; events && table < EVENT_TABLE_COUNT; table++)
        if ((request->sort || table == TABLE_HEAP) &&
            is_shown(view, request, table, &events->rows[table]))
            is_known |= event_table_sort(view, table, &events->rows[table], word, &words);
    if (is_known)
        return NULL;
    VEC(char) list = {0};
    vec_each(known, &words) {
        vec_append(&list, ", ", list.count ? 2 : 0);
        vec_append(&list, *known, strlen(*known));
    }
    vec_push(&list, '\0');
    AUTO_FREE char *text = list.items;
    return error_create("this report has no column %s to sort by; it has %s", word, text);
}

/* A report of several tables leaves out what matters little, or what another of them says. */
static void drop_minor_rows(struct event_tables *events)
{
    event_row_list *untraced = &events->rows[TABLE_UNTRACED];
    while (untraced->count && text_equal(vec_last(untraced)->detail, SPR_TRIVIAL))
        untraced->count--;
    if (!events->rows[TABLE_OBJECTS].count)
        events->rows[TABLE_LEAKS].count = 0;
}

static void print_events(const struct style *style, const struct view *view,
                         const struct report_request *request, struct event_tables *events)
{
    for (enum event_table table = 0; table < EVENT_TABLE_COUNT; table++) {
        event_row_list *rows = &events->rows[table];
        if (!is_shown(view, request, table, rows))
            continue;
        bool is_tree = event_table_is_tree(table);
        size_t pruned = is_tree ? traced_prune(rows, request->min_percent) : 0;
        print_left_out(style,
                       event_table_print(style, view, table, rows, is_tree ? 0 : request->limit));
        if (pruned)
            fprintf(style->out, "and %zu smaller; --min-percent 0 shows all\n", pruned);
        if (table == TABLE_WAKERS && wakers_shortfall(view->profile))
            fprintf(style->out, "%s\n", wakers_shortfall(view->profile));
        struct unfit_filter unfit = table_unfit_selection(table, view->filter);
        if (unfit.option)
            fprintf(style->out, "%s does not act on this table: %s\n", unfit.option, unfit.reason);
    }
}

/* The kernel, and pseudo-frames such as [not sampled], have no lines to lack. */
static uint64_t time_outside_code(const struct view *view, const struct measure *measure)
{
    uint64_t sum = 0;
    vec_each(node, &view->nodes) {
        const char *module = view->functions.items[node->function].module;
        if (!*module || module_is_kernel(module))
            sum += values_sum(node->self, measure);
    }
    return sum;
}

static void print_section(const struct style *style, const struct view *view,
                          const struct report_request *request, const struct section *section)
{
    AUTO_FREE char *title = section_title(view, section, request);
    struct table table = {.title = title,
                          .kind = section->kind,
                          .measure = section->measure,
                          .unit = &view->profile->unit,
                          .whole = values_sum(view->counts.whole, section->measure),
                          .shows_kernel =
                              profile_tells_kernel_part(view->profile, section->measure),
                          .limit = section->kind == ROWS_TREE ? 0 : request->limit};
    print_left_out(style, table_print(style, &table, &section->rows));
    uint64_t placed = time_outside_code(view, section->measure);
    vec_each(row, &section->rows)
        placed += values_sum(row->self, section->measure);
    uint64_t unplaced = saturating_sub(table.whole, placed);
    if ((section->kind == BY_LINE || section->kind == BY_FILE) &&
        percent(unplaced, table.whole) >= 0.05)
        fprintf(style->out,
                "%.1f%% of the %s is in code that has no line at this --level, or no debug "
                "information\n",
                percent(unplaced, table.whole), table.unit->noun);
}

static bool is_notable(const struct view *view, enum value_kind kind)
{
    if (kind == VALUE_RUNNABLE)
        return facts_runnable_is_notable(view);
    return percent(view->counts.whole.of[kind], values_sum(view->counts.whole, &all_time)) >= 1;
}

/* For the view's measure, and then for each notable kind that is kept apart. */
static struct error *add_text_sections(const struct view *view,
                                       const struct report_request *request, section_list *sections)
{
    TRY(add_asked(view, request, request->grouping, view->measure, sections));
    if (request->grouping == BY_WAIT)
        return NULL;
    each_kind(kind, view_kinds_apart(view)) {
        bool by_wait = kind == VALUE_WAIT && request->grouping == BY_FUNCTION;
        if (is_notable(view, kind))
            TRY(add_asked(view, request, by_wait ? BY_WAIT : request->grouping, measure_of(kind),
                          sections));
    }
    return NULL;
}

static struct error *print_text(const struct style *style, const struct view *view,
                                const struct report_request *request)
{
    CLEANUP(sections_deinit) section_list sections = {0};
    if (request->table == NOT_CHOSEN)
        TRY(add_text_sections(view, request, &sections));
    bool has_events = !sections.count || sections.items[0].kind == BY_FUNCTION ||
                      (request->tree == TREE_TOP_DOWN && view->profile->is_traced);
    CLEANUP(event_tables_deinit) struct event_tables events = {0};
    if (has_events)
        event_tables_init(&events, view,
                          request->tree != NOT_CHOSEN || request->table != NOT_CHOSEN);
    if (request->table == NOT_CHOSEN)
        drop_minor_rows(&events);
    TRY(sort_tables(view, request, &sections, has_events ? &events : NULL));
    facts_print_heading(style, view);
    if (request->path)
        answers_print(style, view, request->path);
    vec_each(section, &sections)
        print_section(style, view, request, section);
    if (has_events)
        print_events(style, view, request, &events);
    facts_print_quality(style, view);
    return NULL;
}

static struct error *check_ranks(const struct profile *profile)
{
    if (!profile->unit.is_time)
        return error_create("--by rank compares times, and the profile counts %s; `--by process` "
                            "shows each rank's count",
                            profile->unit.name);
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
    CLEANUP(sections_deinit) section_list sections = {0};
    if (request->format == REPORT_JSON)
        for (enum grouping grouping = 0; grouping < GROUPING_COUNT; grouping++)
            add_grouping(view, grouping, view->measure, &sections);
    /* JSON has every grouping already. */
    int grouping = request->format == REPORT_JSON ? NOT_CHOSEN : request->grouping;
    TRY(add_asked(view, request, grouping, view->measure, &sections));
    CLEANUP(event_tables_deinit) struct event_tables events = {0};
    if (request->format == REPORT_JSON || asked_table != NOT_CHOSEN)
        event_tables_init(&events, view, true);
    TRY(sort_tables(view, request, &sections, &events));
    vec_each(section, &sections)
        if (request->limit && section->kind != ROWS_TREE)
            section->rows.count = min_u64(section->rows.count, request->limit);
    for (int table = 0; request->limit && table < EVENT_TABLE_COUNT; table++)
        events.rows[table].count = min_u64(events.rows[table].count, request->limit);
    if (request->format == REPORT_JSON)
        data_print_json(style->out, view, &sections, &events, asked_table == TABLE_SLOWEST);
    else if (asked_table != NOT_CHOSEN)
        data_print_events_csv(style->out, view, (enum event_table)asked_table,
                              &events.rows[asked_table]);
    else
        data_print_csv(style->out, view, &sections);
    return NULL;
}
