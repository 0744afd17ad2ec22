#include "record/journal.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "samplers/syscalls.h"

enum {
    MOST_REMEMBERED_THREADS = 80000
};

static struct rank rank_of(const struct journal *journal, const struct process *process)
{
    return process->rank.number ? process->rank : journal->rank;
}

/* What a journal has written of a thread or process. */
struct written_task {
    uint64_t serial; /* of that journal */
    uint32_t id;
    bool owes_command;
    char name[TASK_NAME_SIZE];
};

/* Its id is 0 if this journal has not written it. */
static struct written_task *written_task_of(const struct journal *journal, struct attachments *task)
{
    static const struct attachment_type type = {.size = sizeof(struct written_task),
                                                .ends_at_exec = true};
    struct written_task *written = attachment_get(task, &type);
    if (written->serial != journal->serial)
        *written = (struct written_task){.serial = journal->serial};
    return written;
}

static uint32_t process_id(struct journal *journal, struct process *process)
{
    struct spr_writer *writer = journal->writer;
    struct written_task *written = written_task_of(journal, &process->attachments);
    if (!written->id) {
        process_read_command(process);
        struct rank rank = rank_of(journal, process);
        written->id = SPR_WRITE(writer, SPR_PROCESS, process, .pid = (uint64_t)process->pid,
                                .parent_pid = (uint64_t)process->parent_pid,
                                .name = spr_write_string(writer, process->name),
                                .command = spr_write_passing_string(
                                    writer, process->command ? process->command : process->name),
                                .rank = rank.number, .rank_level = rank.level);
        written->owes_command = !process->command;
    } else if (written->owes_command && process->command) {
        /* A process can have its first sample inside the exec, before it has arguments. */
        struct rank rank = rank_of(journal, process);
        SPR_WRITE(writer, SPR_LATE_COMMAND, late_command, .process = written->id,
                  .command = spr_write_passing_string(writer, process->command),
                  .rank = rank.number, .rank_level = rank.level);
        written->owes_command = false;
    }
    return written->id;
}

static uint64_t thread_key(const struct process *process, pid_t tid)
{
    return map_pair((uint32_t)process->pid, (uint32_t)tid) ^
           hash_bytes(process->name, strlen(process->name));
}

static uint32_t write_thread(struct journal *journal, struct process *process, pid_t tid,
                             const char *name)
{
    uint32_t id =
        SPR_WRITE(journal->writer, SPR_THREAD, thread, .process = process_id(journal, process),
                  .tid = (uint64_t)tid, .name = spr_write_string(journal->writer, name));
    if (journal->thread_ids.count == MOST_REMEMBERED_THREADS)
        map_deinit(&journal->thread_ids);
    map_put_number(&journal->thread_ids, thread_key(process, tid), id);
    return id;
}

uint32_t journal_id_of_thread(struct journal *journal, struct thread *thread)
{
    process_id(journal, thread->process);
    struct written_task *written = written_task_of(journal, &thread->attachments);
    if (!written->id)
        written->id = write_thread(journal, thread->process, thread->tid, thread->name);
    else if (!text_equal(written->name, thread->name))
        SPR_WRITE(journal->writer, SPR_THREAD_NAME, thread_name, .thread = written->id,
                  .name = spr_write_string(journal->writer, thread->name));
    memcpy(written->name, thread->name, sizeof written->name);
    return written->id;
}

uint32_t journal_id_of_process(struct journal *journal, struct process *process)
{
    return process_id(journal, process);
}

uint32_t journal_id_of_instrumented(void *context, struct thread *followed, struct process *process,
                                    pid_t tid, const char *name)
{
    struct journal *journal = context;
    if (followed)
        return journal_id_of_thread(journal, followed);
    uint32_t id = (uint32_t)map_get(&journal->thread_ids, thread_key(process, tid)).number;
    return id ? id : write_thread(journal, process, tid, name);
}

static bool is_of_running_thread(const struct spr_sample *sample)
{
    return sample->state == SPR_RUNNING && !(sample->flags & SPR_UNSAMPLED);
}

static void write_sample(struct journal *journal, const struct spr_sample *sample)
{
    spr_write(journal->writer, &(struct spr_record){.type = SPR_SAMPLE, .sample = *sample});
    if (journal->lock_log)
        lock_log_take_sample(journal->lock_log, sample);
    journal->running_count += is_of_running_thread(sample);
    if (sample->state == SPR_RUNNABLE)
        journal->runnable_ns += sample->weight_ns ?: journal->period_ns;
}

/* Digits finer than a microsecond are noise, and would only make the file larger. */
static uint64_t in_whole_microseconds(uint64_t ns)
{
    return (ns + MICROSECOND / 2) / MICROSECOND * MICROSECOND;
}

static uint64_t flags_of(const struct sample *sample)
{
    uint64_t flags = sample->is_idle ? SPR_IDLE : 0;
    flags |= sample->mode != IN_USER_CODE ? SPR_IN_KERNEL : 0;
    flags |= sample->mode == IN_FAULT ? SPR_IN_FAULT : 0;
    flags |= sample->is_unsampled ? SPR_UNSAMPLED : 0;
    return flags;
}

static uint64_t time_in_file(const struct journal *journal, uint64_t time_ns)
{
    return in_whole_microseconds(saturating_sub(time_ns, journal->start_ns));
}

static uint64_t stored_weight(const struct journal *journal, const struct sample *sample)
{
    if (sample->weight_ns == journal->period_ns)
        return 0;
    if (journal->has_counts)
        return sample->weight_ns;
    return max_u64(in_whole_microseconds(sample->weight_ns), MICROSECOND);
}

static uint32_t syscall_of(struct journal *journal, const struct sample *sample)
{
    return sample->syscall < 0
               ? 0
               : spr_write_string(journal->writer, syscall_name(sample->syscall).text);
}

static void write_wake(struct journal *journal, const struct spr_wake *wake)
{
    spr_write(journal->writer, &(struct spr_record){.type = SPR_WAKE, .wake = *wake});
}

void journal_take_wake(struct journal *journal, const struct woken_wait *wake)
{
    uint64_t weight_ns = in_whole_microseconds(wake->wait.weight_ns);
    struct spr_wake record = {.time_ns = time_in_file(journal, wake->wait.time_ns),
                              .span_ns = weight_ns,
                              .weight_ns = weight_ns,
                              .thread = wake->wait.thread_id,
                              .stack = wake->wait.stack,
                              .syscall = syscall_of(journal, &wake->wait),
                              .flags = flags_of(&wake->wait),
                              .waker = wake->cause,
                              .waker_thread = wake->waker_id,
                              .waker_stack = wake->waker_stack};
    if (journal->holds)
        vec_push(&journal->held_wakes, record);
    else
        write_wake(journal, &record);
}

void journal_take_sample(struct journal *journal, const struct sample *sample)
{
    struct spr_sample record = {
        .time_ns = time_in_file(journal, sample->time_ns),
        .thread = sample->thread_id,
        .stack = sample->stack,
        .weight_ns = stored_weight(journal, sample),
        .state = sample->state,
        .syscall = syscall_of(journal, sample),
        .flags = flags_of(sample),
        .kernel_stack = sample->kernel_stack,
    };
    if (is_of_running_thread(&record) && !journal->has_counts)
        journal->window_covered_ns += sample->weight_ns;
    if (journal->holds)
        vec_push(&journal->held, record);
    else
        write_sample(journal, &record);
}

void journal_close_window(struct journal *journal, bool keep, uint64_t cpu_ns)
{
    if (keep) {
        vec_each(sample, &journal->held)
            write_sample(journal, sample);
        vec_each(wake, &journal->held_wakes)
            write_wake(journal, wake);
        journal->totals.program_cpu_ns += cpu_ns;
        journal->totals.covered_cpu_ns += journal->window_covered_ns;
    }
    journal->held.count = 0;
    journal->held_wakes.count = 0;
    journal->window_covered_ns = 0;
}

static void close_gap(struct journal *journal)
{
    if (journal->gap_reason)
        SPR_WRITE(journal->writer, SPR_GAP, gap,
                  .time_ns = saturating_sub(journal->gap_end_ns, journal->start_ns),
                  .length_ns = journal->gap_end_ns - journal->gap_start_ns,
                  .reason = spr_write_string(journal->writer, journal->gap_reason));
    journal->gap_reason = NULL;
}

void journal_gap(struct journal *journal, const char *reason, uint64_t from_ns, uint64_t to_ns)
{
    if (from_ns >= to_ns)
        return;
    if (reason != journal->gap_reason || from_ns != journal->gap_end_ns) {
        close_gap(journal);
        journal->gap_reason = reason;
        journal->gap_start_ns = from_ns;
    }
    journal->gap_end_ns = to_ns;
}

void journal_marker(struct journal *journal, const char *text, pid_t pid, pid_t tid,
                    uint64_t time_ns)
{
    uint64_t second = (clock_now_ns() - journal->start_ns) / SECOND;
    journal->markers_in_second =
        second == journal->marker_second ? journal->markers_in_second + 1 : 1;
    journal->marker_second = second;
    if (journal->markers_in_second > JOURNAL_MARKERS_PER_SECOND)
        journal->markers_dropped++;
    else
        SPR_WRITE(journal->writer, SPR_MARKER, marker,
                  .time_ns = saturating_sub(time_ns, journal->start_ns),
                  .text = spr_write_string(journal->writer, text), .pid = (uint64_t)pid,
                  .tid = (uint64_t)tid);
}

void journal_counter(struct journal *journal, const char *name, double value, pid_t pid,
                     uint64_t time_ns)
{
    SPR_WRITE(journal->writer, SPR_COUNTER, counter,
              .time_ns = saturating_sub(time_ns, journal->start_ns),
              .name = spr_write_string(journal->writer, name),
              .thousandths = (uint64_t)(value * 10 + 0.5) * 100, .pid = (uint64_t)pid);
}

void journal_totals(struct journal *journal, struct engine_counts counts, uint64_t time_ns)
{
    struct spr_record record = {.type = SPR_TOTALS, .totals = journal->totals};
    record.totals.time_ns = time_ns - journal->start_ns;
    record.totals.discarded = counts.discarded;
    record.totals.lost = counts.lost;
    record.totals.single_thread = counts.single_thread;
    record.totals.has_all_states = true;
    record.totals.program_cpu_ns =
        saturating_sub(record.totals.program_cpu_ns, counts.loading_cpu_ns);
    record.totals.profiler_cpu_ns =
        clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - journal->earlier_cpu_ns;
    spr_write(journal->writer, &record);
    if (journal->lock_log)
        lock_log_flush(journal->lock_log, record.totals.time_ns);
    if (journal->gap_end_ns < time_ns)
        close_gap(journal);
}

void journal_finish(struct journal *journal)
{
    close_gap(journal);
    lock_log_destroy(TAKE(journal->lock_log));
    vec_deinit(&journal->held);
    vec_deinit(&journal->held_wakes);
    map_deinit(&journal->thread_ids);
    if (journal->markers_dropped)
        spr_write_note(journal->writer, 0,
                       "%" PRIu64 " markers were dropped: at most %d a second are kept",
                       journal->markers_dropped, JOURNAL_MARKERS_PER_SECOND);
}
