/* The event loop: signals, commands and keys come in, and the clock drives the engine. */
#include "record/signals.h"
#include "record/state.h"

#define PLACEMENT_INTERVAL_NS (20 * MILLISECOND)
#define STATUS_INTERVAL_NS (250 * MILLISECOND)
#define NAMING_STEP_NS (20 * MILLISECOND)
#define TERMINATE_GRACE_NS (3 * SECOND)
#define DOWNLOAD_GRACE_NS (2 * SECOND)

enum {
    POLL_SIGNALS,
    POLL_KEYS,
    POLL_CONTROL,
    POLL_SAMPLES,
};

static void step_back(struct recorder *recorder)
{
    if (recorder->observer.step_back)
        recorder->observer.step_back(recorder->observer.context);
}

static void forward(struct recorder *recorder, int number)
{
    if (recorder->launched && recorder->children.exit_status < 0)
        kill(recorder->pid, number);
}

/* What the program sends to its parent or its process group is not sent back to it. */
static void forward_from_outside(struct recorder *recorder, const struct signal_event *event)
{
    if (!recorder_owns(recorder, event->sender))
        forward(recorder, event->number);
}

/* Whether the user or the program has to wait for debug information. */
static bool is_held_up(const struct recorder *recorder)
{
    bool is_saving_snapshot = recorder->options->api && results_are_on_their_way(recorder);
    return recorder->ended || recorder->waiting_requests.count || recorder->save_replies.count ||
           is_saving_snapshot;
}

/* Whoever sends a signal from elsewhere is not at the terminal to press Ctrl-C later. */
static void limit_downloads(struct recorder *recorder, const struct signal_event *event)
{
    bool asks_to_end = event->kind == SIGNAL_INTERRUPT || event->kind == SIGNAL_END;
    if (asks_to_end && is_held_up(recorder))
        debuginfod_skip_from(recorder->servers, clock_now_ns());
    else if (event->kind == SIGNAL_END)
        debuginfod_skip_from(recorder->servers, clock_now_ns() + DOWNLOAD_GRACE_NS);
}

/* True if the recording should end. */
static bool handle_signal(struct recorder *recorder, const struct signal_event *event)
{
    limit_downloads(recorder, event);
    switch (event->kind) {
    case SIGNAL_INTERRUPT:
        return !recorder->launched; /* a launched program decides for itself */
    case SIGNAL_END:
        forward_from_outside(recorder, event);
        return true;
    case SIGNAL_FORWARD:
        forward_from_outside(recorder, event);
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
    int keys_fd = observer->keys_fd && !recorder->ended ? observer->keys_fd(observer->context) : -1;
    int samples_fd = recorder->ended ? -1 : engine_ready_fd(recorder->engine);
    struct pollfd polls[] = {[POLL_SIGNALS] = {recorder->signal_fd, POLLIN, 0},
                             [POLL_KEYS] = {keys_fd, POLLIN, 0},
                             [POLL_CONTROL] = {recorder->control.ready_fd, POLLIN, 0},
                             [POLL_SAMPLES] = {samples_fd, POLLIN, 0}};
    struct timespec timeout = timespec_from_ns(saturating_sub(due_ns, clock_now_ns()));
    if (ppoll(polls, COUNT_OF(polls), due_ns == NEVER ? NULL : &timeout, NULL) <= 0)
        return false;
    bool ends = false;
    if (polls[POLL_SIGNALS].revents) {
        for (struct signal_event event; signals_next(recorder->signal_fd, &event);)
            ends |= handle_signal(recorder, &event);
        engine_collect(recorder->engine);
        children_answer_rest(&recorder->children);
    }
    if (polls[POLL_KEYS].revents & POLLIN)
        read_key(recorder, keys_fd);
    if (polls[POLL_CONTROL].revents)
        commands_serve(recorder);
    return ends;
}

static bool program_is_gone(const struct recorder *recorder)
{
    if (recorder->launched)
        return recorder->children.exit_status >= 0;
    return recorder->tasks.scope == SCOPE_FAMILY ? !recorder->tasks.root_count
                                                 : recorder->membership.is_gone;
}

static void terminate_roots(const struct recorder *recorder)
{
    if (recorder->launched) {
        kill(recorder->pid, SIGTERM);
        return;
    }
    vec_each(process, &recorder->tasks.processes)
        if ((*process)->is_root)
            kill((*process)->pid, SIGTERM);
}

/* False if there is none to show. */
static bool show_download(struct recorder *recorder)
{
    struct download_progress progress = debuginfod_progress(recorder->servers);
    if (!*progress.module || !is_held_up(recorder) || !recorder->observer.show_download)
        return false;
    recorder->observer.show_download(recorder->observer.context, &progress);
    return true;
}

/* Tells the receiver if the pause is not the one that it knows of, and gives the present one. */
static const char *show_pause(struct recorder *recorder, const char *known, uint64_t now_ns)
{
    const char *paused_for = schedule_status(recorder, now_ns).paused_for;
    if (paused_for != known)
        recorder->receiver.show_pause(recorder->receiver.context, paused_for);
    return paused_for;
}

static void record(struct recorder *recorder)
{
    const char *paused_for = show_pause(recorder, NULL, clock_now_ns());
    uint64_t placement_due_ns = 0;
    uint64_t status_due_ns = clock_now_ns() + STATUS_INTERVAL_NS;
    for (uint64_t now_ns; !program_is_gone(recorder) && !recorder->detached &&
                          (now_ns = clock_now_ns()) < recorder->end_due_ns;) {
        uint64_t due_ns = rolling_tick(recorder, now_ns);
        now_ns = max_u64(now_ns, recorder->journal.start_ns);
        due_ns = min_u64(due_ns, schedule_tick(recorder, now_ns));
        due_ns = min_u64(due_ns, requests_tick(recorder, now_ns));
        due_ns = min_u64(due_ns, collector_tick(recorder->collector, now_ns));
        due_ns = min_u64(due_ns, membership_tick(recorder, now_ns));
        sampling_tick(recorder, now_ns);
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
            paused_for = show_pause(recorder, paused_for, now_ns);
            struct record_status status = schedule_status(recorder, now_ns);
            if (!show_download(recorder) && recorder->observer.show_status)
                recorder->observer.show_status(recorder->observer.context, &status);
            if (!recorder->series.spr_path && spr_writer_errno(recorder->writer))
                return;
        }
        placement_visit(&recorder->placement, engine_wanted_cpu(recorder->engine));
        if (await(recorder, due_ns))
            return;
    }
}

static void finish_names(struct recorder *recorder)
{
    uint64_t status_due_ns = clock_now_ns() + STATUS_INTERVAL_NS;
    for (size_t left; (left = symbolizer_wait(recorder->symbolizer, NAMING_STEP_NS));) {
        await(recorder, 0);
        if (clock_now_ns() < status_due_ns)
            continue;
        if (!show_download(recorder) && recorder->observer.show_naming)
            recorder->observer.show_naming(recorder->observer.context, left);
    }
}

void recorder_run(struct recorder *recorder)
{
    record(recorder);
    placement_visit(&recorder->placement, -1);
    commands_serve(recorder);
    uint64_t end_ns = clock_now_ns();
    results_stop(recorder, end_ns, false);
    recorder->ended = true;
    requests_tick(recorder, end_ns);
    collector_destroy(TAKE(recorder->collector));
    engine_finish(recorder->engine);
    if (!recorder->launched)
        program_affinity_restore(&recorder->affinity, &recorder->tasks);
    if (recorder->options->terminate && end_ns >= recorder->end_due_ns &&
        !program_is_gone(recorder)) {
        terminate_roots(recorder);
        recorder->kill_due_ns = end_ns + TERMINATE_GRACE_NS;
    }
    placement_avoid(&recorder->placement, &(cpu_set_t){0});
    finish_names(recorder);
    step_back(recorder);
    results_close(recorder, true, end_ns, -1);
    results_await(recorder);
}

int recorder_wait(struct recorder *recorder)
{
    if (!recorder->launched)
        return 0;
    while (recorder->children.exit_status < 0) {
        if (clock_now_ns() >= recorder->kill_due_ns) {
            forward(recorder, SIGKILL);
            recorder->kill_due_ns = NEVER;
        }
        await(recorder, recorder->kill_due_ns);
    }
    return recorder->children.exit_status;
}
