/* Answers libsprof: rings for its events, and snapshots. */
#include "record/state.h"
#include "wire/ring.h"

bool recorder_owns(const struct recorder *recorder, pid_t pid)
{
    struct task_status status = {.parent_pid = pid};
    while (status.parent_pid > 1 && status.parent_pid != getpid() &&
           !tasks_process(&recorder->tasks, status.parent_pid))
        if (!procfs_status(status.parent_pid, &status))
            return false;
    return status.parent_pid > 1 || tasks_process(&recorder->tasks, status.parent_pid);
}

/* Ends the file that is open, or the span that had none. */
static bool end_results(struct recorder *recorder, bool keep, uint64_t time_ns)
{
    time_ns = max_u64(time_ns, recorder->window_start_ns);
    results_stop(recorder, time_ns);
    if (recorder->has_file && recorder->observer.step_back)
        recorder->observer.step_back(recorder->observer.context);
    return results_close(recorder, keep, time_ns);
}

static void start_results(struct recorder *recorder, bool to_file)
{
    uint64_t start_ns = clock_now_ns();
    results_open(recorder, to_file, start_ns);
    schedule_start_file(recorder, start_ns);
}

static enum sprof_status begin_snapshot(struct recorder *recorder, bool starts)
{
    struct error *error =
        output_init_numbered(&recorder->output, &recorder->series, &recorder->snapshot_number);
    if (error || (error = output_commit(&recorder->output))) {
        recorder->receiver.take(recorder->receiver.context, &recorder->output,
                                recorder->snapshot_number, error);
        output_deinit(&recorder->output);
        return SPROF_E_FILE;
    }
    end_results(recorder, false, clock_now_ns());
    start_results(recorder, true);
    schedule_switch(recorder, starts, clock_now_ns());
    return SPROF_OK;
}

static enum sprof_status end_snapshot(struct recorder *recorder, bool keep, uint64_t time_ns)
{
    bool is_whole = end_results(recorder, keep, time_ns);
    start_results(recorder, false);
    return is_whole ? SPROF_OK : SPROF_E_FILE;
}

static enum sprof_status serve_snapshots(struct recorder *recorder, enum request_kind kind,
                                         uint64_t time_ns)
{
    switch (kind) {
    case REQUEST_ACTIVE:
        return SPROF_OK;
    case REQUEST_BEGIN:
    case REQUEST_TIMELINE_BEGIN:
        return recorder->has_file ? SPROF_E_ORDER
                                  : begin_snapshot(recorder, kind == REQUEST_TIMELINE_BEGIN);
    case REQUEST_START:
    case REQUEST_STOP:
        if (!recorder->has_file || recorder->switched_on == (kind == REQUEST_START))
            return SPROF_E_ORDER;
        schedule_switch(recorder, kind == REQUEST_START,
                        kind == REQUEST_START ? clock_now_ns() : time_ns);
        return SPROF_OK;
    case REQUEST_END_SAVE:
    case REQUEST_END_DROP:
        return recorder->has_file ? end_snapshot(recorder, kind == REQUEST_END_SAVE, time_ns)
                                  : SPROF_E_ORDER;
    case REQUEST_DETACH:
        recorder->detached = true;
        control_stop_listening(&recorder->control);
        return recorder->has_file ? end_snapshot(recorder, true, time_ns) : SPROF_OK;
    default:
        return SPROF_E_ARGUMENT;
    }
}

static enum sprof_status add_ring(struct recorder *recorder, const struct command *command, int *fd)
{
    if (command->request.ring_version != RING_VERSION) {
        spr_write_note(recorder->writer, 0,
                       "the program's libsprof is newer than this sprof, so its events were not "
                       "recorded; use a newer sprof");
        return SPROF_E_INACTIVE;
    }
    engine_flush(recorder->engine, false); /* for news of the thread that asks */
    *fd = guests_add_ring(recorder->guests, command->sender_pid);
    return *fd < 0 ? SPROF_E_RESOURCES : SPROF_OK;
}

static enum sprof_status serve(struct recorder *recorder, const struct command *command, int *fd)
{
    pid_t pid = command->sender_pid;
    if (recorder->ended || recorder->detached ||
        (pid != recorder->pid && !(recorder->options->children && recorder_owns(recorder, pid))))
        return SPROF_E_INACTIVE;
    switch (command->request.kind) {
    case REQUEST_HELLO:
        return SPROF_OK;
    case REQUEST_RING:
        return add_ring(recorder, command, fd);
    case REQUEST_DRAIN:
        guests_drain(recorder->guests, pid, DRAIN_SOME);
        return SPROF_OK;
    case REQUEST_MAPS:
        guests_refresh_maps(recorder->guests, pid);
        return SPROF_OK;
    default:
        return recorder->options->api
                   ? serve_snapshots(recorder, (enum request_kind)command->request.kind,
                                     command->time_ns)
                   : SPROF_E_INACTIVE;
    }
}

void requests_serve(struct recorder *recorder, const struct command *command, int reply_fd)
{
    AUTO_CLOSE int fd = -1;
    enum sprof_status status = serve(recorder, command, &fd);
    control_answer(reply_fd, status, fd);
}
