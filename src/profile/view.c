#include "profile/view.h"

#include <inttypes.h>

#include "base/text.h"
#include "profile/command_gists.h"
#include "profile/view_tree.h"

static struct error *choose_threads(struct view *view)
{
    const struct profile *profile = view->profile;
    const struct filter *filter = view->filter;
    bool rank_found = !filter->rank;
    bool process_found = !filter->process;
    bool thread_found = !filter->thread;
    vec_extend(&view->thread_is_shown, profile->threads.count);
    for (size_t id = 1; id < profile->threads.count; id++) {
        const struct spr_thread *thread = &profile->threads.items[id];
        const struct spr_process *process = profile_process_of(profile, id);
        AUTO_FREE char *rank =
            filter->rank && process->rank ? easprintf("%" PRIu64, process->rank - 1) : NULL;
        if (filter->rank && !(rank && glob_matches(filter->rank, rank)))
            continue;
        rank_found = true;
        bool in_process = !filter->process || task_matches(filter->process, process->pid,
                                                           profile_text(profile, process->name));
        bool is_thread = !filter->thread || task_matches(filter->thread, thread->tid,
                                                         profile_text(profile, thread->name));
        view->thread_is_shown.items[id] = in_process && is_thread;
        process_found |= in_process;
        thread_found |= in_process && is_thread;
    }
    if (!rank_found)
        return error_create("the profile has no rank %s; `--by rank` lists them", filter->rank);
    if (!process_found)
        return error_create("the profile has no process %s; `--by process` lists them",
                            filter->process);
    if (!thread_found)
        return error_create("the profile has no thread %s; `--by thread` lists them",
                            filter->thread);
    return NULL;
}

static const struct measure *measure_of_state(int state)
{
    switch (state) {
    case STATE_WAIT:
        return measure_of(VALUE_WAIT);
    case STATE_ALL:
        return &all_time;
    case STATE_RUNNABLE:
        return measure_of(VALUE_RUNNABLE);
    case STATE_IDLE:
        return measure_of(VALUE_IDLE);
    case STATE_WALL:
        return &wall_time;
    default:
        return &running_time;
    }
}

static struct error *choose_kinds(struct view *view)
{
    const struct profile *profile = view->profile;
    int state = view->filter->state;
    view->measure = measure_of_state(state);
    view->kinds =
        state == STATE_APART && profile->unit.is_time ? THREAD_KINDS : view->measure->kinds;
    if (!profile->unit.is_time && view->measure != &running_time)
        return error_create("the profile counts %s, and has no other state; leave out --state, or "
                            "record without --counter",
                            profile->unit.name);
    if (state == STATE_IDLE && !profile->has_idle_cpus)
        return error_create("the profile has no idle CPUs; only --all records them");
    return NULL;
}

static bool is_only_kernel(const struct profile *profile, uint32_t id)
{
    const struct stack *stack = &profile->stacks.items[id];
    const struct frame *frame = &profile->frames.items[stack->frame];
    return !stack->caller && frame->kind == FRAME_MARKER && frame->address == SPR_FRAME_KERNEL;
}

/* They are those that no sample finds with a user stack, in a recording of the whole machine. */
static void find_kernel_threads(struct view *view)
{
    const struct profile *profile = view->profile;
    vec_extend(&view->has_only_ticks, profile->threads.count);
    if (!profile->has_kernel_stacks || (profile->run.pid && !profile->has_idle_cpus))
        return;
    for (size_t id = 1; id < profile->threads.count; id++)
        view->has_only_ticks.items[id] = !profile_thread_is_stand_in(profile, id);
    vec_each(sample, &profile->samples)
        if (!sample->unsampled && !is_only_kernel(profile, sample->stack))
            view->has_only_ticks.items[sample->thread] = false;
}

struct error *view_init(struct view *view, const struct profile *profile,
                        const struct filter *filter)
{
    *view = (struct view){.profile = profile, .filter = filter};
    TRY(choose_kinds(view));
    find_kernel_threads(view);
    TRY(choose_threads(view));
    view->gists = command_gists(profile);
    wait_causes_init(&view->wait_causes, profile);
    return view_build_tree(view) ? NULL : error_no_function(view, filter->focus);
}

void view_deinit(struct view *view)
{
    vec_deinit(&view->functions);
    vec_deinit(&view->nodes);
    vec_deinit(&view->stacks);
    map_deinit(&view->kernel_stacks);
    string_list_deinit(&view->kernel_names);
    string_list_deinit(&view->gists);
    vec_deinit(&view->thread_is_shown);
    vec_deinit(&view->has_only_ticks);
    vec_deinit(&view->thread_values);
    wait_causes_deinit(&view->wait_causes);
}

bool *view_match_functions(const struct view *view, const char *pattern)
{
    AUTO_FREE bool *matches = ecalloc(view->functions.count, sizeof *matches);
    for (size_t id = 1; id < view->functions.count; id++)
        matches[id] = function_matches(&view->functions.items[id], pattern);
    return memchr(matches, true, view->functions.count) ? TAKE(matches) : NULL;
}

static bool hides_kernel_function(const struct view *view, const char *pattern)
{
    for (size_t id = 1; !view->filter->kernel_frames && id < view->profile->functions.count; id++) {
        struct function function = profile_function(view->profile, id);
        if (module_is_kernel(function.module) && function_matches(&function, pattern))
            return true;
    }
    return false;
}

struct error *error_no_function(const struct view *view, const char *pattern)
{
    if (hides_kernel_function(view, pattern))
        return error_create("%s is in the kernel; add --kernel to see its frames", pattern);
    return error_create(
        "no sample has a function %s; check the name with `sprof report`, or use a glob", pattern);
}

uint32_t view_own_node(const struct view *view, uint32_t leaf)
{
    for (uint32_t node = leaf; node; node = view->nodes.items[node].parent)
        if (function_is_own(view_function(view, node)))
            return node;
    return leaf;
}
