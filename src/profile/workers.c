#include "profile/workers.h"

#define WORKER_PERCENT 5.0      /* of the busiest thread's running time */
#define LOCKED_OUT_PERCENT 10.0 /* of a thread's own time */

/* By thread; to be freed. */
static uint64_t *sum_lock_waits(const struct view *view)
{
    uint64_t *ns = ecalloc(view->profile->threads.count, sizeof *ns);
    vec_each(sample, &view->profile->samples)
        if (sample->kind == VALUE_WAIT && wait_cause_of(&view->wait_causes, sample) == WAIT_LOCK)
            ns[sample->thread] += view_value(view, sample);
    return ns;
}

struct workers workers_find(const struct view *view)
{
    const struct profile *profile = view->profile;
    const struct values *threads = view->thread_values.items;
    uint64_t busiest_ns = 0;
    for (size_t id = 1; id < profile->threads.count; id++)
        if (!profile_thread_is_stand_in(profile, id))
            busiest_ns = max_u64(busiest_ns, values_running(threads[id]));
    bool anyone_works = percent(busiest_ns, profile->duration_ns) >= 1;
    AUTO_FREE uint64_t *lock_ns = sum_lock_waits(view);
    struct workers workers = {.marks = ecalloc(profile->threads.count, sizeof *workers.marks)};
    for (size_t id = 1; id < profile->threads.count; id++) {
        if (profile_thread_is_stand_in(profile, id))
            continue;
        bool runs = percent(values_running(threads[id]), busiest_ns) >= WORKER_PERCENT;
        bool is_locked_out =
            percent(lock_ns[id], values_sum(threads[id], &wall_time)) >= LOCKED_OUT_PERCENT &&
            percent(lock_ns[id], profile->duration_ns) >= 1;
        workers.any_is_locked_out |= is_locked_out;
        workers.marks[id] = !anyone_works || runs || is_locked_out;
        if (workers.marks[id]) {
            workers.count++;
            values_add(&workers.time, threads[id]);
        } else if (threads[id].of[VALUE_WAIT]) {
            workers.other_count++;
            workers.other_wait_ns += threads[id].of[VALUE_WAIT];
        }
    }
    return workers;
}
