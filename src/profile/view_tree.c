#include "profile/view_tree.h"

#include "base/intern.h"
#include "base/text.h"

struct function_view {
    uint32_t shown_as; /* 0 until it has been looked at */
    bool is_hook, has_source, hidden, is_focus;
};

struct builder {
    struct view *view;
    struct function_view *functions; /* by the profile's ids */
    struct intern_table function_keys, node_keys;
    struct map state_functions; /* by cause */
    bool focus_found;
};

static struct function pseudo_function(const char *name)
{
    return (struct function){.name = name, .module = "", .file = ""};
}

/* Overloads, clones, and the copies in each run of a program, are one function. */
static uint32_t add_function(struct builder *builder, struct function function)
{
    const uint64_t key[] = {hash_bytes(function.name, strlen(function.name)),
                            hash_bytes(function.module, strlen(function.module)),
                            hash_bytes(function.file, strlen(function.file))};
    uint32_t id = intern(&builder->function_keys, key, sizeof key, NULL);
    if (id == builder->view->functions.count)
        vec_push(&builder->view->functions, function);
    return id;
}

static const struct function_view *function_view_of(struct builder *builder, uint32_t id)
{
    struct function_view *seen = &builder->functions[id];
    if (seen->shown_as)
        return seen;
    const struct profile *profile = builder->view->profile;
    const struct filter *filter = builder->view->filter;
    const struct spr_function *record = &profile->functions.items[id];
    struct function function = profile_function(profile, id);
    /* What sprof has added to the program is one function, with no lines. */
    seen->is_hook = text_equal(path_name(function.module), PRELOAD_NAME);
    if (seen->is_hook)
        function =
            (struct function){.name = "[sprof hooks]", .module = function.module, .file = ""};
    seen->hidden = record->flags & SPR_PART_OF_CALLER ||
                   filter_hides(filter, &function, seen->has_source || record->file);
    seen->is_focus = filter->focus && function_matches(&function, filter->focus);
    if (filter->full_names && record->full_name && !seen->is_hook) {
        function.name = profile_text(profile, record->full_name);
        seen->is_focus |= filter->focus && text_equal(function.name, filter->focus);
    }
    seen->shown_as = add_function(builder, function);
    builder->focus_found |= seen->is_focus;
    return seen;
}

static uint32_t add_node(struct builder *builder, struct node node)
{
    size_t key_size = offsetof(struct node, column) + sizeof node.column;
    uint32_t id = intern(&builder->node_keys, &node, key_size, NULL);
    if (id == builder->view->nodes.count)
        vec_push(&builder->view->nodes, node);
    return id;
}

/* Extends a stack by a site, after the sites that it is inlined into. */
static void add_site(struct builder *builder, const struct site *site, struct stack_view *stack)
{
    const struct filter *filter = builder->view->filter;
    if (site->inlined_at)
        add_site(builder, &builder->view->profile->sites.items[site->inlined_at], stack);
    const struct function_view *function = function_view_of(builder, site->function);
    if (!site->inlined_at)
        stack->function = function->hidden ? 0 : function->shown_as;
    stack->in_focus |= function->is_focus;
    bool is_folded = site->inlined_at && filter->fold_inlines;
    bool is_repeated_hook =
        function->is_hook && builder->view->nodes.items[stack->node].function == function->shown_as;
    if (function->hidden || is_folded || is_repeated_hook)
        return;
    struct node node = {
        .parent = stack->node, .function = function->shown_as, .is_inlined = site->inlined_at != 0};
    if (filter->level >= LEVEL_LINE && !function->is_hook && site->file && site->line) {
        node.file = site->file;
        node.line = site->line;
        node.column = filter->level == LEVEL_STATEMENT ? site->column : 0;
    }
    stack->node = add_node(builder, node);
}

/* An interpreter's loop runs its frames, so they go inside that function, and not inside whatever
 * small helper was inlined at the loop's address. */
static uint32_t node_without_inlines(struct builder *builder, const struct stack *stack)
{
    const struct profile *profile = builder->view->profile;
    const struct site *site = &profile->sites.items[profile->frames.items[stack->frame].site];
    while (site->inlined_at)
        site = &profile->sites.items[site->inlined_at];
    struct stack_view outer = builder->view->stacks.items[stack->caller];
    add_site(builder, site, &outer);
    return outer.node;
}

static void add_stacks(struct builder *builder)
{
    struct view *view = builder->view;
    const struct profile *profile = view->profile;
    vec_each(site, &profile->sites)
        builder->functions[site->function].has_source |= site->file != 0;
    vec_extend(&view->stacks, profile->stacks.count);
    view->stacks.items[0].in_focus = !view->filter->focus;
    for (size_t id = 1; id < profile->stacks.count; id++) {
        const struct stack *stack = &profile->stacks.items[id];
        view->stacks.items[id] = view->stacks.items[stack->caller];
        const struct frame *frame = &profile->frames.items[stack->frame];
        const struct stack *caller = &profile->stacks.items[stack->caller];
        if (frame->kind == FRAME_INTERPRETED && stack->caller &&
            profile->frames.items[caller->frame].kind == FRAME_NATIVE)
            view->stacks.items[id].node = node_without_inlines(builder, caller);
        if (frame->kind != FRAME_KERNEL)
            add_site(builder, &profile->sites.items[frame->site], &view->stacks.items[id]);
    }
}

/* Time that has no caller left to go to is still shown. */
static uint32_t leaf_node(struct builder *builder, uint32_t stack)
{
    struct view *view = builder->view;
    uint32_t node = view->stacks.items[stack].node;
    bool only_marked =
        !view->nodes.items[node].parent && view->profile->stacks.items[stack].truncated;
    if (node && !only_marked)
        return node;
    uint32_t function = add_function(builder, pseudo_function("[filtered out]"));
    return add_node(builder, (struct node){.parent = node, .function = function});
}

/* The one that names a state, such as [kernel: read]. */
static uint32_t state_function(struct builder *builder, const struct profile_sample *sample)
{
    struct view *view = builder->view;
    uint64_t key = sample_state_key(view->profile, sample);
    uint32_t function = (uint32_t)map_get(&builder->state_functions, key).number;
    if (function)
        return function;
    char *name = profile_state_name(view->profile, sample);
    vec_push(&view->kernel_names, name);
    function = add_function(builder, pseudo_function(name));
    map_put_number(&builder->state_functions, key, function);
    return function;
}

static void add_state_frame(struct builder *builder, const struct profile_sample *sample,
                            struct stack_view *stack)
{
    struct view *view = builder->view;
    struct node node = {.parent = stack->node, .function = state_function(builder, sample)};
    /* A thread that has no user stack is in [kernel] already. */
    if (view->nodes.items[stack->node].function != node.function)
        stack->node = add_node(builder, node);
    const char *focus = view->filter->focus;
    if (focus && function_matches(&view->functions.items[node.function], focus))
        stack->in_focus = builder->focus_found = true;
}

/* A sample's stack, with the kernel's frames inside it. */
static struct stack_view kernel_stack(struct builder *builder, const struct profile_sample *sample)
{
    const struct profile *profile = builder->view->profile;
    struct stack_view stack = builder->view->stacks.items[sample->stack];
    stack.node = stack.user_leaf_node = leaf_node(builder, sample->stack);
    if (sample->kind == VALUE_KERNEL)
        add_state_frame(builder, sample, &stack);
    uint32_t sites[MOST_KERNEL_FRAMES];
    size_t count = profile_kernel_sites(profile, sample_kernel_stack(profile, sample), sites);
    while (count)
        add_site(builder, &profile->sites.items[sites[--count]], &stack);
    stack.leaf_node = stack.node;
    if (view_always_has_kernel_frames(builder->view, sample))
        stack.user_leaf_node = stack.leaf_node;
    return stack;
}

static void add_kernel_stacks(struct builder *builder)
{
    struct view *view = builder->view;
    vec_each(sample, &view->profile->samples) {
        if (!view_has_kernel_frames(view, sample) ||
            map_get(&view->kernel_stacks, kernel_stack_key(view, sample)).number)
            continue;
        struct stack_view stack = kernel_stack(builder, sample);
        map_put_number(&view->kernel_stacks, kernel_stack_key(view, sample), view->stacks.count);
        vec_push(&view->stacks, stack);
    }
}

static void add_samples(struct builder *builder)
{
    struct view *view = builder->view;
    vec_extend(&view->thread_values, view->profile->threads.count);
    vec_each(sample, &view->profile->samples) {
        if (sample->kind == VALUE_IDLE)
            view->counts.idle_ns += view_value_of_any_kind(view, sample);
        uint64_t value = view_value(view, sample);
        if (!value)
            continue;
        struct stack_view *stack = view_stack(view, sample);
        if (!stack->leaf_node)
            stack->leaf_node = stack->user_leaf_node = leaf_node(builder, sample->stack);
        const struct stack *own = &view->profile->stacks.items[sample->stack];
        bool truncated = own->truncated;
        view->nodes.items[stack->leaf_node].self.of[sample->kind] += value;
        view->thread_values.items[sample->thread].of[sample->kind] += value;
        view->counts.whole.of[sample->kind] += value;
        view->counts.in_truncated_stacks.of[sample->kind] += truncated ? value : 0;
        if (kind_is_running(sample->kind)) {
            view->counts.running += sample->count;
            view->counts.truncated += truncated ? sample->count : 0;
            view->counts.interpreted += own->is_interpreted ? sample->count : 0;
            view->counts.lacking_interpreted += own->lacks_interpreted ? sample->count : 0;
        }
    }
}

bool view_build_tree(struct view *view)
{
    const struct profile *profile = view->profile;
    vec_push(&view->functions, pseudo_function(""));
    vec_extend(&view->nodes, 1);
    AUTO_FREE struct function_view *functions =
        ecalloc(profile->functions.count, sizeof *functions);
    struct builder builder = {.view = view, .functions = functions};
    add_stacks(&builder);
    if (view->filter->kernel_frames ||
        memchr(view->has_only_ticks.items, true, profile->threads.count))
        add_kernel_stacks(&builder);
    add_samples(&builder);
    map_deinit(&builder.state_functions);
    intern_deinit(&builder.function_keys);
    intern_deinit(&builder.node_keys);
    return !view->filter->focus || builder.focus_found;
}
