/* The event loop: signals, commands and keys come in, and the clock drives the engine. */
#include "record/signals.h"
#include "record/state.h"

#define PLACEMENT_INTERVAL_NS (20 * MILLISECOND)
#define STATUS_INTERVAL_NS (250 * MILLISECOND)
#define NAMING_STEP_NS (20 * MILLISECOND)
#define TERMINATE_GRACE_NS (3 * SECOND)

enum {
    POLL_SIGNALS,
    POLL_KEYS,
    POLL_CONTROL,
};

static void step_back(struct recorder *recorder)
{
    if (recorder->observer.step_back)
        recorder->observer.step_back(recorder->observer.context);
}

static void forward(struct recorder *recorder, int number)
{
    if (recorder->launched && !recorder->exited)
        kill(recorder->pid, number);
}

/* True if the recording should end. */
static bool handle_signal(struct recorder *recorder, const struct signal_event *event)
{
    switch (event->kind) {
    case SIGNAL_INTERRUPT:
        return !recorder->launched; /* a launched program decides for itself */
    case SIGNAL_END:
        forward(recorder, event->number);
        return true;
    case SIGNAL_FORWARD:
        forward(recorder, event->number);
        return false;
    case SIGNAL_SUSPEND:
        engine_release_threads(recorder->engine);
        step_back(recorder);
        signals_suspend(event->number);
        return false;
    default:
        return false;
    }
}

static void read_key(struct recorder *recorder, int fd)
{
    char key;
    if (read(fd, &key, 1) == 1 && (key == ' ' || key == 'p'))
        schedule_switch(recorder, !recorder->switched_on, clock_now_ns());
}

/* Sleeps until `due_ns` or an event, and handles what came. True if the recording should end. */
static bool await(struct recorder *recorder, uint64_t due_ns)
{
    const struct record_observer *observer = &recorder->observer;
    poll_list *polls = &recorder->polls;
    polls->count = 0;
    vec_push(polls, (struct pollfd){.fd = recorder->signal_fd, .events = POLLIN});
    vec_push(polls, (struct pollfd){.fd = observer->keys_fd && !recorder->ended
                                              ? observer->keys_fd(observer->context)
                                              : -1,
                                    .events = POLLIN});
    control_add_polls(&recorder->control, polls);
    struct timespec timeout = timespec_from_ns(excess(due_ns, clock_now_ns()));
    if (ppoll(polls->items, polls->count, due_ns == NEVER ? NULL : &timeout, NULL) <= 0)
        return false;
    bool ends = false;
    if (polls->items[POLL_SIGNALS].revents) {
        for (struct signal_event event; signals_next(recorder->signal_fd, &event);)
            ends |= handle_signal(recorder, &event);
        recorder->exited = engine_reap(recorder->engine, &recorder->exit_status);
    }
    if (polls->items[POLL_KEYS].revents & POLLIN)
        read_key(recorder, polls->items[POLL_KEYS].fd);
    for (size_t i = POLL_CONTROL; i < polls->count; i++) {
        if (polls->items[i].revents) {
            commands_serve(recorder);
            break;
        }
    }
    return ends;
}

static bool program_is_gone(const struct recorder *recorder)
{
    return recorder->exited || (!recorder->launched && recorder->tasks.root_ended);
}

static void record(struct recorder *recorder)
{
    uint64_t placement_due_ns = 0;
    uint64_t status_due_ns = clock_now_ns() + STATUS_INTERVAL_NS;
    for (uint64_t now_ns;
         !program_is_gone(recorder) && (now_ns = clock_now_ns()) < recorder->end_due_ns;) {
        uint64_t due_ns = schedule_tick(recorder, now_ns);
        due_ns = min_u64(due_ns, engine_tick(recorder->engine));
        commands_answer_saves(recorder);
        if (now_ns >= placement_due_ns) {
            cpu_set_t busy = engine_take_busy_cpus(recorder->engine);
            if (CPU_COUNT(&busy)) {
                placement_avoid(&recorder->placement, &busy);
                placement_due_ns = now_ns + PLACEMENT_INTERVAL_NS;
            }
        }
        if (now_ns >= status_due_ns) {
            status_due_ns = now_ns + STATUS_INTERVAL_NS;
            struct record_status status = schedule_status(recorder, now_ns);
            if (recorder->observer.show_status)
                recorder->observer.show_status(recorder->observer.context, &status);
            if (spr_writer_errno(recorder->writer))
                return;
        }
        if (await(recorder, due_ns))
            return;
    }
}

static void finish_names(struct recorder *recorder)
{
    uint64_t status_due_ns = clock_now_ns() + STATUS_INTERVAL_NS;
    for (size_t left; (left = symbolizer_wait(recorder->symbolizer, NAMING_STEP_NS));) {
        await(recorder, 0);
        if (recorder->observer.show_naming && clock_now_ns() >= status_due_ns)
            recorder->observer.show_naming(recorder->observer.context, left);
    }
    symbolizer_finish(TAKE(recorder->symbolizer));
}

struct error *recorder_run(struct recorder *recorder)
{
    record(recorder);
    commands_serve(recorder);
    uint64_t end_ns = clock_now_ns();
    schedule_stop(recorder, end_ns);
    recorder->ended = true;
    engine_finish(recorder->engine);
    if (!recorder->launched)
        program_affinity_restore(&recorder->affinity, &recorder->tasks);
    if (recorder->options->terminate && end_ns >= recorder->end_due_ns &&
        !program_is_gone(recorder)) {
        kill(recorder->pid, SIGTERM);
        recorder->kill_due_ns = end_ns + TERMINATE_GRACE_NS;
    }
    placement_avoid(&recorder->placement, &(cpu_set_t){0});
    journal_finish(&recorder->journal);
    finish_names(recorder);
    journal_totals(&recorder->journal, engine_counts(recorder->engine), end_ns);
    SPR_WRITE(recorder->writer, SPR_END, end, .time_ns = end_ns - recorder->journal.start_ns);
    commands_answer_saves(recorder);
    step_back(recorder);
    int errnum = spr_writer_finish(TAKE(recorder->writer));
    if (errnum)
        return error_from_errno(
            errnum,
            "cannot write %s: %m; what was written before that still opens, and "
            "the program was left to run",
            recorder->output.spr_path);
    return NULL;
}

const struct output *recorder_output(const struct recorder *recorder)
{
    return &recorder->output;
}

int recorder_wait(struct recorder *recorder)
{
    if (!recorder->launched)
        return 0;
    while (!(recorder->exited = engine_reap(recorder->engine, &recorder->exit_status))) {
        if (clock_now_ns() >= recorder->kill_due_ns) {
            forward(recorder, SIGKILL);
            recorder->kill_due_ns = NEVER;
        }
        await(recorder, recorder->kill_due_ns);
    }
    return recorder->exit_status;
}
