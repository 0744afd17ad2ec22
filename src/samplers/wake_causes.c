#include "samplers/wake_causes.h"

#include "base/memory.h"
#include "base/text.h"

enum sign {
    SIGN_NONE = 1,
    SIGN_INTERRUPT,
    SIGN_SOFT_INTERRUPT,
    SIGN_TIMER,
    SIGN_NETWORK,
    SIGN_DISK,
};

static const char *const *const globs[] = {
    [SIGN_INTERRUPT] = (const char *const[]){"*sysvec_*", "*common_interrupt", "*irq_exit*",
                                             "el?_interrupt", "handle_*_irq", NULL},
    [SIGN_SOFT_INTERRUPT] = (const char *const[]){"*do_softirq*", "handle_softirqs", NULL},
    [SIGN_TIMER] = (const char *const[]){"*hrtimer_run_queues", "hrtimer_interrupt",
                                         "hrtimer_wakeup", "call_timer_fn", "*run_timer*", NULL},
    [SIGN_NETWORK] =
        (const char *const[]){"net_?x_action", "*napi_*poll*", "tcp_*", "udp*_rcv*", NULL},
    [SIGN_DISK] = (const char *const[]){"blk_*", "bio_endio", "*end_io*", "*_writeback", "jbd2_*",
                                        "kjournald2", "xlog_*", "xfs_*", "btrfs_*", NULL},
};

static enum sign sign_of(struct wake_causes *causes, uint64_t address)
{
    enum sign sign = (enum sign)map_get(&causes->signs, address).number;
    if (sign)
        return sign;
    /* A suffix tells of a module, or of a compiler's clone. */
    const char *symbol = causes->name_address(causes->context, address);
    AUTO_FREE char *name = estrndup(symbol, strcspn(symbol, " ."));
    sign = SIGN_NONE;
    for (enum sign other = SIGN_INTERRUPT; sign == SIGN_NONE && other < COUNT_OF(globs); other++)
        if (any_matches(globs[other], name))
            sign = other;
    map_put_number(&causes->signs, address, sign);
    return sign;
}

struct findings {
    bool is_in_interrupt, is_in_soft_interrupt;
    enum spr_waker source; /* the innermost that any frame shows */
};

/* The frames outside an interrupt are those of the bystander, and show no source. */
static struct findings examine(struct wake_causes *causes, const struct wake_scene *scene)
{
    static const enum spr_waker sources[] = {[SIGN_TIMER] = SPR_WAKER_TIMER,
                                             [SIGN_NETWORK] = SPR_WAKER_NETWORK,
                                             [SIGN_DISK] = SPR_WAKER_DISK};
    struct findings findings = {0};
    for (size_t i = 0; i < scene->frame_count && !findings.is_in_interrupt; i++) {
        enum sign sign = sign_of(causes, scene->frames[i] - 1);
        findings.is_in_interrupt = sign == SIGN_INTERRUPT;
        findings.is_in_soft_interrupt |= sign == SIGN_SOFT_INTERRUPT;
        if (!findings.source && !findings.is_in_soft_interrupt)
            findings.source = sources[sign];
    }
    return findings;
}

enum spr_waker wake_cause_of(struct wake_causes *causes, const struct wake_scene *scene)
{
    if (!scene->frame_count)
        return SPR_WAKER_UNSEEN;
    struct findings findings = examine(causes, scene);
    bool is_network = findings.source == SPR_WAKER_NETWORK;
    /* A packet to the same machine is received in a soft interrupt, within the sender's own call.
     */
    bool is_own_work = !findings.is_in_interrupt && (!findings.is_in_soft_interrupt || is_network);
    if (is_own_work && scene->current == BY_FOLLOWED_THREAD)
        return SPR_WAKER_THREAD;
    if (is_own_work && scene->current == BY_OTHER_THREAD)
        return is_network ? SPR_WAKER_NETWORK : SPR_WAKER_OTHER_PROCESS;
    if (findings.source)
        return findings.source;
    return scene->waited_for_disk ? SPR_WAKER_DISK : SPR_WAKER_KERNEL;
}

void wake_causes_deinit(struct wake_causes *causes)
{
    map_deinit(&causes->signs);
}
