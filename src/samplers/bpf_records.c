/* Turns the BPF program's records into raw samples and wakes, in order with the sideband records.
 */
#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "samplers/bpf_state.h"

static void deliver_run(struct bpf_sampler *sampler)
{
    const struct sampler *base = &sampler->timer.base;
    if (!sampler->run_count)
        return;
    base->sink.foresee(base->sink.context, sampler->run, sampler->run_count);
    for (size_t i = 0; i < sampler->run_count; i++)
        sampler_deliver(base, &sampler->run[i]);
    sampler->run_count = 0;
    base->sink.foresee(base->sink.context, NULL, 0);
}

static void add_window(struct stack_buffer *buffer, uint64_t start, const uint8_t *bytes,
                       size_t size)
{
    struct stack_window *last = buffer->others.count ? vec_last(&buffer->others) : NULL;
    if (last && last->start + last->size == start)
        last->size += size;
    else if (size)
        vec_push(&buffer->others, (struct stack_window){.start = start, .size = size});
    vec_append(&buffer->bytes, bytes, size);
}

/* Joins the pages that follow a record, from `position` on, to the bytes that it has itself. A page
 * that was absent leaves a gap between two windows. */
static struct stack_copy gather_pages(struct bpf_sampler *sampler, const struct task_record *record,
                                      uint64_t sp, uint64_t position)
{
    struct stack_buffer *buffer = &sampler->pages;
    buffer->bytes.count = 0;
    buffer->others.count = 0;
    add_window(buffer, sp, record->stack, record->stack_bytes);
    /* They were all written before the record was finished, but perhaps after the refresh. */
    for (size_t left = record->page_count; left;) {
        struct bpf_ring_entry entry = bpf_ring_at(&sampler->ring, position);
        const struct page_record *page = entry.record;
        position = entry.next;
        if (!page || page->head.kind != RECORD_PAGE || page->head.cpu != record->head.cpu)
            continue;
        add_window(buffer, page->address, page->bytes, sizeof page->bytes);
        left--;
    }
    const uint8_t *bytes = buffer->bytes.items;
    vec_each(window, &buffer->others) {
        window->bytes = bytes;
        bytes += window->size;
    }
    return (struct stack_copy){.first = buffer->others.items[0],
                               .others = buffer->others.items + 1,
                               .other_count = buffer->others.count - 1};
}

/* NULL if it is gone. */
static struct thread *thread_of(struct bpf_sampler *sampler, const struct task_record *record,
                                uint64_t time_ns)
{
    struct thread *thread = tasks_thread(sampler->timer.host->tasks, (pid_t)record->tid);
    if (!thread && record->task_kind != TASK_EXITING) {
        deliver_run(sampler);
        thread = timer_find_task(&sampler->timer, (pid_t)record->pid, (pid_t)record->tid);
    }
    /* The kernel reports an exit before it frees the memory, which can take long. */
    if (thread && thread->ended_ns && !thread->process->has_left)
        thread->ended_ns = max_u64(thread->ended_ns, time_ns);
    return thread;
}

static void read_user_state(struct bpf_sampler *sampler, struct raw_sample *sample,
                            struct bpf_ring_entry entry)
{
    const struct task_record *record = entry.record;
    struct stopped_thread *saved = &sampler->threads[sampler->run_count];
    struct stack_copy *copy = &sampler->copies[sampler->run_count];
    arch_read_saved((const uint64_t *)record->regs, saved);
    uint64_t sp = saved->regs.value[ARCH_REG_SP];
    if (record->page_count)
        *copy = gather_pages(sampler, record, sp, entry.next);
    else
        *copy = (struct stack_copy){.first = {sp, record->stack_bytes, record->stack}};
    sample->regs = &saved->regs;
    sample->stack = copy;
    sample->interpreted =
        bpf_interpreters_copy_of(&sampler->interpreters, record, sample->thread->process);
    sample->contents = saved->native ? RAW_USER_STACK : RAW_FOREIGN;
    if (!saved->regs.value[ARCH_REG_PC]) /* a kernel thread is becoming a program */
        sample->contents = RAW_KERNEL_ONLY;
    if (!record->is_in_kernel)
        return;
    sample->may_be_in_exec = true;
    sample->syscall = saved->syscall;
    if (saved->syscall >= 0)
        sample->mode = IN_CALL;
    else if (saved->may_be_in_fault)
        sample->mode = IN_FAULT;
}

/* Makes the run's next sample, but does not count it. NULL if its thread is gone. */
static struct raw_sample *make_sample(struct bpf_sampler *sampler, struct bpf_ring_entry entry,
                                      uint64_t time_ns)
{
    static const enum raw_contents contents[] = {[TASK_EXITING] = RAW_EXITING,
                                                 [TASK_KERNEL_ONLY] = RAW_KERNEL_ONLY,
                                                 [TASK_OTHER] = RAW_HIDDEN_TASK,
                                                 [TASK_OTHER_KERNEL_THREAD] = RAW_HIDDEN_TASK,
                                                 [TASK_IDLE] = RAW_IDLE_CPU};
    const struct task_record *record = entry.record;
    struct thread *thread = record->pid ? thread_of(sampler, record, time_ns) : NULL;
    if (record->pid && !thread)
        return NULL;
    struct raw_sample *sample = &sampler->run[sampler->run_count];
    *sample = (struct raw_sample){.thread = thread,
                                  .time_ns = time_ns,
                                  .state = THREAD_RUNNING,
                                  .contents = contents[record->task_kind],
                                  .odds = record->odds,
                                  .events = record->events,
                                  .kernel = {.addresses = (const uint64_t *)record->kernel_frames,
                                             .count = record->kernel_frame_count},
                                  .cpu = (int)record->head.cpu,
                                  .syscall = -1,
                                  .mode = record->is_in_kernel ? IN_KERNEL : IN_USER_CODE};
    if (record->task_kind == TASK_FOLLOWED)
        read_user_state(sampler, sample, entry);
    return sample;
}

static void take_tick(struct bpf_sampler *sampler, struct bpf_ring_entry entry, uint64_t time_ns)
{
    const struct task_record *record = entry.record;
    if (make_sample(sampler, entry, time_ns))
        sampler->run_count++;
    if (record->page_count || record->has_frames || sampler->run_count == MOST_SAMPLES_IN_RUN)
        deliver_run(sampler);
}

static enum spr_waker cause_of(struct bpf_sampler *sampler, const struct task_record *record)
{
    struct wake_scene scene = {.current = BY_KERNEL_THREAD,
                               .waited_for_disk = record->waited_for_disk,
                               .frames = (const uint64_t *)record->kernel_frames,
                               .frame_count = record->kernel_frame_count};
    if (record->task_kind == TASK_FOLLOWED || record->task_kind == TASK_EXITING)
        scene.current = BY_FOLLOWED_THREAD;
    if (record->task_kind == TASK_OTHER)
        scene.current = BY_OTHER_THREAD;
    return wake_cause_of(&sampler->wake_causes, &scene);
}

static void take_wake(struct bpf_sampler *sampler, struct bpf_ring_entry entry, uint64_t time_ns)
{
    const struct task_record *record = entry.record;
    const struct sampler_sink *sink = &sampler->timer.base.sink;
    struct raw_wake wake = {
        .waiter = tasks_thread(sampler->timer.host->tasks, (pid_t)(record->wake_key >> 32)),
        .slices = (uint32_t)record->wake_key,
        .time_ns = time_ns,
        .cause = cause_of(sampler, record)};
    deliver_run(sampler);
    if (wake.cause == SPR_WAKER_THREAD)
        wake.waker = make_sample(sampler, entry, time_ns);
    if (wake.waiter && (wake.waker || wake.cause != SPR_WAKER_THREAD))
        sink->take_wake(sink->context, &wake);
}

static void take_command(struct bpf_sampler *sampler, const struct command_record *record)
{
    struct process *process = tasks_process(sampler->timer.host->tasks, (pid_t)record->pid);
    if (!process || !record->size)
        return;
    process_read_command(process); /* which learns more, if the program is still there */
    if (process->command)
        return;
    AUTO_FREE char *line =
        text_command_line(record->words, min_u64(record->size, sizeof record->words));
    process->command = easprintf("%s%s", line, record->size > sizeof record->words ? "..." : "");
}

/* Gives the time of the first record that it leaves, or NEVER. */
static uint64_t read_sideband(struct bpf_sampler *sampler, uint64_t until_ns)
{
    deliver_run(sampler);
    struct timer_record next;
    while ((next = timer_next_record(&sampler->timer, NEVER)).ring && next.time_ns <= until_ns)
        timer_take_sideband(&sampler->timer, &next);
    return next.time_ns;
}

static void take_record(struct bpf_sampler *sampler, struct bpf_ring_entry entry, uint64_t time_ns)
{
    switch (((const struct record_head *)entry.record)->kind) {
    case RECORD_TICK:
        take_tick(sampler, entry, time_ns);
        break;
    case RECORD_WAKE:
        take_wake(sampler, entry, time_ns);
        break;
    default:
        take_command(sampler, entry.record);
        break;
    }
}

static void report_losses(struct bpf_sampler *sampler)
{
    uint64_t lost = __atomic_load_n(&sampler->programs->state->lost_ticks, __ATOMIC_RELAXED);
    if (lost != sampler->lost_ticks)
        sampler_report(&sampler->timer.base,
                       (struct sampler_event){SAMPLES_LOST, .count = lost - sampler->lost_ticks});
    sampler->lost_ticks = lost;
}

uint64_t bpf_read_records(struct timer *timer, uint64_t until_ns)
{
    struct bpf_sampler *sampler = (struct bpf_sampler *)timer;
    /* In this order, every mapping that a sample needs has its record. */
    uint64_t position = bpf_ring_refresh(&sampler->ring);
    timer_refresh(timer);
    uint64_t sideband_ns = timer_next_record(timer, NEVER).time_ns;
    uint64_t read_ns = timer->base.reported_until_ns + timer->exit_tail_ns;
    for (struct bpf_ring_entry entry; position < sampler->ring.end; position = entry.next) {
        entry = bpf_ring_at(&sampler->ring, position);
        if (entry.is_busy) {
            until_ns = min_u64(until_ns, read_ns); /* so that no sideband record overtakes it */
            break;
        }
        const struct record_head *head = entry.record;
        if (!head || head->kind == RECORD_PAGE || head->kind == RECORD_ALERT ||
            bpf_interpreters_take_record(&sampler->interpreters, head))
            continue;
        uint64_t time_ns = head->time_ns + timer->clock_shift_ns;
        if (time_ns > until_ns)
            break;
        if (time_ns >= sideband_ns)
            sideband_ns = read_sideband(sampler, time_ns);
        if (!sampler->run_count)
            bpf_ring_release(&sampler->ring, position);
        take_record(sampler, entry, time_ns);
        read_ns = time_ns;
    }
    read_sideband(sampler, until_ns);
    bpf_ring_release(&sampler->ring, position);
    report_losses(sampler);
    return until_ns;
}
