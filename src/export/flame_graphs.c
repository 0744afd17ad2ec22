/* What the flame graphs of a profile and of a diff show. */
#include "base/clock.h"
#include "base/intern.h"
#include "export/export.h"
#include "export/flame_svg.h"
#include "export/stack_sums.h"
#include "report/diff.h"

enum {
    MOST_NAMED_CHANGES = 3,
    MOST_NAME_COLUMNS = 100,
};

static const char *command_of(const struct view *view)
{
    return profile_text(view->profile, view->profile->run.command);
}

/* A picture travels without its command line, so it names the filters that have shaped it. */
static void add_filters(string_list *lines, const struct filter *filter)
{
    struct short_text from = text_duration(filter->from_ns);
    struct short_text to = text_duration(filter->to_ns);
    const struct {
        const char *flag, *value;
    } filters[] = {
        {"--process ", filter->process},
        {"--thread ", filter->thread},
        {"--rank ", filter->rank},
        {"--focus ", filter->focus},
        {"--scope ", filter->scope},
        {"--from ", filter->from_ns ? from.text : NULL},
        {"--to ", filter->to_ns != NEVER ? to.text : NULL},
        {"--methods ", filter->methods},
        {"--modules ", filter->modules},
        {"--ignore-idle", filter->ignore_idle ? "" : NULL},
        {"--hide-runtime", filter->hide_runtime ? "" : NULL},
    };
    char *line = NULL;
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        if (!filters[i].value)
            continue;
        AUTO_FREE char *start = line;
        line = easprintf("%s %s%s", start ?: "Filtered by", filters[i].flag, filters[i].value);
    }
    if (line)
        vec_push(lines, line);
}

/* What a frame of a profile stands for: a function, a program or a state. */
struct subject {
    char *name;
    enum tint tint;
};

struct graph {
    const struct view *view;
    VEC(struct subject) subjects; /* by key; the view's functions come first */
    struct map other_keys;
    struct flame_tree tree;
};

static enum tint tint_of_function(const struct view *view, const struct function *function)
{
    if (function_is_kernel(function))
        return TINT_KERNEL;
    if (!*function->module)
        return TINT_PLAIN;
    if (function_is_runtime(function))
        return TINT_RUNTIME;
    return view->measure->is_cold ? TINT_COLD : TINT_HOT;
}

/* For a subject that is no function. */
static uint32_t key_of(struct graph *graph, const char *name, enum tint tint)
{
    uint32_t number = intern_u64(&graph->other_keys, hash_bytes(name, strlen(name)));
    uint32_t key = (uint32_t)graph->view->functions.count + number - 1;
    if (key == graph->subjects.count)
        vec_push(&graph->subjects, (struct subject){estrdup(name), tint});
    return key;
}

static void add_stack(struct graph *graph, const struct call_tree *calls,
                      const struct stack_sum *sum, bool names_program)
{
    const struct profile *profile = graph->view->profile;
    uint32_t frame = 0;
    if (names_program)
        frame =
            flame_tree_child(&graph->tree, frame,
                             key_of(graph, profile_text(profile, sum->process_name), TINT_PLAIN));
    AUTO_FREE uint32_t *functions = call_tree_path(calls, sum->call);
    for (size_t i = 0; i < calls->calls.items[sum->call].depth; i++)
        frame = flame_tree_child(&graph->tree, frame, functions[i]);
    if (sum->state) {
        AUTO_FREE char *name = profile_state_name(profile, sum->state);
        enum tint tint = sum->state->kind == VALUE_RUNNABLE ? TINT_RUNNABLE : TINT_COLD;
        frame = flame_tree_child(&graph->tree, frame, key_of(graph, name, tint));
    }
    graph->tree.frames.items[frame].self[0] += sum->value;
}

static void graph_init(struct graph *graph, const struct view *view)
{
    *graph = (struct graph){.view = view};
    flame_tree_init(&graph->tree);
    vec_each(function, &view->functions)
        vec_push(&graph->subjects,
                 (struct subject){estrdup(function->name), tint_of_function(view, function)});
    CLEANUP(call_tree_deinit) struct call_tree calls;
    call_tree_init(&calls, view);
    stack_sum_list sums = stack_sums(view, &calls);
    bool has_several_programs = false;
    vec_each(sum, &sums)
        has_several_programs |= sum->process_name != sums.items[0].process_name;
    vec_each(sum, &sums)
        add_stack(graph, &calls, sum, has_several_programs);
    vec_deinit(&sums);
    vec_each(frame, &graph->tree.frames)
        frame->is_runtime = graph->subjects.items[frame->key].tint == TINT_RUNTIME;
    flame_tree_add_up(&graph->tree);
}

static void graph_deinit(struct graph *graph)
{
    vec_each(subject, &graph->subjects)
        free(subject->name);
    vec_deinit(&graph->subjects);
    map_deinit(&graph->other_keys);
    flame_tree_deinit(&graph->tree);
}

static struct flame_label label_of_profile(const void *context, const struct flame_frame *frame)
{
    const struct graph *graph = context;
    const struct value_unit *unit = &graph->view->profile->unit;
    const struct subject *subject = &graph->subjects.items[frame->key];
    double share = percent(frame->total[0], graph->tree.frames.items[0].total[0]);
    return (struct flame_label){.name = estrdup(frame->depth ? subject->name : "all"),
                                .figure = frame->depth ? easprintf("%.0f%%", share)
                                                       : estrdup(unit->text(frame->total[0]).text),
                                .detail = easprintf("%s (%.1f%%), self %s",
                                                    unit->text(frame->total[0]).text, share,
                                                    unit->text(frame->self[0]).text),
                                .tint = subject->tint};
}

static void add_totals(string_list *lines, const struct view *view)
{
    const struct profile *profile = view->profile;
    char *line = easprintf("%s %s, in %s elapsed.",
                           profile->unit.text(values_sum(view->counts.whole, view->measure)).text,
                           profile_measure_name(profile, view->measure),
                           text_duration(profile->duration_ns).text);
    const char *joint = " Not drawn:";
    each_kind(kind, view_kinds_apart(view)) {
        uint64_t value = view->counts.whole.of[kind];
        if (percent(value, values_sum(view->counts.whole, &wall_time)) < 1)
            continue;
        AUTO_FREE char *start = line;
        line = easprintf("%s%s %s %s (--state %s)", start, joint, profile->unit.text(value).text,
                         measure_of(kind)->name, measure_of(kind)->key);
        joint = ",";
    }
    vec_push(lines, line);
}

void export_flame_graph(FILE *out, const struct view *view)
{
    CLEANUP(graph_deinit) struct graph graph;
    graph_init(&graph, view);
    struct flame_sheet sheet = {
        .title = command_of(view),
        .widths = "Width is the share of the whole.",
        .legend = {[TINT_HOT] = "program and libraries",
                   [TINT_COLD] = view->measure->is_cold ? "program and libraries" : "waiting",
                   [TINT_RUNNABLE] = "waiting for a CPU",
                   [TINT_RUNTIME] = "libc and runtimes",
                   [TINT_KERNEL] = "kernel"},
        .label = label_of_profile,
        .context = &graph};
    add_totals(&sheet.lines, view);
    add_filters(&sheet.lines, view->filter);
    flame_svg_print(out, &sheet, &graph.tree);
    string_list_deinit(&sheet.lines);
}

/* "200 ms → 400 ms, +200 ms (+100%)", to be freed. */
static char *change_in_full(const struct value_unit *unit, const struct change *change)
{
    AUTO_FREE char *amount = change_text(unit, change);
    return easprintf("%s → %s, %s", unit->text(change->self[BEFORE]).text,
                     unit->text(change->self[AFTER]).text, amount);
}

/* A function's change may be spread over frames that are each too small to prove it. */
static enum tint tint_of_change(const struct diff *diff, const struct change *function,
                                const struct change *own, const struct change *total)
{
    if (function->is_flagged && change_amount(function) > 0 && change_amount(own) > 0)
        return TINT_GROWN;
    if (function->is_flagged && change_amount(function) < 0 && change_amount(own) < 0)
        return TINT_SHRUNK;
    if (!diff_is_significant(diff, total))
        return TINT_PLAIN;
    return change_amount(total) > 0 ? TINT_CALLEES_GROWN : TINT_CALLEES_SHRUNK;
}

static struct flame_label label_of_diff(const void *context, const struct flame_frame *frame)
{
    const struct diff *diff = context;
    const struct change *function = &diff->changes.items[frame->key];
    struct change own = {.self = {frame->self[BEFORE], frame->self[AFTER]}};
    struct change total = {.self = {frame->total[BEFORE], frame->total[AFTER]}};
    enum tint tint = tint_of_change(diff, function, &own, &total);
    return (struct flame_label){.name = frame->depth ? change_label(function) : estrdup("all"),
                                .figure = tint == TINT_PLAIN ? NULL
                                                             : change_text(diff_unit(diff), &total),
                                .detail = change_in_full(diff_unit(diff), &total),
                                .tint = tint};
}

static void add_changes(string_list *lines, const struct diff *diff)
{
    const struct value_unit *unit = diff_unit(diff);
    AUTO_FREE char *whole = change_in_full(unit, &diff->whole);
    vec_push(lines,
             easprintf(
                 "In all, %s: %s, %s",
                 profile_measure_name(diff->views[BEFORE]->profile, diff->subject.measure), whole,
                 diff->whole.is_flagged ? change_verdict(unit, &diff->whole) : "within the noise"));
    for (size_t i = 0; i < min_u64(diff->order.count, MOST_NAMED_CHANGES); i++) {
        const struct change *change = &diff->changes.items[diff->order.items[i]];
        if (!change->is_flagged)
            break;
        AUTO_FREE char *amount = change_text(unit, change);
        AUTO_FREE char *name = text_fitted(change_label(change), MOST_NAME_COLUMNS);
        vec_push(lines, easprintf("%s in %s", amount, name));
    }
}

void export_flame_graph_of_diff(FILE *out, const struct diff *diff)
{
    CLEANUP(flame_tree_deinit) struct flame_tree tree;
    flame_tree_init(&tree);
    /* Both trees number their entries as they are added. */
    for (size_t id = 1; id < diff->calls.count; id++) {
        const struct changed_call *call = &diff->calls.items[id];
        uint32_t frame = flame_tree_child(&tree, call->parent, call->function);
        memcpy(tree.frames.items[frame].self, call->self, sizeof call->self);
        tree.frames.items[frame].is_runtime = diff->changes.items[call->function].is_runtime;
    }
    flame_tree_add_up(&tree);
    const char *before = command_of(diff->views[BEFORE]);
    const char *after = command_of(diff->views[AFTER]);
    AUTO_FREE char *title =
        text_equal(before, after) ? estrdup(before) : easprintf("%s → %s", before, after);
    const struct value_unit *unit = diff_unit(diff);
    struct flame_sheet sheet = {
        .title = title,
        .widths = "Width is the sum of before and after.",
        .legend = {[TINT_PLAIN] = "within the noise",
                   [TINT_GROWN] = unit->is_time ? "slower" : "more",
                   [TINT_CALLEES_GROWN] =
                       unit->is_time ? "slower with its calls" : "more with its calls",
                   [TINT_SHRUNK] = unit->is_time ? "faster" : "fewer",
                   [TINT_CALLEES_SHRUNK] =
                       unit->is_time ? "faster with its calls" : "fewer with its calls"},
        .label = label_of_diff,
        .context = diff};
    add_changes(&sheet.lines, diff);
    add_filters(&sheet.lines, diff->views[BEFORE]->filter);
    flame_svg_print(out, &sheet, &tree);
    string_list_deinit(&sheet.lines);
}
