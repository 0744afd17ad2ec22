#include "profile/diff.h"

#include <inttypes.h>
#include <math.h>

#include "base/intern.h"
#include "base/numbers.h"
#include "base/text.h"
#include "profile/recursion.h"

#define DEVIATIONS 3.0
/* The same work takes this much more or less from run to run, on an ordinary machine. */
#define RUN_TO_RUN 0.10
#define MOST_DRIFT 0.25
enum {
    STEADY_SAMPLES = 30, /* a function with this many says something about the machine's speed */
    STEADY_FUNCTIONS = 3,
};

struct builder {
    struct diff *diff;
    struct intern_table names;
    struct map calls;
};

static bool is_compared(const struct diff_subject *subject, const struct view *view,
                        const struct profile_sample *sample)
{
    if (!(subject->measure->kinds & KIND_BIT(sample->kind)))
        return false;
    if (sample->kind != VALUE_WAIT || !subject->skips_idle_and_joins)
        return true;
    enum wait_cause cause = wait_cause_of(&view->wait_causes, sample);
    return cause != WAIT_IDLE && cause != WAIT_JOIN;
}

/* The time that is each node's own; to be freed. */
static uint64_t *weigh_nodes(const struct diff_subject *subject, const struct view *view)
{
    uint64_t *self = ecalloc(view->nodes.count, sizeof *self);
    vec_each(sample, &view->profile->samples) {
        uint64_t ns = is_compared(subject, view, sample) ? view_value(view, sample) : 0;
        if (!ns)
            continue;
        uint32_t node = view_node(view, sample);
        if (sample->kind == VALUE_WAIT && subject->names_waiters)
            node = view_own_node(view, node);
        self[node] += ns;
    }
    return self;
}

/* An edit above a function moves all its lines, so they are matched by their distance from its
 * start. */
static int64_t line_offset(const struct function *function, const char *file, uint32_t line)
{
    return (int64_t)line - (text_equal(file, function->file) ? function->line : 0);
}

/* Many Python files have a <module>, a main or a run. Their folders may differ between two runs. */
static uint32_t change_id(struct builder *builder, enum side side, const struct node *node)
{
    struct diff *diff = builder->diff;
    const struct view *view = diff->views[side];
    const struct function *function = &view->functions.items[node->function];
    bool is_line = diff->subject.by_line && node->line;
    const char *path = is_line ? profile_text(view->profile, node->file) : function->file;
    const char *file = is_line || function_is_interpreted(function) ? path_name(path) : NULL;
    AUTO_FREE char *key = is_line ? easprintf("%s/%s/%" PRId64, file, function->name,
                                              line_offset(function, path, node->line))
                                  : easprintf("%s/%s", file ?: "", function->name);
    uint32_t id = intern(&builder->names, key, strlen(key), NULL);
    if (id == diff->changes.count)
        vec_push(&diff->changes, (struct change){.name = function->name,
                                                 .module = function->module,
                                                 .file = file,
                                                 .is_runtime = function_is_runtime(function)});
    if (is_line)
        diff->changes.items[id].line[side] = node->line;
    return id;
}

static void add_side(struct builder *builder, enum side side)
{
    struct diff *diff = builder->diff;
    const struct view *view = diff->views[side];
    AUTO_FREE uint64_t *self = weigh_nodes(&diff->subject, view);
    AUTO_FREE uint64_t *total = ecalloc(view->nodes.count, sizeof *total);
    for (size_t at = view->nodes.count - 1; at > 0; at--) {
        total[at] += self[at];
        total[view->nodes.items[at].parent] += total[at];
    }
    AUTO_FREE uint32_t *ids = ecalloc(view->nodes.count, sizeof *ids);
    for (size_t at = 1; at < view->nodes.count; at++) {
        const struct node *node = &view->nodes.items[at];
        if (!total[at])
            continue;
        uint32_t name = change_id(builder, side, node);
        ids[at] = intern_u64(&builder->calls, map_pair(ids[node->parent], name));
        if (ids[at] == diff->calls.count)
            vec_push(&diff->calls,
                     (struct changed_call){.parent = ids[node->parent], .function = name});
        diff->calls.items[ids[at]].self[side] += self[at];
        diff->calls.items[ids[at]].total[side] += total[at];
    }
}

static void add_up(struct diff *diff)
{
    const struct changed_call *calls = diff->calls.items;
    AUTO_FREE struct tree_entry *tree = ecalloc(diff->calls.count, sizeof *tree);
    for (size_t id = 1; id < diff->calls.count; id++)
        tree[id] = (struct tree_entry){.parent = calls[id].parent, .key = calls[id].function};
    tree_find_outermost(tree, diff->calls.count, diff->changes.count);
    for (enum side side = BEFORE; side <= AFTER; side++) {
        for (size_t id = 1; id < diff->calls.count; id++) {
            struct change *change = &diff->changes.items[calls[id].function];
            change->self[side] += calls[id].self[side];
            change->total[side] += tree[id].is_outermost ? calls[id].total[side] : 0;
            diff->whole.self[side] += calls[id].self[side];
        }
        diff->whole.total[side] = diff->whole.self[side];
    }
}

static double sample_weight(const struct diff *diff, enum side side)
{
    return (double)profile_sample_weight(diff->views[side]->profile);
}

static int compare_doubles(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* What most functions have in common is the machine, and not the change. */
static double common_drift(const struct diff *diff)
{
    VEC(double) ratios = {0};
    vec_each(change, &diff->changes)
        if ((double)change->self[BEFORE] > (double)STEADY_SAMPLES * sample_weight(diff, BEFORE) &&
            (double)change->self[AFTER] > (double)STEADY_SAMPLES * sample_weight(diff, AFTER))
            vec_push(&ratios, (double)change->self[AFTER] / (double)change->self[BEFORE]);
    vec_sort(&ratios, compare_doubles);
    double median = 1;
    if (ratios.count >= STEADY_FUNCTIONS)
        median = (ratios.items[ratios.count / 2] + ratios.items[(ratios.count - 1) / 2]) / 2;
    vec_deinit(&ratios);
    return fmin(fabs(median - 1), MOST_DRIFT);
}

static uint64_t noise_of(const struct diff *diff, const struct change *change, double drift)
{
    double variance = 0;
    for (enum side side = BEFORE; side <= AFTER; side++)
        variance +=
            ((double)change->self[side] + sample_weight(diff, side)) * sample_weight(diff, side);
    return (uint64_t)hypot(DEVIATIONS * sqrt(variance),
                           (RUN_TO_RUN + drift) * (double)change->self[BEFORE]);
}

static bool exceeds(const struct diff *diff, const struct change *change, uint64_t noise)
{
    uint64_t size = change_size(change);
    return size > noise &&
           percent(size, max_u64(diff->whole.self[BEFORE], diff->whole.self[AFTER])) >= 1;
}

bool diff_is_significant(const struct diff *diff, const struct change *change)
{
    return exceeds(diff, change, noise_of(diff, change, diff->drift));
}

static void judge(const struct diff *diff, struct change *change, double drift)
{
    change->noise = noise_of(diff, change, drift);
    change->is_flagged = exceeds(diff, change, change->noise);
}

static int compare_changes(const void *left, const void *right, void *changes)
{
    const struct change *a = (const struct change *)changes + *(const uint32_t *)left;
    const struct change *b = (const struct change *)changes + *(const uint32_t *)right;
    int order = COMPARE(b->is_flagged, a->is_flagged);
    order = order ?: COMPARE(change_size(b), change_size(a));
    order = order ?: strcmp(a->name, b->name);
    return order ?: COMPARE(a->line[AFTER], b->line[AFTER]);
}

void diff_init(struct diff *diff, const struct view *before, const struct view *after,
               struct diff_subject subject)
{
    *diff = (struct diff){
        .views = {before, after}, .subject = subject, .whole = {.name = "the whole", .module = ""}};
    vec_push(&diff->changes, (struct change){.name = "", .module = ""});
    vec_extend(&diff->calls, 1);
    struct builder builder = {.diff = diff};
    add_side(&builder, BEFORE);
    add_side(&builder, AFTER);
    intern_deinit(&builder.names);
    map_deinit(&builder.calls);
    add_up(diff);
    diff->drift = common_drift(diff);
    judge(diff, &diff->whole, 0);
    for (uint32_t id = 1; id < diff->changes.count; id++) {
        judge(diff, &diff->changes.items[id], diff->drift);
        vec_push(&diff->order, id);
    }
    if (diff->order.count)
        qsort_r(diff->order.items, diff->order.count, sizeof(uint32_t), compare_changes,
                diff->changes.items);
}

void diff_deinit(struct diff *diff)
{
    vec_deinit(&diff->changes);
    vec_deinit(&diff->order);
    vec_deinit(&diff->calls);
}

static bool has_grown(const struct change *change, double least_percent)
{
    return change->is_flagged &&
           (double)change_amount(change) > (double)change->self[BEFORE] * least_percent / 100;
}

const struct change *diff_find_growth(const struct diff *diff, double least_percent)
{
    vec_each(id, &diff->order)
        if (diff->changes.items[*id].self[BEFORE] &&
            has_grown(&diff->changes.items[*id], least_percent))
            return &diff->changes.items[*id];
    return has_grown(&diff->whole, least_percent) ? &diff->whole : NULL;
}

bool comparison_shows(const struct comparison *comparison, const struct diff *diff)
{
    return diff->whole.is_flagged && change_size(&diff->whole) > comparison->diffs[0].whole.noise;
}

void comparison_init(struct comparison *comparison, const struct view *before,
                     const struct view *after, bool by_line)
{
    *comparison = (struct comparison){.count = 1, .leading = comparison->diffs};
    diff_init(comparison->diffs, before, after,
              (struct diff_subject){
                  .measure = before->measure, .names_waiters = true, .by_line = by_line});
    each_kind(kind, view_kinds_apart(before) & view_kinds_apart(after)) {
        struct diff *diff = &comparison->diffs[comparison->count++];
        diff_init(diff, before, after,
                  (struct diff_subject){.measure = measure_of(kind),
                                        .names_waiters = true,
                                        .skips_idle_and_joins = true,
                                        .by_line = by_line});
        if (comparison_shows(comparison, diff) &&
            change_size(&diff->whole) > change_size(&comparison->leading->whole))
            comparison->leading = diff;
    }
}

void comparison_deinit(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->count; i++)
        diff_deinit(&comparison->diffs[i]);
}
