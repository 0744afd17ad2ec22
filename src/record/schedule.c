#include "record/state.h"

static const char reason_delay[] = "delay";
static const char reason_off[] = "sampling off";
static const char reason_no_snapshot[] = "no snapshot is open";
static const char reason_gate[] = "gated: load too low";

enum {
    WINDOWS_PER_WAIT_FLUSH = 2
};
/* The kernel's counts are too coarse to judge a shorter window by. */
#define LEAST_WINDOW_NS (50 * MILLISECOND)

static uint64_t count_cpu(struct recorder *recorder)
{
    uint64_t resident_bytes = load_count_cpu(&recorder->tasks);
    membership_count_cpu(recorder);
    if (recorder->sampling)
        recorder->window_cpu_ns += recorder->tasks.cpu_ns - recorder->counted_cpu_ns;
    else
        unsampled_forget(recorder);
    recorder->counted_cpu_ns = recorder->tasks.cpu_ns;
    return resident_bytes;
}

static const char *pause_reason(const struct recorder *recorder)
{
    if (!recorder->has_file)
        return reason_no_snapshot;
    return recorder->delay_end_ns ? reason_delay : recorder->switched_on ? NULL : reason_off;
}

static void note_pause(struct recorder *recorder, const char *reason, uint64_t time_ns)
{
    struct pause *last = recorder->pauses.count ? vec_last(&recorder->pauses) : NULL;
    bool lasts = last && last->to_ns == NEVER;
    if (lasts && last->reason == reason)
        return;
    if (last)
        time_ns = max_u64(time_ns, lasts ? last->from_ns : last->to_ns);
    if (lasts)
        last->to_ns = time_ns;
    if (reason)
        vec_push(&recorder->pauses,
                 (struct pause){reason, max_u64(time_ns, recorder->window_start_ns), NEVER});
}

/* Makes the engine do what the delay and the switch say. */
static void apply(struct recorder *recorder, uint64_t time_ns)
{
    const char *reason = pause_reason(recorder);
    note_pause(recorder, reason, time_ns);
    if (recorder->sampling == !reason)
        return;
    if (reason)
        engine_pause(recorder->engine, time_ns);
    if (time_ns > recorder->journal.start_ns)
        count_cpu(recorder);
    recorder->sampling = !reason;
    collector_set_recording(recorder->collector, recorder->sampling);
    if (reason)
        return;
    engine_resume(recorder->engine, time_ns);
    if (recorder->options->duration_ns && recorder->end_due_ns == NEVER)
        recorder->end_due_ns = time_ns + recorder->options->duration_ns;
}

void schedule_start(struct recorder *recorder, uint64_t start_ns)
{
    const struct options *options = recorder->options;
    recorder->switched_on = options->start != START_COMMAND && !options->api;
    recorder->delay_end_ns = options->delay_ns ? start_ns + options->delay_ns : 0;
    recorder->end_due_ns = recorder->kill_due_ns = NEVER;
    recorder->roll_due_ns = options->every_ns ? start_ns + options->every_ns : NEVER;
    if (!recorder->launched)
        count_cpu(recorder);
    schedule_start_file(recorder, start_ns);
}

void schedule_start_file(struct recorder *recorder, uint64_t start_ns)
{
    const struct options *options = recorder->options;
    recorder->journal.holds = options->min_process_load > 0 || options->min_system_load > 0;
    recorder->gate_open = !recorder->journal.holds;
    recorder->gate_was_open = false;
    recorder->window_start_ns = start_ns;
    recorder->pauses.count = 0;
    if (options->api)
        count_cpu(recorder);
    load_measure(&recorder->meter, &recorder->tasks, recorder->pid, start_ns);
    const pid_list *roots = &recorder->targets.roots;
    contention_start(&recorder->contention, roots->count ? roots->items[0] : recorder->pid,
                     start_ns);
    recorder->earlier_cpu_ns = recorder->tasks.cpu_ns;
    apply(recorder, start_ns);
}

void schedule_switch(struct recorder *recorder, bool on, uint64_t time_ns)
{
    recorder->switched_on = on && recorder->has_file;
    apply(recorder, time_ns);
}

static void write_gaps(struct recorder *recorder, uint64_t now_ns)
{
    const char *between = recorder->gate_open ? NULL : reason_gate;
    uint64_t at_ns = recorder->window_start_ns;
    vec_each(pause, &recorder->pauses) {
        if (between)
            journal_gap(&recorder->journal, between, at_ns, pause->from_ns);
        at_ns = min_u64(pause->to_ns, now_ns);
        journal_gap(&recorder->journal, pause->reason, pause->from_ns, at_ns);
    }
    if (between)
        journal_gap(&recorder->journal, between, at_ns, now_ns);
    recorder->pauses.count = 0;
    recorder->window_start_ns = now_ns;
    note_pause(recorder, pause_reason(recorder), now_ns);
}

static void judge_window(struct recorder *recorder, uint64_t resident_bytes, uint64_t now_ns)
{
    struct journal *journal = &recorder->journal;
    struct load load = load_measure(&recorder->meter, &recorder->tasks, recorder->pid, now_ns);
    recorder->gate_open = load.process_percent >= recorder->options->min_process_load &&
                          load.system_percent >= recorder->options->min_system_load;
    recorder->gate_was_open |= recorder->gate_open;
    /* Viewers hold a counter's value until the next one, so it goes at its window's start. */
    journal_counter(journal, "process load %", load.process_percent, recorder->pid,
                    recorder->window_start_ns);
    journal_counter(journal, "system load %", load.system_percent, recorder->pid,
                    recorder->window_start_ns);
    if (resident_bytes)
        journal_counter(journal, "resident memory MB", (double)resident_bytes / 1e6, recorder->pid,
                        now_ns);
}

static void close_window(struct recorder *recorder, uint64_t now_ns)
{
    recorder->window_count++;
    /* Counted first, so that no sample of that time is still held back. */
    uint64_t resident_bytes = count_cpu(recorder);
    engine_flush(recorder->engine,
                 recorder->journal.holds || recorder->window_count % WINDOWS_PER_WAIT_FLUSH == 0);
    unsampled_write(recorder, now_ns);
    idle_log_flush(&recorder->idle_log);
    if (now_ns - recorder->window_start_ns >= LEAST_WINDOW_NS ||
        recorder->window_start_ns == recorder->journal.start_ns)
        judge_window(recorder, resident_bytes, now_ns);
    journal_close_window(&recorder->journal, recorder->gate_open, recorder->window_cpu_ns);
    recorder->window_cpu_ns = 0;
    write_gaps(recorder, now_ns);
    journal_totals(&recorder->journal, engine_counts(recorder->engine), now_ns);
    sweep_modules(recorder);
}

uint64_t schedule_tick(struct recorder *recorder, uint64_t now_ns)
{
    if (recorder->delay_end_ns && now_ns >= recorder->delay_end_ns) {
        recorder->delay_end_ns = 0;
        apply(recorder, now_ns);
    }
    if (now_ns >= recorder->window_start_ns + WINDOW_NS)
        close_window(recorder, now_ns);
    return min_u64(min_u64(recorder->window_start_ns + WINDOW_NS, recorder->end_due_ns),
                   recorder->delay_end_ns ? recorder->delay_end_ns : NEVER);
}

static void note_why_empty(struct recorder *recorder)
{
    if (pause_reason(recorder) == reason_delay)
        spr_write_note(recorder->writer, 0,
                       recorder->options->every_ns
                           ? "this file lies within the --delay"
                           : "the recording ended before the delay did; shorten --delay");
    else if (recorder->options->start == START_COMMAND && !recorder->switched_on &&
             !recorder->journal.totals.program_cpu_ns)
        spr_write_note(
            recorder->writer, 0,
            "sampling was never switched on; send SAMPLING ON, or leave out --start command");
    else if (recorder->journal.holds && !recorder->gate_was_open)
        spr_write_note(recorder->writer, 0,
                       "the load never passed the gate; the trace shows both loads");
}

static void note_contention(struct recorder *recorder, uint64_t now_ns)
{
    const struct journal *journal = &recorder->journal;
    struct cpu_demand demand = {.cpus = recorder->meter.allowed_cpus,
                                .runnable_ns = journal->runnable_ns,
                                .sampled_cpu_ns = journal->totals.program_cpu_ns,
                                .cpu_ns = recorder->tasks.cpu_ns - recorder->earlier_cpu_ns,
                                .profiler_cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) -
                                                   journal->earlier_cpu_ns};
    contention_explain(&recorder->contention, &demand, now_ns, &recorder->notes);
}

void schedule_stop(struct recorder *recorder, uint64_t now_ns, bool goes_on)
{
    if (goes_on)
        engine_cut(recorder->engine, now_ns);
    else
        engine_pause(recorder->engine, now_ns);
    close_window(recorder, now_ns);
    if (!recorder->journal.running_count)
        note_why_empty(recorder);
    note_contention(recorder, now_ns);
    if (goes_on)
        return;
    recorder->sampling = recorder->switched_on = false;
    collector_set_recording(recorder->collector, false);
}

struct record_status schedule_status(const struct recorder *recorder, uint64_t now_ns)
{
    const char *reason = pause_reason(recorder);
    return (struct record_status){
        .elapsed_ns = now_ns - recorder->journal.start_ns,
        .samples = recorder->journal.running_count,
        .lost = engine_counts(recorder->engine).lost,
        .paused_for = reason || recorder->gate_open ? reason : reason_gate,
    };
}
