#include "profile/scope_filter.h"

#include "base/clock.h"
#include "profile/events.h"

struct search {
    const struct view *view;
    const char *pattern;
    struct map verdicts; /* by name: 1 for no, 2 for yes */
    thread_span_list spans;
};

static bool matches(struct search *search, const struct event *event)
{
    uint64_t verdict = map_get(&search->verdicts, (uintptr_t)event->name).number;
    if (!verdict) {
        bool is_call = event->phase == EVENT_CALL;
        verdict = 1 + (is_call ? function_matches(&search->view->functions.items[event->id],
                                                  search->pattern)
                               : glob_matches(search->pattern, event->name));
        map_put_number(&search->verdicts, (uintptr_t)event->name, verdict);
    }
    return verdict == 2;
}

static void take_event(void *context, const struct event *event)
{
    struct search *search = context;
    if (event_is_scope(event) && matches(search, event))
        vec_push(&search->spans, (struct thread_span){event->thread, event->start_ns,
                                                      event->start_ns + event->duration_ns});
}

static int compare_spans(const void *left, const void *right)
{
    const struct thread_span *a = left;
    const struct thread_span *b = right;
    return COMPARE(a->thread, b->thread) ?: COMPARE(a->start_ns, b->start_ns);
}

static void join_overlaps(thread_span_list *spans)
{
    vec_sort(spans, compare_spans);
    struct thread_span *last = spans->items;
    vec_each(span, spans) {
        if (span->thread == last->thread && span->start_ns <= last->end_ns)
            last->end_ns = max_u64(last->end_ns, span->end_ns);
        else
            *++last = *span;
    }
    spans->count = (size_t)(last - spans->items) + 1;
}

/* The part of a span that lies in the first kept one after its start. It is empty if none does. */
static struct thread_span first_overlap(const thread_span_list *kept, struct thread_span span)
{
    size_t low = 0;
    for (size_t high = kept->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct thread_span *other = &kept->items[middle];
        if ((COMPARE(other->thread, span.thread) ?: COMPARE(other->end_ns, span.start_ns + 1)) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == kept->count || kept->items[low].thread != span.thread)
        return (struct thread_span){0};
    return (struct thread_span){span.thread, max_u64(span.start_ns, kept->items[low].start_ns),
                                min_u64(span.end_ns, kept->items[low].end_ns)};
}

bool profile_keeps(const struct profile *profile, uint32_t thread, uint64_t time_ns)
{
    if (!profile->kept_spans.count)
        return true;
    struct thread_span span = {thread, time_ns, time_ns + 1};
    struct thread_span part = first_overlap(&profile->kept_spans, span);
    return part.start_ns < part.end_ns;
}

/* `part` is in turn each kept part of the thread's span of that length and end. */
#define each_kept_part(part, profile, thread_, length_ns, time_ns)                                 \
    for (struct thread_span part =                                                                 \
             first_overlap(&(profile)->kept_spans,                                                 \
                           (struct thread_span){(uint32_t)(thread_),                               \
                                                saturating_sub(time_ns, length_ns), time_ns});     \
         part.start_ns < part.end_ns;                                                              \
         part = first_overlap(&(profile)->kept_spans,                                              \
                              (struct thread_span){part.thread, part.end_ns, time_ns}))

static void cut_samples(struct profile *profile)
{
    __typeof__(profile->samples) kept = {0};
    vec_each(sample, &profile->samples) {
        if (!value_kinds[sample->kind].is_interval) {
            if (profile_keeps(profile, sample->thread, sample->time_ns))
                vec_push(&kept, *sample);
            continue;
        }
        each_kept_part(part, profile, sample->thread, sample->value, sample->time_ns)
        {
            struct profile_sample *piece = vec_push(&kept, *sample);
            piece->time_ns = part.end_ns;
            piece->value = part.end_ns - part.start_ns;
        }
    }
    vec_deinit(&profile->samples);
    profile->samples = kept;
}

/* For a list of records that each spread a weight evenly over a span. */
#define CUT_SPREAD(profile, list)                                                                  \
    do {                                                                                           \
        __typeof__(*(list)) kept = {0};                                                            \
        vec_each(record, list) {                                                                   \
            each_kept_part(part, profile, record->thread, record->span_ns, record->time_ns)        \
            {                                                                                      \
                __auto_type piece = vec_push(&kept, *record);                                      \
                piece->time_ns = part.end_ns;                                                      \
                piece->span_ns = part.end_ns - part.start_ns;                                      \
                piece->weight_ns =                                                                 \
                    (uint64_t)((__uint128_t)record->weight_ns * piece->span_ns / record->span_ns); \
            }                                                                                      \
        }                                                                                          \
        vec_deinit(list);                                                                          \
        *(list) = kept;                                                                            \
    } while (0)

static struct error *find_spans(const struct profile *profile, const char *pattern,
                                thread_span_list *spans)
{
    struct filter everything = {.state = STATE_APART, .to_ns = NEVER};
    CLEANUP(view_deinit) struct view view = {0};
    TRY(view_init(&view, profile, &everything));
    struct search search = {.view = &view, .pattern = pattern};
    events_visit(&view, take_event, &search);
    bool has_any = search.verdicts.count;
    map_deinit(&search.verdicts);
    *spans = search.spans;
    if (spans->count)
        return NULL;
    if (has_any)
        return error_create(
            "the profile has no scope, frame or timed call %s; `--table slowest` lists the longest",
            pattern);
    return error_create(
        "the profile has no scopes; mark them with libsprof, or record with --mode trace");
}

struct error *profile_keep_scope(struct profile *profile, const char *pattern)
{
    thread_span_list spans = {0};
    TRY(find_spans(profile, pattern, &spans));
    join_overlaps(&spans);
    profile->kept_spans = spans;
    cut_samples(profile);
    CUT_SPREAD(profile, &profile->locks.waits);
    CUT_SPREAD(profile, &profile->wakes.wakes);
    return NULL;
}
