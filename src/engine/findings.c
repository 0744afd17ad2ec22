/* What the engine can tell of its own samples. */
#include <inttypes.h>
#include <math.h>

#include "engine/watch.h"

struct engine_counts engine_counts(const struct engine *engine)
{
    uint64_t active_ns = engine->active_ns;
    if (engine->is_active)
        active_ns += engine_now_ns(engine) - engine->resumed_ns;
    struct engine_counts counts = engine->counts;
    counts.single_thread = chooser_is_single(&engine->chooser);
    counts.discarded +=
        chooser_misses(&engine->chooser, sampler_has_timer(engine->config.lineup.first),
                       active_ns / engine_period_ns(engine));
    return counts;
}

bool engine_follows_all_threads(const struct engine *engine)
{
    return engine->chooser.choice.mode == THREADS_ALL && !engine->config.lineup.counter;
}

/* A CPU's clock keeps no step with a thread that comes and goes, so the number of its ticks is a
 * matter of chance. */
uint64_t engine_tick_noise_ns(const struct engine *engine, uint64_t cpu_ns)
{
    const double deviations = 4;
    if (!engine->config.lineup.first->ticks_by_cpu)
        return 0;
    return (uint64_t)(deviations * sqrt((double)cpu_ns * (double)engine_period_ns(engine)));
}

static void add_notes_of_ticks(const struct engine_counts *counts, const struct notes *notes)
{
    if (percent(counts->thinned_ticks, counts->ticks) >= 1)
        notes_add(notes,
                  "sprof lowered the rate evenly, to %.0f%% of the samples, and weighed each of "
                  "those more; it could not keep up, or the stacks were very large",
                  100 - percent(counts->thinned_ticks, counts->ticks));
    if (percent(counts->hidden_ticks, counts->ticks) >= 1)
        notes_add(notes,
                  "%.0f%% of the machine's samples fell outside sprof's PID namespace, and are "
                  "left out; run sprof on the host to see those",
                  percent(counts->hidden_ticks, counts->ticks));
}

static void add_note_of_events(const struct engine *engine, const struct notes *notes)
{
    const struct engine_counts *counts = &engine->counts;
    double sampled_percent = percent(counts->sampled_events, counts->counted_events);
    if (counts->counted_events && sampled_percent < 90 && !chooser_is_single(&engine->chooser))
        notes_add(notes,
                  "the kernel counted %" PRIu64 " %s, and the samples stand for %.0f%% of them, as "
                  "each thread's last period is never sampled; give a smaller --counter-period",
                  counts->counted_events, engine->config.lineup.counter, sampled_percent);
}

void engine_add_notes(const struct engine *engine, const struct notes *notes)
{
    AUTO_FREE char *unmatched = chooser_unmatched(&engine->chooser);
    if (unmatched && engine->epoch)
        notes_add(notes,
                  "the program had no thread %s, so nothing was sampled for it; record with "
                  "--threads all and see `sprof report --by thread`",
                  unmatched);
    if (engine->has_retired_timer)
        notes_add(notes, "ptrace took over from perf events, since the program switches threads "
                         "very often, and they would slow each switch");
    add_notes_of_ticks(&engine->counts, notes);
    add_note_of_events(engine, notes);
    audit_add_notes(&engine->audit, notes);
}
