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

static uint32_t *link_tracks(const struct timeline *timeline)
{
    const struct profile *profile = timeline->view->profile;
    uint32_t *next = ecalloc(profile->threads.count, sizeof *next);
    struct map firsts = {0};
    for (uint32_t thread = (uint32_t)profile->threads.count - 1; thread > 0; thread--) {
        uint64_t track = map_pair((uint32_t)profile_process_of(profile, thread)->pid,
                                  (uint32_t)timeline_tid(timeline, thread));
        next[thread] = (uint32_t)map_get(&firsts, track).number;
        map_put_number(&firsts, track, thread);
    }
    map_deinit(&firsts);
    return next;
}

void timeline_init(struct timeline *timeline, const struct view *view)
{
    const struct profile *profile = view->profile;
    *timeline = (struct timeline){
        .view = view,
        .order = ecalloc(profile->samples.count, sizeof *timeline->order),
        .first_of = ecalloc(profile->threads.count + 2, sizeof *timeline->first_of),
        .track_of = number_stand_ins(profile)};
    timeline->next_on_track = link_tracks(timeline);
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
    free(timeline->next_on_track);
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
            .start_us = start_us, .thread = sample->thread, .function = calls[call].function};
    }
    if (needs_mark(slicer->timeline->view, sample)) {
        vec_push(&slicer->open, (struct open_slice){0, slicer->slices.count});
        vec_push(&slicer->slices,
                 (struct slice){.start_us = start_us, .thread = sample->thread, .state = sample});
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

static int compare_times(const void *left, const void *right, void *profile)
{
    const struct profile_sample *samples = ((const struct profile *)profile)->samples.items;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return COMPARE(samples[a].time_ns, samples[b].time_ns) ?: COMPARE(a, b);
}

static bool slice_samples(struct slicer *slicer, const uint32_t *order, size_t count,
                          uint64_t grain_ns)
{
    enum {
        MOST_SLICES_HELD = 4 << 20
    };
    const struct profile_sample *samples = slicer->timeline->view->profile->samples.items;
    slicer->slices.count = slicer->end_us = 0;
    for (size_t i = 0; i < count && slicer->slices.count < MOST_SLICES_HELD; i++)
        add_sample(slicer, &samples[order[i]], grain_ns);
    close_to_depth(slicer, 0);
    return slicer->slices.count < MOST_SLICES_HELD;
}

/* The samples of threads that share a track may overlap at an exec, so they are sliced as one. */
static bool slice_track(struct slicer *slicer, uint32_t first_thread, uint64_t grain_ns)
{
    const struct timeline *timeline = slicer->timeline;
    const size_t *first_of = timeline->first_of;
    if (!timeline->next_on_track[first_thread])
        return slice_samples(slicer, timeline->order + first_of[first_thread],
                             first_of[first_thread + 1] - first_of[first_thread], grain_ns);
    VEC(uint32_t) order = {0};
    vec_reserve(&order, 1);
    for (uint32_t thread = first_thread; thread; thread = timeline->next_on_track[thread])
        for (size_t i = first_of[thread]; i < first_of[thread + 1]; i++)
            vec_push(&order, timeline->order[i]);
    qsort_r(order.items, order.count, sizeof *order.items, compare_times,
            (void *)timeline->view->profile);
    bool fits = slice_samples(slicer, order.items, order.count, grain_ns);
    vec_deinit(&order);
    return fits;
}

bool timeline_visit(const struct timeline *timeline, uint64_t grain_ns, slice_visitor *visit,
                    void *context)
{
    size_t thread_count = timeline->view->profile->threads.count;
    AUTO_FREE bool *follows = ecalloc(thread_count, sizeof *follows);
    struct slicer slicer = {.timeline = timeline};
    vec_reserve(&slicer.slices, 1);
    vec_reserve(&slicer.open, 1);
    bool going = true;
    for (uint32_t thread = 1; going && thread < thread_count; thread++) {
        follows[timeline->next_on_track[thread]] = true;
        if (follows[thread])
            continue;
        going = slice_track(&slicer, thread, grain_ns);
        vec_each(slice, &slicer.slices)
            going = going && visit(context, slice);
    }
    vec_deinit(&slicer.slices);
    vec_deinit(&slicer.open);
    return going;
}
