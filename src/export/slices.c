#include "export/slices.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "chrome/event_writer.h"

static uint32_t *number_stand_ins(const struct profile *profile)
{
    uint32_t *tracks = ecalloc(profile->threads.count, sizeof *tracks);
    struct map counts = {0};
    for (size_t thread = 1; thread < profile->threads.count; thread++) {
        if (!profile_thread_is_stand_in(profile, thread))
            continue;
        uint64_t pid = profile_process_of(profile, thread)->pid;
        tracks[thread] = (uint32_t)map_get(&counts, pid).number + 1;
        map_put_number(&counts, pid, tracks[thread]);
    }
    map_deinit(&counts);
    return tracks;
}

void timeline_init(struct timeline *timeline, const struct view *view)
{
    const struct profile *profile = view->profile;
    *timeline = (struct timeline){
        .view = view,
        .order = ecalloc(profile->samples.count, sizeof *timeline->order),
        .first_of = ecalloc(profile->threads.count + 2, sizeof *timeline->first_of),
        .track_of = number_stand_ins(profile)};
    call_tree_init(&timeline->tree, view);
    size_t *next = timeline->first_of + 1;
    vec_each(sample, &profile->samples)
        next[sample->thread + 1] += view_value(view, sample) != 0;
    for (size_t thread = 1; thread <= profile->threads.count; thread++)
        next[thread] += next[thread - 1];
    vec_each(sample, &profile->samples)
        if (view_value(view, sample))
            timeline->order[next[sample->thread]++] = (uint32_t)(sample - profile->samples.items);
}

void timeline_deinit(struct timeline *timeline)
{
    call_tree_deinit(&timeline->tree);
    free(timeline->order);
    free(timeline->first_of);
    free(timeline->track_of);
}

uint64_t timeline_tid(const struct timeline *timeline, uint32_t thread)
{
    return chrome_track_tid(timeline->view->profile->threads.items[thread].tid,
                            timeline->track_of[thread]);
}

struct open_slice {
    uint32_t call; /* 0 for the mark of a state */
    size_t index;
};

struct slicer {
    const struct timeline *timeline;
    uint32_t thread;
    VEC(struct slice) slices; /* in the order in which they opened */
    VEC(struct open_slice) open;
    uint64_t changed_us, end_us;
};

static void close_to_depth(struct slicer *slicer, size_t depth)
{
    for (; slicer->open.count > depth; slicer->open.count--)
        slicer->slices.items[vec_last(&slicer->open)->index].end_us = slicer->end_us;
}

/* User time needs no mark, and nor does idle or kernel time that has a frame. */
static bool needs_mark(const struct view *view, const struct profile_sample *sample)
{
    if (sample->kind == VALUE_KERNEL)
        return !view_has_kernel_frames(view, sample);
    return sample->kind != VALUE_USER && sample->kind != VALUE_IDLE;
}

static bool is_marked_as(const struct slicer *slicer, const struct profile_sample *sample)
{
    const struct slice *innermost = &slicer->slices.items[vec_last(&slicer->open)->index];
    const struct profile *profile = slicer->timeline->view->profile;
    return innermost->state &&
           sample_state_key(profile, innermost->state) == sample_state_key(profile, sample);
}

static void open_stack(struct slicer *slicer, const struct profile_sample *sample,
                       uint64_t start_us)
{
    const struct call *calls = slicer->timeline->tree.calls.items;
    uint32_t leaf = slicer->timeline->tree.of_node[view_node(slicer->timeline->view, sample)];
    uint32_t shared = leaf;
    while (shared && (calls[shared].depth > slicer->open.count ||
                      slicer->open.items[calls[shared].depth - 1].call != shared))
        shared = calls[shared].parent;
    size_t depth = calls[leaf].depth;
    if (shared == leaf && slicer->open.count == depth + 1 && is_marked_as(slicer, sample))
        return;
    size_t kept = calls[shared].depth;
    close_to_depth(slicer, kept);
    size_t base = slicer->slices.count;
    vec_extend(&slicer->slices, base + depth - kept);
    vec_extend(&slicer->open, depth);
    for (uint32_t call = leaf; call != shared; call = calls[call].parent) {
        size_t index = base + calls[call].depth - 1 - kept;
        slicer->open.items[calls[call].depth - 1] = (struct open_slice){call, index};
        slicer->slices.items[index] = (struct slice){
            .start_us = start_us, .thread = slicer->thread, .function = calls[call].function};
    }
    if (needs_mark(slicer->timeline->view, sample)) {
        vec_push(&slicer->open, (struct open_slice){0, slicer->slices.count});
        vec_push(&slicer->slices,
                 (struct slice){.start_us = start_us, .thread = slicer->thread, .state = sample});
    }
    slicer->changed_us = start_us;
}

static void add_sample(struct slicer *slicer, const struct profile_sample *sample,
                       uint64_t grain_ns)
{
    const struct view *view = slicer->timeline->view;
    uint64_t end_ns = view_end_ns(view, sample);
    uint64_t start_us = saturating_sub(end_ns, view_span_ns(view, sample)) / MICROSECOND;
    if (end_ns / MICROSECOND < max_u64(start_us, slicer->end_us) + 2)
        return; /* too short to end a microsecond early */
    uint64_t tolerance_us = max_u64(view->profile->run.period_ns / 2, grain_ns) / MICROSECOND;
    if (start_us > slicer->end_us + tolerance_us)
        close_to_depth(slicer, 0);
    start_us = slicer->open.count ? slicer->end_us : max_u64(start_us, slicer->end_us);
    if (!slicer->open.count || start_us - slicer->changed_us >= grain_ns / MICROSECOND ||
        sample_span_ns(view->profile, sample) >= grain_ns)
        open_stack(slicer, sample, start_us);
    slicer->end_us = end_ns / MICROSECOND;
}

bool timeline_visit(const struct timeline *timeline, uint64_t grain_ns, slice_visitor *visit,
                    void *context)
{
    enum {
        MOST_SLICES_HELD = 4 << 20
    };
    const struct profile *profile = timeline->view->profile;
    struct slicer slicer = {.timeline = timeline};
    vec_reserve(&slicer.slices, 1);
    vec_reserve(&slicer.open, 1);
    bool going = true;
    for (slicer.thread = 1; going && slicer.thread < profile->threads.count; slicer.thread++) {
        slicer.slices.count = slicer.end_us = 0;
        for (size_t i = timeline->first_of[slicer.thread];
             going && i < timeline->first_of[slicer.thread + 1]; i++) {
            add_sample(&slicer, &profile->samples.items[timeline->order[i]], grain_ns);
            going = slicer.slices.count < MOST_SLICES_HELD;
        }
        close_to_depth(&slicer, 0);
        vec_each(slice, &slicer.slices)
            going = going && visit(context, slice);
    }
    vec_deinit(&slicer.slices);
    vec_deinit(&slicer.open);
    return going;
}
