/* Callgrind's format, for KCachegrind and callgrind_annotate.  */
#include <ctype.h>
#include <inttypes.h>

#include "base/intern.h"
#include "base/text.h"
#include "export/export.h"

/* The cost of one line: its own, or that of its calls to one function. */
struct cost {
    uint32_t function, line, callee;
    struct values values;
};

struct callgrind {
    FILE *out;
    const struct view *view;
    struct intern_table cost_keys, names[3];
    VEC(struct cost) costs;
    VEC(const struct measure *) events;
};

static void add_cost(struct callgrind *callgrind, uint32_t node_id, uint32_t callee,
                     struct values values)
{
    const struct view *view = callgrind->view;
    const struct node *node = &view->nodes.items[node_id];
    /* Readers would show a function once for each file that it has lines in. */
    bool is_at_home =
        text_equal(profile_text(view->profile, node->file), view_function(view, node_id)->file);
    struct cost cost = {
        .function = node->function, .line = is_at_home ? node->line : 0, .callee = callee};
    uint32_t number =
        intern(&callgrind->cost_keys, &cost, offsetof(struct cost, callee) + sizeof callee, NULL);
    if (number > callgrind->costs.count)
        vec_push(&callgrind->costs, cost);
    values_add(&callgrind->costs.items[number - 1].values, values);
}

/* Readers add up the calls to a function to get its total, so only its outermost call in a stack
 * carries the cost. */
static void add_stack(struct callgrind *callgrind, uint32_t leaf, uint32_t *outermost)
{
    const struct node *nodes = callgrind->view->nodes.items;
    add_cost(callgrind, leaf, 0, nodes[leaf].self);
    for (uint32_t node = leaf; node; node = nodes[node].parent)
        outermost[nodes[node].function] = node;
    for (uint32_t node = leaf; nodes[node].parent; node = nodes[node].parent)
        add_cost(callgrind, nodes[node].parent, nodes[node].function,
                 outermost[nodes[node].function] == node ? nodes[leaf].self : (struct values){0});
}

static void print_function(struct callgrind *callgrind, const char *prefix, uint32_t id)
{
    static const char *const keys[] = {"ob", "fl", "fn"};
    const struct function *function = &callgrind->view->functions.items[id];
    const char *const texts[] = {function->module, function->file, function->name};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        bool added;
        uint32_t number = intern(&callgrind->names[i], texts[i], strlen(texts[i]), &added);
        AUTO_FREE char *text = added ? text_printable(*texts[i] ? texts[i] : "???") : NULL;
        fprintf(callgrind->out, "%s%s=(%u)%s%s\n", prefix, keys[i], number, added ? " " : "",
                added ? text : "");
    }
}

/* The view's measure, each kind that is kept apart, and the kernel's part of the first. */
static void choose_events(struct callgrind *callgrind)
{
    const struct view *view = callgrind->view;
    vec_push(&callgrind->events, view->measure);
    each_kind(kind, view_kinds_apart(view))
        vec_push(&callgrind->events, measure_of(kind));
    if (profile_tells_kernel_part(view->profile, view->measure))
        vec_push(&callgrind->events, measure_of(VALUE_KERNEL));
}

/* The format allows only letters, digits and underscores in it, and a letter must come first. */
static void print_event_name(FILE *out, const struct value_unit *unit,
                             const struct measure *measure)
{
    if (unit->is_time) {
        fprintf(out, " %s", measure->callgrind_event);
        return;
    }
    fputs(measure == measure_of(VALUE_KERNEL) ? " kernel_" : " ", out);
    fputs(isalpha((unsigned char)*unit->name) ? "" : "event_", out);
    for (const char *at = unit->name; *at; at++)
        fputc(isalnum((unsigned char)*at) ? *at : '_', out);
}

static void print_values(const struct callgrind *callgrind, struct values values)
{
    vec_each(event, &callgrind->events)
        fprintf(callgrind->out, " %" PRIu64, values_sum(values, *event));
    fputc('\n', callgrind->out);
}

static int compare_costs(const void *left, const void *right)
{
    const struct cost *a = left;
    const struct cost *b = right;
    return COMPARE(a->function, b->function) ?: COMPARE(a->line, b->line);
}

void export_callgrind(FILE *out, const struct view *view)
{
    struct callgrind callgrind = {.out = out, .view = view};
    AUTO_FREE uint32_t *outermost = ecalloc(view->functions.count, sizeof *outermost);
    for (uint32_t node = 1; node < view->nodes.count; node++)
        if (values_any(view->nodes.items[node].self))
            add_stack(&callgrind, node, outermost);
    vec_sort(&callgrind.costs, compare_costs);
    AUTO_FREE char *command =
        text_printable(profile_text(view->profile, view->profile->run.command));
    fprintf(out,
            "# callgrind format\nversion: 1\ncreator: sprof " SPROF_VERSION
            "\ncmd: %s\npositions: line\nevents:",
            command);
    choose_events(&callgrind);
    vec_each(event, &callgrind.events)
        print_event_name(out, &view->profile->unit, *event);
    fputs("\nsummary:", out);
    print_values(&callgrind, view->counts.whole);
    vec_each(cost, &callgrind.costs) {
        if (cost == callgrind.costs.items || cost[-1].function != cost->function) {
            fputc('\n', out);
            print_function(&callgrind, "", cost->function);
        }
        if (cost->callee) {
            print_function(&callgrind, "c", cost->callee);
            /* Samples do not count calls, and readers take a count of 0 for no call at all. */
            fprintf(out, "calls=1 %u\n", view->functions.items[cost->callee].line);
        }
        fprintf(out, "%u", cost->line);
        print_values(&callgrind, cost->values);
    }
    intern_deinit(&callgrind.cost_keys);
    for (size_t i = 0; i < COUNT_OF(callgrind.names); i++)
        intern_deinit(&callgrind.names[i]);
    vec_deinit(&callgrind.costs);
    vec_deinit(&callgrind.events);
}
