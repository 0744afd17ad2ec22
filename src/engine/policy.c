#include "engine/policy.h"

#include "base/clock.h"
#include "base/numbers.h"

#define BUSY_NS (50 * MILLISECOND)
#define SHORT_RUN_NS (200 * MICROSECOND)

enum {
    /* One cut stack is a mishap. Two within this many samples hand a thread over. */
    CUT_PENALTY = 200,
    SMALL_STACKS_TO_RETURN = 5000,
    DEEP_THREADS_FOR_ALL = 2,
    BRIEF_SCORE_FOR_ALL = 20,
    MOST_BRIEF_SCORE = 80,
};

struct assignment {
    bool is_with_second;
    uint64_t changed_ns; /* before this it had the other sampler */
    bool was_denied;     /* so it stays with the first */
    uint64_t started_ns;
    unsigned cut_score;
    unsigned small_stacks; /* in a row, under the second sampler */
};

/* What a process's threads have been like. */
struct habits {
    unsigned deep_threads; /* those that were handed over for their stacks */
    unsigned brief_score; /* rises with each that lives for less than a period; falls with others */
};

static const struct attachment_type assignment_type = {.size = sizeof(struct assignment)};

static struct assignment *assignment_of(struct thread *thread)
{
    return attachment_get(&thread->attachments, &assignment_type);
}

/* NULL for a thread that has always had the first sampler. */
static struct assignment *assignment_find(const struct thread *thread)
{
    return attachment_find(&thread->attachments, &assignment_type);
}

static struct habits *habits_of(struct process *process)
{
    static const struct attachment_type type = {.size = sizeof(struct habits),
                                                .ends_at_exec = true};
    return attachment_get(&process->attachments, &type);
}

const struct sampler *policy_sampler_at(const struct lineup *lineup, const struct thread *thread,
                                        uint64_t time_ns)
{
    const struct assignment *assignment = assignment_find(thread);
    if (!assignment)
        return lineup->first;
    if (time_ns < assignment->changed_ns)
        return assignment->is_with_second ? lineup->first : lineup->second;
    return assignment->is_with_second ? lineup->second : lineup->first;
}

struct sampler *policy_sampler(const struct lineup *lineup, const struct thread *thread)
{
    const struct assignment *assignment = assignment_find(thread);
    return assignment && assignment->is_with_second ? lineup->second : lineup->first;
}

struct sampler *policy_stopper(const struct lineup *lineup, const struct thread *thread)
{
    struct sampler *own = policy_sampler(lineup, thread);
    if (!sampler_has_timer(own))
        return own;
    return own->is_blind_to_kernel && policy_has_second(lineup, thread) ? lineup->second : NULL;
}

static void hand_over(struct assignment *assignment, bool to_second, uint64_t now_ns)
{
    assignment->is_with_second = to_second;
    assignment->changed_ns = now_ns;
    assignment->cut_score = 0;
    assignment->small_stacks = 0;
}

/* A short thread would be gone before its own stacks had shown that they are large; and one that is
 * shorter than the period never gets a tick of a timer. So each is judged by those before it. */
void policy_see_start(const struct lineup *lineup, struct thread *thread, uint64_t time_ns)
{
    if (!lineup->second)
        return;
    const struct habits *habits = habits_of(thread->process);
    struct assignment *assignment = assignment_of(thread);
    assignment->started_ns = time_ns;
    if (habits->deep_threads >= DEEP_THREADS_FOR_ALL || habits->brief_score >= BRIEF_SCORE_FOR_ALL)
        hand_over(assignment, true, time_ns);
}

void policy_see_exit(const struct lineup *lineup, struct thread *thread, uint64_t time_ns)
{
    if (!lineup->second || lineup->first->ticks_by_cpu)
        return;
    struct habits *habits = habits_of(thread->process);
    if (time_ns - assignment_of(thread)->started_ns < lineup->period_ns)
        habits->brief_score = (unsigned)min_u64(habits->brief_score + 1, MOST_BRIEF_SCORE);
    else
        habits->brief_score = habits->brief_score * 3 / 4;
}

void policy_see_stack(const struct lineup *lineup, struct thread *thread, uint64_t depth_bytes,
                      uint64_t now_ns)
{
    struct assignment *assignment = assignment_find(thread);
    if (!assignment)
        return;
    if (assignment->cut_score)
        assignment->cut_score--;
    if (!assignment->is_with_second)
        return;
    bool is_small = depth_bytes < lineup->first->most_stack_bytes / 2;
    assignment->small_stacks = is_small ? assignment->small_stacks + 1 : 0;
    if (assignment->small_stacks < SMALL_STACKS_TO_RETURN)
        return;
    hand_over(assignment, false, now_ns);
    habits_of(thread->process)->deep_threads = 0;
}

bool policy_has_second(const struct lineup *lineup, const struct thread *thread)
{
    const struct assignment *assignment = assignment_find(thread);
    return lineup->second && !(assignment && assignment->was_denied);
}

void policy_see_cut_stack(struct thread *thread, uint64_t now_ns)
{
    struct assignment *assignment = assignment_of(thread);
    if (assignment->is_with_second) /* the sample is from before that */
        return;
    struct habits *habits = habits_of(thread->process);
    assignment->cut_score += CUT_PENALTY;
    if (assignment->cut_score <= CUT_PENALTY && !habits->deep_threads)
        return;
    habits->deep_threads++;
    hand_over(assignment, true, now_ns);
}

void policy_see_denial(struct thread *thread, uint64_t now_ns)
{
    struct assignment *assignment = assignment_of(thread);
    assignment->was_denied = true;
    if (assignment->is_with_second)
        hand_over(assignment, false, now_ns);
}

void policy_see_new_first(struct thread *thread, uint64_t now_ns)
{
    struct assignment *assignment = assignment_find(thread);
    if (assignment && assignment->is_with_second)
        hand_over(assignment, false, now_ns);
    *habits_of(thread->process) = (struct habits){0};
}

/* A timer is stopped and started at each switch, which takes microseconds in a virtual machine. One
 * that is blind to the kernel cannot tell that from the program's own time there. */
bool policy_retires_first(const struct lineup *lineup, struct switch_load load)
{
    return lineup->first->is_blind_to_kernel && lineup->second && load.cpu_ns >= BUSY_NS &&
           load.cpu_ns < load.switches * SHORT_RUN_NS;
}
