#include "report/event_columns.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "report/stack_texts.h"

enum {
    MOST_INDENT = 40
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

const struct event_table_spec event_table_specs[EVENT_TABLE_COUNT] = {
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

const void *event_cell(const struct event_row *row, const struct column *column)
{
    return (const char *)row + column->offset;
}

char *event_cell_text(const struct view *view, const struct event_row *row,
                      const struct column *column, bool for_people)
{
    const uint64_t *number = event_cell(row, column);
    switch (column->type) {
    case TIME:
        return estrdup(text_duration(*number).text);
    case MOMENT:
        return easprintf("%" PRIu64 ".%06" PRIu64, *number / SECOND,
                         *number % SECOND / MICROSECOND);
    case SIZE:
        return estrdup(text_size(*number).text);
    case REAL:
        return easprintf("%.10g", *(const double *)event_cell(row, column));
    case HEX:
        return easprintf("0x%" PRIx64, *number);
    case TEXT:
    case BELOW:
        return estrdup(*(const char *const *)event_cell(row, column));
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
