/* A lock may sleep in epoll_wait or on a condition, just as an idle thread does. So the evidence
 * nearest to the wait decides, but a lock outweighs the means of sleeping that it calls. */
#include "profile/wait_causes.h"

#include "base/numbers.h"
#include "filter/wait_names.h"

#define ONLY_SLEEPS_PERCENT 99.0

struct stack_evidence {
    uint8_t lock_reach; /* what is left of it, plus one; 0 if no lock is near */
    bool is_known, is_lock_or_work, sleeps, joins;
    bool is_settled; /* by an interpreted function, whatever its interpreter does to wait */
    bool has_holder; /* it was seen to wait for a lock of a kind that keeps one */
};

struct function_evidence {
    enum wait_role role;
    bool is_known, is_runtime, is_interpreted;
};

struct judge {
    const struct profile *profile;
    struct stack_evidence *stacks;
    struct function_evidence *functions;
    VEC(uint32_t) path;
};

static const struct function_evidence *evidence_of(struct judge *judge, uint32_t id)
{
    struct function_evidence *evidence = &judge->functions[id];
    if (!evidence->is_known) {
        struct function function = profile_function(judge->profile, id);
        *evidence =
            (struct function_evidence){.role = function_wait_role(&function),
                                       .is_known = true,
                                       .is_runtime = function_is_runtime(&function),
                                       .is_interpreted = function_is_interpreted(&function)};
    }
    return evidence;
}

static void add_site(struct judge *judge, const struct site *site, struct stack_evidence *stack)
{
    if (site->inlined_at)
        add_site(judge, &judge->profile->sites.items[site->inlined_at], stack);
    const struct function_evidence *function = evidence_of(judge, site->function);
    if (stack->lock_reach && !site->inlined_at && !function->is_runtime)
        stack->lock_reach--;
    if (function->is_interpreted) {
        stack->sleeps = function->role == ROLE_SLEEPS;
        stack->joins = function->role == ROLE_JOINS;
        stack->is_settled = stack->sleeps || stack->joins;
        stack->lock_reach = stack->is_settled ? 0 : stack->lock_reach;
    }
    switch (stack->is_settled ? ROLE_NONE : function->role) {
    case ROLE_TAKES_LOCK:
    case ROLE_LOCK_OR_WORK:
        stack->lock_reach = LOCK_REACH + 1;
        stack->is_lock_or_work = function->role == ROLE_LOCK_OR_WORK;
        break;
    case ROLE_TAKES_WORK:
        stack->lock_reach = 0;
        break;
    case ROLE_SLEEPS:
        stack->sleeps = true;
        break;
    case ROLE_JOINS:
        stack->lock_reach = 0;
        stack->joins = true;
        break;
    case ROLE_NONE:
        break;
    }
}

/* Most stacks never wait, and their names are not looked at. */
static void judge_stack(struct judge *judge, uint32_t leaf)
{
    const struct profile *profile = judge->profile;
    for (uint32_t id = leaf; !judge->stacks[id].is_known; id = profile->stacks.items[id].caller)
        vec_push(&judge->path, id);
    while (judge->path.count) {
        uint32_t id = judge->path.items[--judge->path.count];
        const struct stack *stack = &profile->stacks.items[id];
        judge->stacks[id] = judge->stacks[stack->caller];
        add_site(judge, &profile->sites.items[profile->frames.items[stack->frame].site],
                 &judge->stacks[id]);
    }
}

/* Where a lock and a queue have one stack, a thread that never gets to do anything else is taken
 * to be waiting for work. */
static bool *find_sleepers(const struct profile *profile, const struct stack_evidence *stacks)
{
    size_t count = profile->threads.count;
    AUTO_FREE uint64_t *whole_ns = ecalloc(count, sizeof *whole_ns);
    AUTO_FREE uint64_t *asleep_ns = ecalloc(count, sizeof *asleep_ns);
    vec_each(sample, &profile->samples) {
        if (sample->kind != VALUE_RUNNABLE)
            whole_ns[sample->thread] += sample->value;
        if (sample->kind == VALUE_WAIT && stacks[sample->stack].is_lock_or_work)
            asleep_ns[sample->thread] += sample->value;
    }
    bool *only_sleeps = ecalloc(count, sizeof *only_sleeps);
    for (size_t id = 0; id < count; id++)
        only_sleeps[id] = percent(asleep_ns[id], whole_ns[id]) >= ONLY_SLEEPS_PERCENT;
    return only_sleeps;
}

void wait_causes_init(struct wait_causes *causes, const struct profile *profile)
{
    AUTO_FREE struct function_evidence *functions =
        ecalloc(profile->functions.count, sizeof *functions);
    struct judge judge = {.profile = profile,
                          .stacks = ecalloc(profile->stacks.count, sizeof *judge.stacks),
                          .functions = functions};
    judge.stacks[0].is_known = true;
    vec_each(sample, &profile->samples)
        if (sample->kind == VALUE_WAIT)
            judge_stack(&judge, sample->stack);
    vec_each(wake, &profile->wakes.wakes)
        judge_stack(&judge, wake->stack);
    vec_deinit(&judge.path);
    vec_each(wait, &profile->locks.waits)
        judge.stacks[wait->stack].has_holder |=
            profile->locks.holds.items[wait->hold].kind >= SPR_MUTEX;
    *causes = (struct wait_causes){.profile = profile,
                                   .stacks = judge.stacks,
                                   .only_sleeps = find_sleepers(profile, judge.stacks)};
}

void wait_causes_deinit(struct wait_causes *causes)
{
    free(causes->stacks);
    free(causes->only_sleeps);
    *causes = (struct wait_causes){0};
}

enum wait_cause wait_cause_of(const struct wait_causes *causes, const struct profile_sample *sample)
{
    const struct stack_evidence *stack = &causes->stacks[sample->stack];
    if (stack->has_holder)
        return WAIT_LOCK;
    if (stack->lock_reach)
        return stack->is_lock_or_work && causes->only_sleeps[sample->thread] ? WAIT_IDLE
                                                                             : WAIT_LOCK;
    if (sample->idle || stack->sleeps)
        return WAIT_IDLE;
    const char *syscall = profile_text(causes->profile, sample_syscall(causes->profile, sample));
    bool joins = stack->joins || text_equal(syscall, "wait4") || text_equal(syscall, "waitid");
    return joins ? WAIT_JOIN : WAIT_OTHER;
}
