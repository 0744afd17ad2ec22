#include "profile/running_causes.h"

#include <assert.h>

#include "base/intern.h"
#include "profile/part_tally.h"

enum {
    BY_OWN_LINE,
    BY_ENTRY,
};

/* What a node's stack shows. */
struct evidence {
    uint32_t own_node, allocator; /* the second is the outermost function of it, or 0 */
    bool is_start_or_end;
};

struct divider {
    const struct view *view;
    struct map numbers;
    struct part_tally tally;
    running_part_list parts;
};

static bool is_allocator(const struct function *function)
{
    static const char *const names[] = {
        "malloc",      "calloc",        "realloc",          "free",
        "cfree",       "aligned_alloc", "posix_memalign",   "_int_malloc",
        "_int_free",   "__libc_malloc", "__libc_calloc",    "__libc_realloc",
        "__libc_free", "operator new*", "operator delete*", "runtime.mallocgc",
        NULL};
    return !function_is_interpreted(function) && any_matches(names, function->name);
}

static bool starts_or_ends_process(const struct function *function, bool is_root)
{
    static const char *const markers[] = {"\\[exec\\]", "\\[exit\\]", "*short children*", NULL};
    static const char *const calls[] = {"fork",  "_Fork", "vfork", "posix_spawn*", "exec[lv]*",
                                        "_exit", "exit",  "wait4", "waitpid",      NULL};
    if (!*function->module)
        return any_matches(markers, function->name);
    if (is_root)
        return glob_matches("ld-*.so*", path_name(function->module));
    return function_is_runtime(function) && any_matches(calls, function->name);
}

struct traits {
    bool is_known, is_own, is_interpreted, is_allocator, is_start_or_end;
};

static struct evidence *find_evidence(const struct view *view)
{
    struct evidence *all = ecalloc(view->nodes.count, sizeof *all);
    AUTO_FREE struct traits *known = ecalloc(view->functions.count, sizeof *known);
    for (uint32_t id = 1; id < view->nodes.count; id++) {
        const struct node *node = &view->nodes.items[id];
        const struct function *function = &view->functions.items[node->function];
        struct traits *traits = &known[node->function];
        if (!traits->is_known)
            *traits = (struct traits){.is_known = true,
                                      .is_own = function_is_own(function),
                                      .is_interpreted = function_is_interpreted(function),
                                      .is_allocator = is_allocator(function),
                                      .is_start_or_end = starts_or_ends_process(function, false)};
        struct evidence *evidence = &all[id];
        *evidence = all[node->parent];
        evidence->is_start_or_end |=
            traits->is_start_or_end || (!node->parent && starts_or_ends_process(function, true));
        if (traits->is_allocator && !evidence->allocator)
            evidence->allocator = node->function;
        /* An extension's time goes to the line of Python that calls it. */
        bool says_less = !traits->is_interpreted &&
                         function_is_interpreted(view_function(view, evidence->own_node));
        if (traits->is_own && !evidence->allocator && !says_less)
            evidence->own_node = id;
    }
    return all;
}

static struct running_part classify(const struct divider *divider,
                                    const struct profile_sample *sample,
                                    const struct evidence *evidence, bool has_many_processes)
{
    const struct view *view = divider->view;
    uint32_t syscall = sample_syscall(view->profile, sample);
    bool is_time = view->profile->unit.is_time;
    if (evidence->is_start_or_end && has_many_processes && is_time)
        return (struct running_part){CAUSE_PROCESSES};
    if (evidence->allocator && is_time)
        return (struct running_part){CAUSE_ALLOCATOR};
    if (sample->in_fault && is_time)
        return (struct running_part){CAUSE_FAULTS};
    if (sample->kind == VALUE_KERNEL && syscall && is_time)
        return (struct running_part){CAUSE_SYSTEM_CALL, syscall};
    return (struct running_part){CAUSE_CODE, view->nodes.items[evidence->own_node].function};
}

static void add(struct divider *divider, struct running_part blank, const struct evidence *evidence,
                uint64_t value)
{
    uint32_t index = intern_u64(&divider->numbers, map_pair(blank.cause, blank.subject)) - 1;
    if (index == divider->parts.count)
        vec_push(&divider->parts, blank);
    assert(divider->parts.items);
    struct running_part *part = &divider->parts.items[index];
    part->value += value;
    if (part_tally_add(&divider->tally, index, BY_ENTRY, evidence->allocator, value).leads)
        part->entry = evidence->allocator;
    const struct node *own = &divider->view->nodes.items[evidence->own_node];
    uint64_t line = map_pair(own->function, own->line);
    struct standing standing = part_tally_add(&divider->tally, index, BY_OWN_LINE, line, value);
    if (standing.leads) {
        part->own_node = evidence->own_node;
        part->own_value = standing.sum;
    }
}

static int compare_parts(const void *a, const void *b)
{
    return COMPARE(((const struct running_part *)b)->value,
                   ((const struct running_part *)a)->value);
}

running_part_list running_parts(const struct view *view, bool has_many_processes)
{
    AUTO_FREE struct evidence *evidence = find_evidence(view);
    struct divider divider = {.view = view};
    vec_each(sample, &view->profile->samples) {
        uint64_t value = kind_is_running(sample->kind) ? view_value(view, sample) : 0;
        if (!value)
            continue;
        const struct evidence *shown = &evidence[view_stack(view, sample)->user_leaf_node];
        struct running_part blank = classify(&divider, sample, shown, has_many_processes);
        if (blank.cause != CAUSE_CODE || blank.subject)
            add(&divider, blank, shown, value);
    }
    map_deinit(&divider.numbers);
    part_tally_deinit(&divider.tally);
    vec_sort(&divider.parts, compare_parts);
    return divider.parts;
}
