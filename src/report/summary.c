#include "report/summary.h"

#include "base/numbers.h"
#include "base/text.h"
#include "profile/hot_path.h"
#include "profile/kernel_rows.h"
#include "profile/waits.h"
#include "profile/workers.h"
#include "report/answers.h"
#include "report/events.h"
#include "report/facts.h"
#include "report/locks.h"

enum {
    FUNCTION_ROWS = 10,
    LINE_ROWS = 5,
    PYTHON_ROWS = 8,
    PATH_ROWS = 8,
    KERNEL_ROWS = 5,
    PROCESS_ROWS = 5,
    PROGRAM_ROWS = 8,
    RUNNABLE_ROWS = 5,
    WAIT_ROWS = 5,
    EVENT_ROWS = 5,
    IDLE_WAIT_ROWS = 2,
};
#define KERNEL_PERCENT 10.0  /* of the running time */
#define NOTABLE_PERCENT 10.0 /* of the workers' time, or of the running time */

static void print_rows(const struct style *style, const struct view *view, struct table table)
{
    row_list rows = rows_grouped(view, (enum grouping)table.kind, table.measure);
    table.whole = values_sum(view->counts.whole, table.measure);
    table.shows_kernel = profile_tells_kernel_part(view->profile, table.measure);
    table.unit = &view->profile->unit;
    table.brief = true;
    table_print(style, &table, &rows);
    vec_deinit(&rows);
}

static void print_running(const struct style *style, const struct view *view,
                          enum grouping grouping, const char *title, size_t limit)
{
    print_rows(
        style, view,
        (struct table){
            .title = title, .kind = (int)grouping, .measure = &running_time, .limit = limit});
}

/* Each has the time of the native code that it calls. */
static void print_python_lines(const struct style *style, const struct view *view)
{
    if (!view->profile->has_interpreted_frames || view->filter->modules ||
        percent(view->counts.interpreted - view->counts.lacking_interpreted, view->counts.running) <
            NOTABLE_PERCENT)
        return;
    struct filter filter = *view->filter;
    filter.modules = (char *)PYTHON_MODULE_PATH;
    CLEANUP(view_deinit) struct view python;
    struct error *error = view_init(&python, view->profile, &filter);
    if (!error)
        print_running(style, &python, BY_LINE,
                      "hottest Python lines, with the native code that they call", PYTHON_ROWS);
    error_destroy(error);
}

static void print_hot_path_of(const struct style *style, const struct view *view)
{
    row_list rows = rows_of_hot_path(view, PATH_ROWS);
    struct table table = {.title = "hot path",
                          .kind = ROWS_TREE,
                          .measure = &running_time,
                          .unit = &view->profile->unit,
                          .whole = values_running(view->counts.whole),
                          .shows_kernel = profile_tells_kernel_part(view->profile, &running_time),
                          .brief = true};
    if (rows.count > 1)
        table_print(style, &table, &rows);
    vec_deinit(&rows);
}

/* An interpreter reaches one callee by several of its own functions, which would split the path. */
static void print_hot_path(const struct style *style, const struct view *view)
{
    if (!view->profile->has_interpreted_frames) {
        print_hot_path_of(style, view);
        return;
    }
    struct filter filter = *view->filter;
    filter.hide_runtime = true;
    CLEANUP(view_deinit) struct view own;
    AUTO_ERROR struct error *error = view_init(&own, view->profile, &filter);
    if (!error)
        print_hot_path_of(style, &own);
}

/* Where the program's own native code has no lines, the table would hold only libc's leftovers. */
static bool has_own_lines(const struct view *view)
{
    uint64_t placed = 0;
    for (uint32_t id = 1; id < view->nodes.count; id++) {
        uint64_t value = values_running(view->nodes.items[id].self);
        uint32_t own = value ? view_own_node(view, id) : 0;
        const struct function *function = view_function(view, own);
        if (view->nodes.items[own].line && !function_is_runtime(function) &&
            !function_is_interpreted(function))
            placed += value;
    }
    return percent(placed, values_running(view->counts.whole)) >= NOTABLE_PERCENT;
}

static size_t count_that_ran(const struct view *view, enum grouping grouping)
{
    row_list rows = rows_grouped(view, grouping, &running_time);
    size_t count = 0;
    vec_each(row, &rows)
        count += values_running(row->self) != 0;
    vec_deinit(&rows);
    return count;
}

/* A few of many processes would say little, unless they are all of one program. */
static void print_processes(const struct style *style, const struct view *view)
{
    size_t processes = count_that_ran(view, BY_PROCESS);
    if (processes > PROCESS_ROWS && count_that_ran(view, BY_PROGRAM) > 1)
        print_running(style, view, BY_PROGRAM, "busiest programs", PROGRAM_ROWS);
    else if (processes > 1)
        print_running(style, view, BY_PROCESS, "busiest processes", PROCESS_ROWS);
}

static void print_kernel_functions(const struct style *style, const struct view *view)
{
    uint64_t whole = values_running(view->counts.whole);
    if (!view->profile->has_kernel_stacks ||
        percent(view->counts.whole.of[VALUE_KERNEL], whole) < KERNEL_PERCENT)
        return;
    row_list rows = rows_of_kernel_functions(view);
    struct table table = {.title = "hottest kernel functions",
                          .kind = BY_FUNCTION,
                          .measure = &running_time,
                          .unit = &view->profile->unit,
                          .whole = whole,
                          .limit = KERNEL_ROWS,
                          .brief = true};
    table_print(style, &table, &rows);
    if (rows.count) {
        style_print(style, DIM,
                    "`sprof report --kernel --tree bottom-up` shows more, and who calls them");
        fputc('\n', style->out);
    }
    vec_deinit(&rows);
}

static void print_runnable(const struct style *style, const struct view *view)
{
    if (!facts_runnable_is_notable(view))
        return;
    AUTO_FREE char *title =
        easprintf("runnable: %.0f%% of the time that wanted a CPU", facts_runnable_percent(view));
    print_rows(style, view,
               (struct table){.title = title,
                              .kind = BY_FUNCTION,
                              .measure = measure_of(VALUE_RUNNABLE),
                              .limit = RUNNABLE_ROWS});
}

static void print_waits(const struct style *style, const struct view *view)
{
    CLEANUP(workers_deinit) struct workers workers = workers_find(view);
    uint64_t whole_ns = values_sum(workers.time, &wall_time);
    row_list rows = rows_of_waits(view, workers.marks);
    size_t kept = 0;
    size_t idle_count = 0;
    vec_each(row, &rows) {
        idle_count += row->idle;
        if (!row->idle || idle_count <= IDLE_WAIT_ROWS)
            rows.items[kept++] = *row;
    }
    rows.count = kept;
    double waited = percent(workers.time.of[VALUE_WAIT], whole_ns);
    AUTO_FREE char *title = easprintf("waits: %.0f%% of the working threads' time", waited);
    struct table table = {.title = title,
                          .kind = BY_WAIT,
                          .measure = measure_of(VALUE_WAIT),
                          .unit = &time_unit,
                          .whole = whole_ns,
                          .limit = WAIT_ROWS,
                          .brief = true};
    if (waited >= NOTABLE_PERCENT || workers.any_is_locked_out)
        table_print(style, &table, &rows);
    if (workers.other_count) {
        fputc('\n', style->out);
        style_print(style, DIM,
                    "%zu %s hardly ran, and waited %s; `sprof report --by wait` shows where",
                    workers.other_count, workers.other_count == 1 ? "thread" : "threads",
                    text_duration(workers.other_wait_ns).text);
        fputc('\n', style->out);
    }
    vec_deinit(&rows);
}

static void print_events(const struct style *style, const struct view *view)
{
    static const enum event_table shown[] = {TABLE_CALLS,   TABLE_SCOPES,   TABLE_HEAP,
                                             TABLE_IO,      TABLE_LOCKS,    TABLE_EXCEPTIONS,
                                             TABLE_OBJECTS, TABLE_IMBALANCE};
    CLEANUP(event_tables_deinit) struct event_tables events;
    event_tables_init(&events, view, false);
    locks_print_summary(style, view, &events);
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        if (events.rows[shown[i]].count)
            event_table_print(style, view, shown[i], &events.rows[shown[i]],
                              shown[i] == TABLE_CALLS ? FUNCTION_ROWS : EVENT_ROWS);
}

void summary_print(const struct style *style, const struct view *view, const char *path)
{
    facts_print_heading(style, view);
    answers_print(style, view, path);
    print_python_lines(style, view);
    print_processes(style, view);
    print_running(style, view, BY_FUNCTION, "hottest functions", FUNCTION_ROWS);
    if (has_own_lines(view))
        print_running(style, view, BY_LINE, "hottest lines", LINE_ROWS);
    print_hot_path(style, view);
    print_kernel_functions(style, view);
    print_runnable(style, view);
    print_waits(style, view);
    print_events(style, view);
    facts_print_quality(style, view);
}
