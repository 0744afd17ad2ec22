#include "base/clock.h"
#include "base/numbers.h"
#include "profile/profile.h"

enum {
    MOST_CLONES = 16 << 20 /* of stacks; beyond that, records keep the file's own */
};

/* What stands for a frame or a stack during a span of time. */
struct version {
    uint64_t from_ns, until_ns;
    uint32_t id;
};

struct history {
    const struct site_change *items; /* by time */
    size_t count;
    uint32_t first_site;
};

struct cloner {
    struct profile *profile;
    struct history *histories; /* by frame */
    struct version *latest;    /* by stack: the one that was last asked for */
    struct map frame_clones, stack_clones;
    VEC(uint32_t) path;
};

void site_changes_add(struct site_changes *changes, const struct spr_site_change *record)
{
    vec_push(&changes->changes, (struct site_change){.start = record->from_ns,
                                                     .frame = (uint32_t)record->frame,
                                                     .site = (uint32_t)record->site,
                                                     .order = (uint32_t)changes->changes.count});
}

static struct version frame_at(struct cloner *cloner, uint32_t id, uint64_t time_ns)
{
    const struct history *history = &cloner->histories[id];
    if (!history->count)
        return (struct version){.until_ns = NEVER, .id = id};
    const struct site_change *change = vec_floor(history, time_ns);
    const struct site_change *next = change ? change + 1 : history->items;
    struct frame frame = cloner->profile->frames.items[id];
    frame.site = change ? change->site : history->first_site;
    uint32_t clone = (uint32_t)map_get(&cloner->frame_clones, map_pair(id, frame.site)).number;
    if (!clone) {
        clone = (uint32_t)cloner->profile->frames.count;
        vec_push(&cloner->profile->frames, frame);
        map_put_number(&cloner->frame_clones, map_pair(id, frame.site), clone);
    }
    return (struct version){.from_ns = change ? change->start : 0,
                            .until_ns = next <= vec_last(history) ? next->start : NEVER,
                            .id = clone};
}

static uint32_t clone_stack(struct cloner *cloner, uint32_t id, uint32_t caller, uint32_t frame)
{
    struct profile *profile = cloner->profile;
    struct stack stack = profile->stacks.items[id];
    if (stack.caller == caller && stack.frame == frame)
        return id;
    uint32_t clone = (uint32_t)map_get(&cloner->stack_clones, map_pair(caller, frame)).number;
    if (clone)
        return clone;
    stack.caller = caller;
    stack.frame = frame;
    clone = (uint32_t)profile->stacks.count;
    vec_push(&profile->stacks, stack);
    vec_push(&profile->site_changes.origins, id);
    map_put_number(&cloner->stack_clones, map_pair(caller, frame), clone);
    return clone;
}

static bool holds_at(struct version version, uint64_t time_ns)
{
    return time_ns >= version.from_ns && time_ns < version.until_ns;
}

static uint32_t stack_at(void *context, uint32_t id, uint64_t time_ns)
{
    struct cloner *cloner = context;
    const struct profile *profile = cloner->profile;
    if (profile->site_changes.origins.count > MOST_CLONES)
        return id;
    for (; id && !holds_at(cloner->latest[id], time_ns); id = profile->stacks.items[id].caller)
        vec_push(&cloner->path, id);
    struct version version = id ? cloner->latest[id] : (struct version){.until_ns = NEVER};
    while (cloner->path.count) {
        id = cloner->path.items[--cloner->path.count];
        struct version frame = frame_at(cloner, profile->stacks.items[id].frame, time_ns);
        version.from_ns = max_u64(version.from_ns, frame.from_ns);
        version.until_ns = min_u64(version.until_ns, frame.until_ns);
        version.id = clone_stack(cloner, id, version.id, frame.id);
        cloner->latest[id] = version;
    }
    return version.id;
}

static uint32_t origin_of(void *context, uint32_t id, uint64_t time_ns)
{
    (void)time_ns;
    const struct site_changes *changes = context;
    return id < changes->stack_count ? id : changes->origins.items[id - changes->stack_count];
}

/* The ends of a wait are known less well than the time of a running sample, so its middle counts.
 */
static void move_records(struct profile *profile,
                         uint32_t (*move)(void *context, uint32_t stack, uint64_t time_ns),
                         void *context)
{
    vec_each(sample, &profile->samples) {
        uint64_t span_ns = value_kinds[sample->kind].is_interval ? sample->value : 0;
        sample->stack = move(context, sample->stack, sample->time_ns - span_ns / 2);
    }
    vec_each(wake, &profile->wakes.wakes) {
        wake->stack = move(context, wake->stack, wake->time_ns - wake->span_ns / 2);
        wake->waker_stack = move(context, wake->waker_stack, wake->time_ns);
    }
    vec_each(wait, &profile->locks.waits)
        wait->stack = move(context, (uint32_t)wait->stack, wait->time_ns - wait->span_ns / 2);
    vec_each(member, &profile->locks.deadlocks)
        member->stack = move(context, (uint32_t)member->stack, member->time_ns);
}

static int compare_changes(const void *left, const void *right)
{
    const struct site_change *a = left;
    const struct site_change *b = right;
    if (a->frame != b->frame)
        return COMPARE(a->frame, b->frame);
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->order, b->order);
}

void site_changes_apply(struct profile *profile)
{
    struct site_changes *changes = &profile->site_changes;
    if (!changes->changes.count)
        return;
    changes->frame_count = profile->frames.count;
    changes->stack_count = profile->stacks.count;
    AUTO_FREE struct history *histories = ecalloc(changes->frame_count, sizeof *histories);
    AUTO_FREE struct version *latest = ecalloc(changes->stack_count, sizeof *latest);
    vec_sort(&changes->changes, compare_changes);
    vec_each(change, &changes->changes) {
        struct history *history = &histories[change->frame];
        if (!history->count) {
            struct frame *frame = &profile->frames.items[change->frame];
            *history = (struct history){.items = change, .first_site = frame->site};
            vec_push(&changes->first_sites, (struct spr_frame_site){change->frame, frame->site});
            frame->site = 0;
        }
        history->count++;
    }
    struct cloner cloner = {.profile = profile, .histories = histories, .latest = latest};
    move_records(profile, stack_at, &cloner);
    map_deinit(&cloner.frame_clones);
    map_deinit(&cloner.stack_clones);
    vec_deinit(&cloner.path);
}

void site_changes_undo(struct profile *profile)
{
    struct site_changes *changes = &profile->site_changes;
    if (!changes->stack_count)
        return;
    move_records(profile, origin_of, changes);
    vec_each(first, &changes->first_sites)
        profile->frames.items[first->frame].site = (uint32_t)first->site;
    profile->frames.count = changes->frame_count;
    profile->stacks.count = changes->stack_count;
    changes->first_sites.count = changes->origins.count = 0;
    changes->frame_count = changes->stack_count = 0;
}

void site_changes_deinit(struct site_changes *changes)
{
    vec_deinit(&changes->changes);
    vec_deinit(&changes->first_sites);
    vec_deinit(&changes->origins);
}
