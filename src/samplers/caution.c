#include "samplers/caution.h"

#include <errno.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "samplers/rivals.h"
#include "samplers/syscalls.h"
#include "samplers/urings.h"
#include "target/copy_plan.h"

/* Notes are made again, so that each file of a series has them. */
#define NOTE_INTERVAL_NS SECOND
#define RECENT_NS SECOND
/* The kernel gives user and system time in steps of 10 ms. */
#define STREAK_STEP_NS (10 * MILLISECOND)
#define STREAK_CPU_NS (30 * MILLISECOND)
#define LONG_STALENESS_NS (200 * MILLISECOND)

enum {
    MOST_CUT_SITES = 24,
    SUBMISSIONS_TO_NOTE = 10,
};

/* A run of looks, each of which found that the thread may be in a site. */
struct streak {
    uint64_t due_ns; /* of the next look at its times; 0 outside a streak */
    bool has_times;
    uint64_t user_ns, system_ns;
    uint64_t stale_ns; /* user time in which it only seemed to be there */
};

struct caution {
    struct sites sites;
    struct streak streak;
    uint64_t hold_off_until_ns, note_due_ns;
    uint64_t restarted_sp; /* if the last stop restarted a call */
    uint64_t submissions;  /* looks that found its process submitting to a ring at risk */
    bool is_left_alone;
};

static void caution_deinit(void *caution)
{
    sites_deinit(&((struct caution *)caution)->sites);
}

static struct caution *caution_of(struct thread *thread)
{
    static const struct attachment_type type = {
        .size = sizeof(struct caution), .deinit = caution_deinit, .ends_at_exec = true};
    return attachment_get(&thread->attachments, &type);
}

void caution_hold_off(struct thread *thread, uint64_t until_ns)
{
    struct caution *caution = caution_of(thread);
    caution->hold_off_until_ns = max_u64(caution->hold_off_until_ns, until_ns);
}

/* A thread that leaves a call and makes no other leaves the slots as they were. Then it gains user
 * time, and this adds that up. */
static void extend_streak(struct streak *streak, const struct thread *thread, uint64_t now_ns)
{
    if (!streak->due_ns)
        streak->due_ns = now_ns + STREAK_STEP_NS;
    struct task_stat stat;
    if (now_ns < streak->due_ns || !procfs_stat(thread->process->pid, thread->tid, &stat))
        return;
    streak->due_ns = now_ns + STREAK_STEP_NS;
    if (streak->has_times) {
        uint64_t user_ns = saturating_sub(stat.user_ns, streak->user_ns);
        uint64_t system_ns = saturating_sub(stat.system_ns, streak->system_ns);
        if (user_ns + system_ns < STREAK_CPU_NS)
            return;
        streak->stale_ns += user_ns > system_ns ? user_ns : 0;
    }
    streak->has_times = true;
    streak->user_ns = stat.user_ns;
    streak->system_ns = stat.system_ns;
}

/* Finds the site that the thread may be in. One where a stop costs only time is given up when its
 * slots are stale; a timed one also when its call has ended. */
static struct site *follow_sites(struct caution *caution, const struct thread *thread,
                                 uint64_t now_ns)
{
    struct sites *sites = &caution->sites;
    struct site *site = sites_find_live(sites, thread->tid);
    if (site) {
        site->seen_ns = now_ns;
        extend_streak(&caution->streak, thread, now_ns);
        if (site->kind >= SITE_LONG || !caution->streak.stale_ns)
            return site;
        sites_remove(sites, site);
    }
    caution->streak = (struct streak){0};
    for (size_t i = sites->all.count; i-- > 0;)
        if (sites->all.items[i].kind == SITE_TIMED)
            sites_remove(sites, &sites->all.items[i]);
    return NULL;
}

/* The name that sprof has for a process is that of its last sample, which may be before an exec. */
static void add_note(struct proc_host *host, const struct thread *thread, const char *what)
{
    struct task_stat stat = {.name = "the program"};
    procfs_stat(thread->process->pid, thread->process->pid, &stat);
    notes_add(host->notes, "in %s, %s; --engine perf never stops a thread", stat.name, what);
}

/* For a lasting state. False if it is too soon after the last such note. */
static bool renew_note(struct proc_host *host, struct thread *thread, const char *what,
                       uint64_t now_ns)
{
    struct caution *caution = caution_of(thread);
    if (now_ns < caution->note_due_ns)
        return false;
    caution->note_due_ns = now_ns + NOTE_INTERVAL_NS;
    add_note(host, thread, what);
    return true;
}

static struct advice advise_in_site(struct proc_host *host, struct thread *thread,
                                    const struct site *site)
{
    struct streak *streak = &caution_of(thread)->streak;
    if (streak->stale_ns >= LONG_STALENESS_NS) {
        AUTO_FREE char *what = easprintf("code that calls nothing after a large %s was not "
                                         "sampled, since a stop could fall on the next one",
                                         syscall_name(site->syscall).text);
        add_note(host, thread, what);
        streak->stale_ns = 0;
    }
    return (struct advice){.stop = STOP_NOT_NOW, .site = site};
}

static struct advice advise_in_submission(struct proc_host *host, struct thread *thread,
                                          uint64_t now_ns)
{
    struct caution *caution = caution_of(thread);
    caution->submissions++;
    if (caution->submissions >= SUBMISSIONS_TO_NOTE)
        renew_note(host, thread,
                   "time in io_uring_enter has no stack, since a stop would end a read of "
                   "/dev/zero or /dev/urandom there early",
                   now_ns);
    return (struct advice){.stop = STOP_NOT_NOW, .is_submitting = true};
}

static enum stop_advice advise_between_calls(const struct caution *caution,
                                             const struct thread *thread, uint64_t now_ns)
{
    bool has_rings = urings_are_at_risk(thread->process);
    if (sites_count(&caution->sites, SITE_CUT) || (has_rings && caution->submissions))
        return STOP_ONLY_PREEMPTED;
    vec_each(site, &caution->sites.all)
        if (site->kind == SITE_LONG && now_ns < site->seen_ns + RECENT_NS)
            return STOP_BEST_PREEMPTED;
    bool may_start_tracer = thread_is_main(thread) && rivals_check_leaks(thread->process);
    return has_rings || may_start_tracer ? STOP_BEST_PREEMPTED : STOP_FREELY;
}

struct advice caution_look(struct proc_host *host, struct thread *thread, uint64_t now_ns)
{
    struct caution *caution = caution_of(thread);
    if (now_ns < caution->hold_off_until_ns)
        return (struct advice){.stop = STOP_NOT_NOW};
    urings_refresh(host, thread->process, now_ns); /* first, since it can be slow */
    const struct site *site = follow_sites(caution, thread, now_ns);
    if (site)
        return advise_in_site(host, thread, site);
    if (caution->is_left_alone) {
        bool is_news = renew_note(
            host, thread,
            "a thread was no longer stopped, since samples kept ending its calls early", now_ns);
        return (struct advice){.stop = is_news ? STOP_NEVER : STOP_NOT_NOW};
    }
    if (urings_are_submitting(thread->process))
        return advise_in_submission(host, thread, now_ns);
    if (rivals_are_at_work(thread))
        return (struct advice){.stop = STOP_NOT_NOW};
    return (struct advice){.stop = advise_between_calls(caution, thread, now_ns)};
}

bool caution_has_calls_at_risk(struct thread *thread)
{
    return caution_of(thread)->sites.all.count || urings_are_at_risk(thread->process);
}

bool caution_forbids_stop(struct thread *thread)
{
    const struct site *site = sites_find_live(&caution_of(thread)->sites, thread->tid);
    return (site && site->kind >= SITE_LONG) || urings_are_submitting(thread->process);
}

void caution_see_forbidden_preemption(struct proc_host *host, struct thread *thread,
                                      uint64_t now_ns)
{
    renew_note(host, thread,
               "a thread was not sampled between its large transfers: it is safe to stop only from "
               "its own CPU, which --profiler-affinity, a cpuset or its real-time priority forbade",
               now_ns);
}

void caution_learn_from_wait(struct proc_host *host, struct thread *thread,
                             const struct blocked_call *call)
{
    static const struct stack_copy no_stack;
    if (!transfer_is_long(
            &(struct system_call){thread->tid, call->syscall, call->arguments, &no_stack}))
        return;
    struct site seen = {.kind = SITE_LONG, .syscall = call->syscall, .seen_ns = clock_now_ns()};
    arch_regs_from_procfs(&seen.regs, call->arguments, call->sp, call->pc);
    struct sites *sites = &caution_of(thread)->sites;
    CLEANUP(stack_buffer_deinit) struct stack_buffer stack = {0};
    struct blocked_call after;
    if (!copy_plan_read(thread, &seen.regs, &stack))
        return;
    struct site *known = sites_find(sites, &seen.regs, &stack.copy);
    if (known) {
        known->kind = known->kind == SITE_CUT ? SITE_CUT : SITE_LONG;
        known->seen_ns = seen.seen_ns;
    } else if (host->host.read_state(&host->host, thread, &after) == THREAD_BLOCKED &&
               after.sp == call->sp && after.pc == call->pc) {
        sites_add(sites, seen, &stack.copy, thread);
    }
}

/* An event loop is often stopped just as it enters its wait, which loses no time. Only a second
 * stop there suggests a thread that is woken inside the call, and so looks as if it ran. */
static bool has_lost_its_timeout(const struct caution *caution, const struct stopped_thread *state)
{
    return !syscall_waits_for_events(state->syscall) ||
           caution->restarted_sp == state->regs.value[ARCH_REG_SP];
}

void caution_learn_from_stop(struct proc_host *host, struct thread *thread,
                             const struct stopped_thread *state, const struct stack_copy *stack,
                             enum shortfall shortfall)
{
    struct caution *caution = caution_of(thread);
    bool was_restarted = state->syscall >= 0 && state->result == -EINTR;
    bool is_timed = was_restarted && has_lost_its_timeout(caution, state);
    caution->restarted_sp = was_restarted ? state->regs.value[ARCH_REG_SP] : 0;
    if (!is_timed && shortfall == SHORTFALL_NONE)
        return;
    struct site seen = {.kind = is_timed ? SITE_TIMED : SITE_REPEATABLE,
                        .syscall = state->syscall,
                        .regs = state->regs,
                        .seen_ns = clock_now_ns()};
    struct site *known = sites_find(&caution->sites, &state->regs, stack);
    if (shortfall == SHORTFALL_FINAL) {
        seen.kind = SITE_CUT;
        AUTO_FREE char *what = easprintf("%s returned early during a sample, as it may on any "
                                         "signal, and sprof then left that call alone",
                                         syscall_name(state->syscall).text);
        add_note(host, thread, what);
        caution->is_left_alone |= (known && known->kind == SITE_CUT) ||
                                  sites_count(&caution->sites, SITE_CUT) >= MOST_CUT_SITES;
    }
    if (!known)
        sites_add(&caution->sites, seen, stack, thread);
    else if (seen.kind > known->kind)
        known->kind = seen.kind;
}
