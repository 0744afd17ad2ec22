#include "profile/waits.h"

#include <assert.h>

#include "base/intern.h"
#include "filter/wait_names.h"

#define CALLER_PERCENT 10.0 /* of a wait, for one of several callers to get a row of its own */
#define LEADING_PERCENT 1.0 /* of the elapsed time, for a wait to go before the idle ones */

/* The waits that have one stack, system call and cause. */
struct strand {
    uint32_t node, syscall, cause;
    uint32_t own;    /* the nearest node outside the runtime */
    uint32_t caller; /* the node that names the wait, if `own` does not; or 0 */
    uint32_t place;  /* a number for its own function and line, system call and cause */
    uint64_t ns;
};

typedef VEC(struct strand) strand_list;

static strand_list sum_strands(const struct view *view, const bool *counted)
{
    strand_list strands = {0};
    struct intern_table keys = {0};
    vec_each(sample, &view->profile->samples) {
        uint64_t ns = sample->kind == VALUE_WAIT ? view_value(view, sample) : 0;
        if (!ns || (counted && !counted[sample->thread]))
            continue;
        struct strand strand = {.node = view_stack(view, sample)->user_leaf_node,
                                .syscall = sample_syscall(view->profile, sample),
                                .cause = wait_cause_of(&view->wait_causes, sample)};
        uint32_t number = intern(&keys, &strand, offsetof(struct strand, own), NULL);
        vec_extend(&strands, number);
        strand.ns = strands.items[number - 1].ns + ns;
        strands.items[number - 1] = strand;
    }
    intern_deinit(&keys);
    return strands;
}

static uint32_t parent_of(const struct view *view, uint32_t node)
{
    return view->nodes.items[node].parent;
}

static bool takes_lock(const struct view *view, uint32_t node)
{
    enum wait_role role = function_wait_role(view_function(view, node));
    return role == ROLE_TAKES_LOCK || role == ROLE_LOCK_OR_WORK;
}

/* The nearest caller that does more than wait; or 0. */
static uint32_t telling_caller(const struct view *view, uint32_t node)
{
    for (node = parent_of(view, node); node; node = parent_of(view, node)) {
        const struct function *function = view_function(view, node);
        if (*function->module && !function_is_runtime(function) && !function_only_waits(function))
            break;
    }
    return node;
}

/* The function by which a lock is taken, and not one of that class's helpers inside it. */
static uint32_t lock_entry(const struct view *view, uint32_t node)
{
    for (uint32_t outer = parent_of(view, node);
         outer && takes_lock(view, outer) &&
         functions_share_scope(view_function(view, outer), view_function(view, node));
         outer = parent_of(view, node))
        node = outer;
    return node;
}

/* The nearest caller that takes a lock, if no more than helpers lie between; or 0. */
static uint32_t lock_caller(const struct view *view, uint32_t node)
{
    for (int left = LOCK_REACH; left && node; left--) {
        node = telling_caller(view, node);
        if (node && takes_lock(view, node))
            return lock_entry(view, node);
    }
    return 0;
}

static uint32_t naming_caller(const struct view *view, const struct strand *strand)
{
    bool only_waits = function_only_waits(view_function(view, strand->own));
    /* Inside the runtime's own lock, what lies further out is not the cause. */
    bool is_in_lock = false;
    for (uint32_t node = strand->node; node != strand->own; node = parent_of(view, node))
        is_in_lock |= takes_lock(view, node);
    is_in_lock |= takes_lock(view, strand->own) && !only_waits;
    uint32_t lock = strand->cause == WAIT_LOCK && !is_in_lock ? lock_caller(view, strand->own) : 0;
    if (lock)
        return lock;
    return only_waits ? telling_caller(view, strand->own) : 0;
}

static void name_strands(const struct view *view, strand_list *strands)
{
    struct intern_table places = {0};
    vec_each(strand, strands) {
        strand->own = view_own_node(view, strand->node);
        strand->caller = naming_caller(view, strand);
        const struct node *own = &view->nodes.items[strand->own];
        const uint32_t key[] = {own->function, own->file, own->line, strand->syscall,
                                strand->cause};
        strand->place = intern(&places, key, sizeof key, NULL);
    }
    intern_deinit(&places);
}

static void add_to(struct map *sums, uint64_t key, uint64_t ns)
{
    map_put_number(sums, key, map_get(sums, key).number + ns);
}

/* A wait that its own function names is still split where several callers share it. */
static void split_shared_waits(const struct view *view, strand_list *strands)
{
    AUTO_FREE uint32_t *callers = ecalloc(strands->count, sizeof *callers);
    struct map by_place = {0};
    struct map by_caller = {0};
    for (size_t i = 0; i < strands->count; i++) {
        const struct strand *strand = &strands->items[i];
        callers[i] = strand->caller ? 0 : telling_caller(view, strand->own);
        add_to(&by_place, strand->place, strand->ns);
        add_to(&by_caller, map_pair(strand->place, view->nodes.items[callers[i]].function),
               strand->ns);
    }
    for (size_t i = 0; i < strands->count; i++) {
        struct strand *strand = &strands->items[i];
        uint64_t key = map_pair(strand->place, view->nodes.items[callers[i]].function);
        double share =
            percent(map_get(&by_caller, key).number, map_get(&by_place, strand->place).number);
        if (callers[i] && share >= CALLER_PERCENT && share <= 100 - CALLER_PERCENT)
            strand->caller = callers[i];
    }
    map_deinit(&by_place);
    map_deinit(&by_caller);
}

static struct row row_for_strand(const struct view *view, const struct strand *strand)
{
    struct row row = row_for_line(view, &view->nodes.items[strand->own]);
    row.column = 0;
    row.syscall = profile_text(view->profile, strand->syscall);
    row.cause = (enum wait_cause)strand->cause;
    row.idle = row.cause == WAIT_IDLE;
    row.caller = view_function(view, strand->caller)->name;
    row.node = strand->own;
    row.caller_node = strand->caller;
    row.is_called_directly = parent_of(view, strand->own) == strand->caller;
    return row;
}

static int compare_strands(const void *left, const void *right)
{
    const struct strand *a = left;
    const struct strand *b = right;
    return COMPARE(b->ns, a->ns) ?: COMPARE(a->node, b->node);
}

/* A row keeps the callers of its greatest strand. */
static row_list rows_of_strands(const struct view *view, strand_list *strands)
{
    row_list rows = {0};
    struct map numbers = {0};
    vec_sort(strands, compare_strands);
    vec_each(strand, strands) {
        uint32_t caller = view->nodes.items[strand->caller].function;
        uint32_t number = intern_u64(&numbers, map_pair(strand->place, caller));
        if (number > rows.count)
            vec_push(&rows, row_for_strand(view, strand));
        assert(rows.items);
        struct row *row = &rows.items[number - 1];
        row->self.of[VALUE_WAIT] += strand->ns;
        row->total = row->self;
    }
    map_deinit(&numbers);
    return rows;
}

bool wait_is_long(const struct view *view, uint64_t wait_ns)
{
    return percent(wait_ns, view_elapsed_ns(view)) >= LEADING_PERCENT;
}

/* Whoever waits for threads that fight over a lock waits longest, but is not the cause. */
static row_list with_leading_first(const struct view *view, const row_list *rows)
{
    bool has_lock = false;
    vec_each(row, rows)
        has_lock |= row->cause == WAIT_LOCK && wait_is_long(view, row->self.of[VALUE_WAIT]);
    row_list ordered = {0};
    row_list rest = {0};
    vec_each(row, rows) {
        bool follows = row->idle || (row->cause == WAIT_JOIN && has_lock) ||
                       !wait_is_long(view, row->self.of[VALUE_WAIT]);
        vec_push(follows ? &rest : &ordered, *row);
    }
    vec_append(&ordered, rest.items, rest.count);
    vec_deinit(&rest);
    return ordered;
}

row_list rows_of_waits(const struct view *view, const bool *counted)
{
    strand_list strands = sum_strands(view, counted);
    name_strands(view, &strands);
    split_shared_waits(view, &strands);
    row_list rows = rows_sorted(rows_of_strands(view, &strands), measure_of(VALUE_WAIT));
    row_list ordered = with_leading_first(view, &rows);
    vec_deinit(&strands);
    vec_deinit(&rows);
    return ordered;
}

char *wait_call_text(const struct row *row)
{
    if (!*row->syscall && !*row->module)
        return estrdup(row->name);
    return easprintf("%s in %s", *row->syscall ? row->syscall : "a fault or stop", row->name);
}

char *wait_callers_text(const struct view *view, const struct row *row)
{
    VEC(char) text = {0};
    for (uint32_t node = row->node; row->caller_node && node != row->caller_node;) {
        node = parent_of(view, node);
        const char *name = view_function(view, node)->name;
        if (text.count)
            vec_append(&text, " < ", strlen(" < "));
        vec_append(&text, name, strlen(name));
    }
    vec_push(&text, '\0');
    return text.items;
}
