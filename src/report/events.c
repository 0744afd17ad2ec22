#include "report/events.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "report/sort.h"
#include "report/stack_texts.h"

enum {
    MOST_COLUMNS = 24,
    MOST_INDENT = 40,
    STACK_INDENT = 6, /* of one that needs lines of its own */
    MOST_PADDING = 40,
    LEAST_TEXT_WIDTH = 24,
};

enum column_type {
    COUNT = 1,
    TIME,
    MOMENT, /* since the start of the recording, in a form that --from takes */
    SIZE,
    REAL,
    FLAG,
    HEX,
    TEXT,
    BELOW,  /* text has it on a line of its own */
    NESTED, /* the name, which text indents by the depth */
    PATH,   /* text leaves its folder out */
    STACK,  /* text has as much as tells the rows apart; it comes last there */
    LINES,  /* a stack, with the line of each frame */
};

struct column {
    enum column_type type;
    size_t offset;
    const char *key;
    const char *heading; /* NULL if text leaves it out */
    bool is_late;        /* in CSV it follows those that are not, whose places scripts rely on */
};

/* clang-format off */
#define AS(type, member, key, heading) {type, offsetof(struct event_row, member), key, heading}
#define LATE(type, member, key, heading) {type, offsetof(struct event_row, member), key, heading, true}
#define COLUMN(type, member, heading) AS(type, member, #member, heading)
#define COUNTED COLUMN(COUNT, count, "count")
#define NAME COLUMN(TEXT, name, "")
#define CATEGORY COLUMN(TEXT, category, "")
#define DETAIL(key) AS(TEXT, detail, key, "")
#define TIMES COLUMN(TIME, total_ns, "total"), COLUMN(TIME, mean_ns, "mean"), COLUMN(TIME, max_ns, "max")
#define BYTES COLUMN(SIZE, bytes, "bytes")
#define WHERE COLUMN(STACK, stack, "")
#define CALLS AS(COUNT, count, "calls", "calls"), COLUMN(TIME, total_ns, "total"), \
    COLUMN(TIME, self_ns, "self"), COLUMN(TIME, mean_ns, "mean"), COLUMN(TIME, min_ns, "min"), \
    COLUMN(TIME, max_ns, "max"), COLUMN(COUNT, line, NULL)
#define FUNCTION COLUMN(NESTED, name, ""), COLUMN(PATH, module, ""), AS(TEXT, detail, "file", NULL)
#define HOLDER(type, member) AS(type, holder.member, "holder_" #member, NULL)
#define PARTY(side, prefix) AS(TEXT, wake.side.process, prefix "process", NULL), \
    AS(COUNT, wake.side.pid, prefix "pid", NULL), AS(TEXT, wake.side.thread, prefix "thread", NULL), \
    AS(COUNT, wake.side.tid, prefix "tid", NULL), AS(COUNT, wake.side.threads, prefix "threads", NULL), \
    AS(TEXT, wake.side.function, prefix "function", NULL), AS(STACK, wake.side.stack, prefix "stack", NULL)
#define HELD BYTES, COLUMN(SIZE, peak_bytes, "peak")
#define LEFT(noun) COLUMN(COUNT, live_count, noun " left"), COLUMN(SIZE, live_bytes, "left")
#define WITH_LINES LATE(LINES, stack, "stack_lines", NULL)
#define ESTIMATED LATE(FLAG, is_estimate, "estimated", NULL)

static const struct {
    const char *key, *title;
    struct column columns[MOST_COLUMNS];
} specs[EVENT_TABLE_COUNT] = {
    [TABLE_CALLS] = {"calls", "traced calls", {CALLS, FUNCTION}},
    [TABLE_PATHS] = {"paths", "traced calls, by path", {CALLS, COLUMN(COUNT, depth, NULL), FUNCTION}},
    [TABLE_THREAD_PATHS] = {"thread_paths", "traced calls, by thread and path",
        {COLUMN(COUNT, tid, "thread"), COLUMN(COUNT, pid, NULL), CALLS, COLUMN(COUNT, depth, NULL), FUNCTION}},
    [TABLE_UNTRACED] = {"untraced", "not traced", {NAME, COLUMN(PATH, module, ""), DETAIL("reason")}},
    [TABLE_SCOPES] = {"scopes", "scopes",
        {COUNTED, COLUMN(TIME, total_ns, "total"), COLUMN(TIME, self_ns, "self"),
         COLUMN(TIME, mean_ns, "mean"), COLUMN(TIME, median_ns, "median"),
         COLUMN(TIME, p99_ns, "p99"), COLUMN(TIME, max_ns, "max"), COLUMN(TIME, min_ns, NULL),
         COLUMN(COUNT, unfinished, NULL), NAME, CATEGORY, COLUMN(TEXT, kind, NULL)}},
    [TABLE_IO] = {"io", "input and output", {COUNTED, BYTES, TIMES, NAME, DETAIL("path"), CATEGORY}},
    [TABLE_LOCKS] = {"locks", "waits, by resource", {COUNTED, TIMES, NAME, DETAIL("resource"),
         COLUMN(TEXT, symbol, ""), WHERE}},
    [TABLE_TASKS] = {"tasks", "other tasks", {COUNTED, BYTES, TIMES, NAME, DETAIL("detail"), CATEGORY}},
    [TABLE_EXCEPTIONS] = {"exceptions", "exceptions", {COUNTED, NAME, DETAIL("message"), WHERE}},
    [TABLE_SIGNALS] = {"signals", "signals", {COUNTED, AS(COUNT, id, "number", "number"), NAME, WHERE}},
    [TABLE_THREAD_STARTS] = {"thread_starts", "thread starts",
        {COUNTED, COLUMN(COUNT, tid, "thread"), AS(COUNT, id, "parent", "parent"), WHERE}},
    [TABLE_INSTANTS] = {"instants", "instants", {COUNTED, NAME, DETAIL("detail"), CATEGORY, WHERE}},
    [TABLE_COUNTERS] = {"counters", "counters",
        {COUNTED, AS(REAL, least, "min", "min"), COLUMN(REAL, mean, "mean"),
         AS(REAL, most, "max", "max"), COLUMN(REAL, last, "last"), COLUMN(COUNT, pid, "pid"), NAME}},
    [TABLE_HEAP] = {"heap", "heap, by call stack",
        {COLUMN(COUNT, count, "calls"), HELD, LATE(SIZE, at_peak_bytes, "at_peak_bytes", "at peak"),
         LEFT("blocks"), WHERE, WITH_LINES, ESTIMATED}},
    [TABLE_OBJECTS] = {"objects", "objects", {COUNTED, HELD, LEFT("objects"), NAME, WHERE, WITH_LINES}},
    [TABLE_LEAKS] = {"leaks", "never destroyed or freed",
        {BYTES, LATE(COUNT, count, "count", "count"), AS(TIME, last_ns, "created_ns", "created"),
         COLUMN(COUNT, tid, "thread"), COLUMN(COUNT, pid, NULL), NAME, COLUMN(HEX, id, ""), WHERE,
         WITH_LINES, ESTIMATED}},
    [TABLE_RANKS] = {"ranks", "ranks, by their time outside MPI",
        {AS(COUNT, id, "rank", "rank"), AS(TIME, self_ns, "running_ns", "running"),
         COLUMN(TIME, wait_ns, "waiting"), AS(REAL, mean, "to_mean", "x mean"),
         COLUMN(TIME, mpi_ns, "in MPI"), AS(TEXT, name, "host", "")}},
    [TABLE_IMBALANCE] = {"imbalance", "imbalance: each function's own time, across the ranks",
        {AS(TIME, total_ns, "excess_ns", "max-mean"), COLUMN(TIME, min_ns, "min"),
         COLUMN(TIME, mean_ns, "mean"), COLUMN(TIME, max_ns, "max"),
         AS(REAL, mean, "to_mean", "x mean"), AS(COUNT, id, "rank", "in rank"), NAME,
         COLUMN(PATH, module, "")}},
    [TABLE_HOLDERS] = {"holders", "locks, their holders, and where they were waited for",
        {AS(TIME, total_ns, "wait_ns", "waited"), AS(COUNT, count, "waiters", "threads"),
         COLUMN(COUNT, pid, NULL), AS(TEXT, name, "lock", ""), AS(HEX, id, "address", NULL),
         COLUMN(TEXT, kind, NULL), DETAIL("held"), AS(TEXT, holder.function, "holder", NULL),
         HOLDER(TEXT, file), HOLDER(COUNT, line), HOLDER(TEXT, thread), HOLDER(COUNT, tid),
         HOLDER(TEXT, state), HOLDER(TEXT, syscall), HOLDER(STACK, stack),
         HOLDER(TIME, estimated_ns), AS(TEXT, waiters, "waiter_threads", NULL), WHERE}},
    [TABLE_DEADLOCKS] = {"deadlocks", "deadlocks: the lock that each waits for, and the one that it holds",
        {AS(COUNT, id, "cycle", "cycle"), COLUMN(COUNT, tid, "thread"), COLUMN(COUNT, pid, NULL),
         AS(TEXT, name, "waits_for", ""), DETAIL("holds"), AS(TEXT, waiters, "thread", NULL), WHERE}},
    [TABLE_WAKERS] = {"wakers", "waits, and what ended them",
        {AS(TIME, total_ns, "wait_ns", "waited"), AS(TEXT, name, "waiter", ""), AS(BELOW, detail, "ending", ""),
         AS(TEXT, wake.syscall, "syscall", NULL), AS(FLAG, wake.idle, "idle", NULL), PARTY(waiter, ""),
         AS(TEXT, kind, "waker", NULL), PARTY(waker, "waker_")}},
    [TABLE_SLOWEST] = {"slowest", "the longest scopes, frames and calls",
        {AS(TIME, total_ns, "duration_ns", "length"), AS(MOMENT, last_ns, "start_ns", "start"),
         COLUMN(COUNT, tid, "thread"), COLUMN(COUNT, pid, NULL), COLUMN(COUNT, unfinished, NULL), NAME,
         COLUMN(TEXT, kind, ""), DETAIL("detail"), AS(TEXT, hottest.text, "hottest", ""),
         AS(TEXT, hottest.function, "hottest_function", NULL), AS(TEXT, hottest.state, "hottest_state", NULL),
         AS(TIME, hottest.ns, "hottest_ns", NULL)}},
};
/* clang-format on */

const char *event_table_key(enum event_table table)
{
    return specs[table].key;
}

cJSON *event_table_object(enum event_table table)
{
    static const char *const types[] = {
        [COUNT] = "count", [TIME] = "time",   [MOMENT] = "time", [SIZE] = "size",
        [REAL] = "real",   [HEX] = "text",    [TEXT] = "text",   [NESTED] = "nested",
        [PATH] = "path",   [STACK] = "stack", [BELOW] = "text"};
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "key", specs[table].key);
    cJSON_AddStringToObject(object, "title", specs[table].title);
    cJSON *columns = cJSON_AddArrayToObject(object, "columns");
    for (const struct column *column = specs[table].columns; column->type; column++) {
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

static const void *cell_of(const struct event_row *row, const struct column *column)
{
    return (const char *)row + column->offset;
}

static char *cell_text(const struct view *view, const struct event_row *row,
                       const struct column *column, bool for_people)
{
    const uint64_t *number = cell_of(row, column);
    switch (column->type) {
    case TIME:
        return estrdup(text_duration(*number).text);
    case MOMENT:
        return easprintf("%" PRIu64 ".%06" PRIu64, *number / SECOND,
                         *number % SECOND / MICROSECOND);
    case SIZE:
        return estrdup(text_size(*number).text);
    case REAL:
        return easprintf("%.10g", *(const double *)cell_of(row, column));
    case HEX:
        return easprintf("0x%" PRIx64, *number);
    case TEXT:
    case BELOW:
        return estrdup(*(const char *const *)cell_of(row, column));
    case NESTED:
        return easprintf("%*s%s", for_people ? (int)min_u64(row->depth, MOST_INDENT) : 0, "",
                         row->name);
    case PATH:
        return estrdup(for_people ? path_name(row->module) : row->module);
    case STACK:
        return event_stack_text(view, view->stacks.items[*number].node);
    case LINES:
        return stack_text_with_lines(view, view->stacks.items[*number].node);
    default:
        return easprintf("%" PRIu64, *number);
    }
}

static void add_cell(cJSON *object, const struct view *view, const struct event_row *row,
                     const struct column *column)
{
    if (!row) {
        cJSON_AddNullToObject(object, column->key);
    } else if (column->type == FLAG) {
        cJSON_AddBoolToObject(object, column->key, *(const bool *)cell_of(row, column));
    } else if (column->type >= HEX) {
        AUTO_FREE char *text = cell_text(view, row, column, false);
        cJSON_AddStringToObject(object, column->key, text);
    } else {
        cJSON_AddNumberToObject(object, column->key,
                                column->type == REAL
                                    ? *(const double *)cell_of(row, column)
                                    : (double)*(const uint64_t *)cell_of(row, column));
    }
}

cJSON *event_row_object(const struct view *view, enum event_table table,
                        const struct event_row *row)
{
    cJSON *object = cJSON_CreateObject();
    for (int late = 0; late <= 1; late++)
        for (const struct column *column = specs[table].columns; column->type; column++)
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
    for (const struct column *column = specs[table].columns; column->type; column++) {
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
    for (const struct column *column = specs[table].columns; column->type; column++)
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

/* What text shows of a cell, other than a stack. */
static char *shown_text(const struct view *view, const struct event_row *row,
                        const struct column *column)
{
    AUTO_FREE char *text = cell_text(view, row, column, true);
    bool is_sum = column->type == SIZE ||
                  (column->type == COUNT && column->offset != offsetof(struct event_row, tid));
    bool is_rough = row->is_estimate && is_sum && *(const uint64_t *)cell_of(row, column);
    return is_rough ? easprintf("~%s", text) : TAKE(text);
}

/* The text cells of a row, after its first, which are dimmed. */
static char *remark_text(const struct view *view, const struct event_row *row,
                         const struct column *column)
{
    char *remark =
        row->unfinished ? easprintf("  %" PRIu64 " unfinished", row->unfinished) : estrdup("");
    for (; column->type; column++) {
        bool is_remark = column->heading && column->type != BELOW && column->type != STACK;
        AUTO_FREE char *cell = is_remark ? cell_text(view, row, column, true) : NULL;
        if (!cell || !*cell ||
            (column->offset == offsetof(struct event_row, category) &&
             text_equal(cell, "function")))
            continue;
        AUTO_FREE char *before = remark;
        remark = easprintf("%s  %s", before, cell);
    }
    return remark;
}

static void measure(const struct view *view, const struct column *columns,
                    const struct event_row *rows, size_t count, size_t *widths)
{
    for (size_t i = 0; columns[i].type; i++) {
        widths[i] = columns[i].heading ? strlen(columns[i].heading) : 0;
        for (size_t row = 0; columns[i].heading && columns[i].type != STACK && row < count; row++) {
            AUTO_FREE char *cell = shown_text(view, &rows[row], &columns[i]);
            widths[i] = max_u64(widths[i], min_u64(character_count(cell), MOST_PADDING));
        }
    }
}

/* The length of the separator that `text` starts with, or 0. */
static size_t separator_length(const char *text)
{
    if (text_starts_with(text, FRAME_SEPARATOR))
        return strlen(FRAME_SEPARATOR);
    return text_starts_with(text, INNER_FRAME_SEPARATOR) ? strlen(INNER_FRAME_SEPARATOR) : 0;
}

/* No frame is left out, since any may be the one that tells the row from another. */
static void print_stack_below(const struct style *style, enum emphasis emphasis, const char *stack)
{
    size_t room = max_u64(saturating_sub(style->width, STACK_INDENT), LEAST_TEXT_WIDTH);
    size_t used = room;
    while (*stack) {
        size_t gap = separator_length(stack);
        size_t end = gap;
        while (stack[end] && !separator_length(stack + end))
            end++;
        AUTO_FREE char *frame = text_fitted(estrndup(stack + gap, end - gap), room - gap);
        if (used + gap + character_count(frame) > room) {
            fprintf(style->out, "\n%*s", STACK_INDENT, "");
            used = 0;
        }
        style_print(style, emphasis, "%.*s%s", (int)gap, stack, frame);
        used += gap + character_count(frame);
        stack += end;
    }
}

/* Ends a line that has `used` characters. */
static void print_stack(const struct style *style, enum emphasis emphasis, const char *stack,
                        size_t used)
{
    AUTO_FREE char *text = text_printable(stack);
    if (*text && style->width && used + 2 + character_count(text) > style->width)
        print_stack_below(style, emphasis, stack);
    else if (*text)
        style_print(style, emphasis, "  %s", text);
    fputc('\n', style->out);
}

/* `stack` is "" in a table that shows none. */
static void print_row(const struct style *style, const struct view *view,
                      const struct column *column, const size_t *width, const struct event_row *row,
                      const char *stack)
{
    size_t used = 0;
    for (; column->type < HEX; column++, width++) {
        if (!column->heading)
            continue;
        AUTO_FREE char *cell = shown_text(view, row, column);
        fprintf(style->out, "  %*s%s", (int)saturating_sub(*width, character_count(cell)), "",
                cell);
        used += *width + 2;
    }
    if (column->type == STACK) {
        print_stack(style, PLAIN, stack, used);
        return;
    }
    size_t room =
        style->width ? max_u64(saturating_sub(style->width, used + 2), LEAST_TEXT_WIDTH) : 0;
    AUTO_FREE char *label = text_fitted(cell_text(view, row, column, true), room);
    size_t padded_to = max_u64(*width, character_count(label));
    size_t remark_room = room ? max_u64(saturating_sub(room, padded_to), LEAST_TEXT_WIDTH) : 0;
    char *whole_remark = remark_text(view, row, column + 1);
    /* A row with a stack takes several lines anyway. */
    bool goes_below = *stack && room && character_count(whole_remark) > remark_room;
    AUTO_FREE char *remark = text_fitted(whole_remark, goes_below ? 0 : remark_room);
    fprintf(style->out, "  %s", label);
    if (goes_below)
        style_print(style, DIM, "\n%*s%s", STACK_INDENT, "", remark + strspn(remark, " "));
    else if (*remark || *stack)
        style_print(style, DIM, "%*s%s", (int)(padded_to - character_count(label)), "", remark);
    print_stack(style, DIM, stack, used + 2 + padded_to + character_count(remark));
    if (column[1].type == BELOW) {
        AUTO_FREE char *below =
            text_fitted(cell_text(view, row, column + 1, true), saturating_sub(room, 2));
        fprintf(style->out, "%*s    %s\n", (int)used, "", below);
    }
}

static string_list stacks_of_rows(const struct view *view, const struct column *column,
                                  const struct event_row *rows, size_t count)
{
    while (column->type && !(column->type == STACK && column->heading))
        column++;
    AUTO_FREE uint32_t *nodes = ecalloc(count + 1, sizeof *nodes);
    for (size_t i = 0; column->type && i < count; i++)
        nodes[i] = view->stacks.items[*(const uint64_t *)cell_of(&rows[i], column)].node;
    return stack_texts(view, nodes, count);
}

size_t event_table_print(const struct style *style, const struct view *view, enum event_table table,
                         const event_row_list *rows, size_t limit)
{
    const struct column *columns = specs[table].columns;
    size_t count = limit ? min_u64(limit, rows->count) : rows->count;
    size_t widths[MOST_COLUMNS] = {0};
    measure(view, columns, rows->items, count, widths);
    fputc('\n', style->out);
    for (size_t i = 0; columns[i].type < HEX; i++)
        if (columns[i].heading)
            style_print(style, BOLD, "  %*s", (int)widths[i], columns[i].heading);
    style_print(style, BOLD, "  %s", specs[table].title);
    fputs(count ? "\n" : "\n(none)\n", style->out);
    CLEANUP(string_list_deinit)
    string_list stacks = stacks_of_rows(view, columns, rows->items, count);
    bool has_estimates = false;
    for (size_t i = 0; i < count; i++) {
        print_row(style, view, columns, widths, &rows->items[i], stacks.items[i]);
        has_estimates |= rows->items[i].is_estimate;
    }
    if (has_estimates) {
        style_print(style, DIM, "~ is estimated from a sample of the allocations below --min-size");
        fputc('\n', style->out);
    }
    return rows->count - count;
}
