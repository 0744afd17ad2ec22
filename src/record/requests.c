/* Answers libsprof: rings for its events, and snapshots. */
#include <fcntl.h>

#include "record/state.h"
#include "wire/ring.h"

#define PLAN_POLL_NS (500 * MICROSECOND)
#define LOSSES_INTERVAL_NS (100 * MILLISECOND)

/* Under --all every process is followed, and only those that sprof has started are the program. */
static bool is_of_program(const struct recorder *recorder, pid_t pid)
{
    if (pid == getpid())
        return true;
    if (recorder->tasks.scope == SCOPE_MACHINE)
        return false;
    return tasks_process(&recorder->tasks, pid);
}

bool recorder_owns(const struct recorder *recorder, pid_t pid)
{
    struct task_status status = {.parent_pid = pid};
    while (!is_of_program(recorder, status.parent_pid))
        if (status.parent_pid <= 1 || !procfs_status(status.parent_pid, &status))
            return false;
    return true;
}

static bool is_root(const struct recorder *recorder, pid_t pid)
{
    return pid == recorder->pid || pid_list_has(&recorder->targets.roots, pid);
}

/* Ends the file that is open, or the span that had none. */
static void end_results(struct recorder *recorder, bool keep, uint64_t time_ns, int reply_fd)
{
    time_ns = max_u64(time_ns, recorder->window_start_ns);
    results_stop(recorder, time_ns, false);
    if (recorder->has_file && recorder->observer.step_back)
        recorder->observer.step_back(recorder->observer.context);
    results_close(recorder, keep, time_ns, reply_fd);
}

static void start_results(struct recorder *recorder, bool to_file)
{
    uint64_t start_ns = clock_now_ns();
    results_open(recorder, to_file, start_ns);
    schedule_start_file(recorder, start_ns);
}

static void begin_snapshot(struct recorder *recorder, bool starts, int *reply_fd)
{
    struct error *error =
        output_init_numbered(&recorder->output, &recorder->series, &recorder->file_number);
    if (error || (error = output_commit(&recorder->output))) {
        results_fail(recorder, &recorder->output, error, fd_take(reply_fd));
        return;
    }
    end_results(recorder, false, clock_now_ns(), -1);
    start_results(recorder, true);
    schedule_switch(recorder, starts, clock_now_ns());
}

static bool is_in_order(const struct recorder *recorder, enum request_kind kind)
{
    if (kind == REQUEST_BEGIN || kind == REQUEST_TIMELINE_BEGIN)
        return !recorder->has_file;
    if (kind == REQUEST_START || kind == REQUEST_STOP)
        return recorder->has_file && recorder->switched_on == (kind == REQUEST_STOP);
    return recorder->has_file || (kind != REQUEST_END_SAVE && kind != REQUEST_END_DROP);
}

/* It takes `reply_fd` if the answer has to wait. */
static enum sprof_status serve_snapshots(struct recorder *recorder, enum request_kind kind,
                                         uint64_t time_ns, int *reply_fd)
{
    /* A caller that has given up was told that nothing has changed. */
    if (poll(&(struct pollfd){*reply_fd, POLLRDHUP, 0}, 1, 0) > 0)
        return SPROF_E_TIMEOUT;
    if (!is_in_order(recorder, kind))
        return SPROF_E_ORDER;
    switch (kind) {
    case REQUEST_ACTIVE:
        return SPROF_OK;
    case REQUEST_BEGIN:
    case REQUEST_TIMELINE_BEGIN:
        begin_snapshot(recorder, kind == REQUEST_TIMELINE_BEGIN, reply_fd);
        return SPROF_OK;
    case REQUEST_START:
    case REQUEST_STOP:
        schedule_switch(recorder, kind == REQUEST_START,
                        kind == REQUEST_START ? clock_now_ns() : time_ns);
        return SPROF_OK;
    case REQUEST_DETACH:
        recorder->detached = true;
        control_stop_listening(&recorder->control);
        __attribute__((fallthrough));
    case REQUEST_END_SAVE:
    case REQUEST_END_DROP:
        end_results(recorder, kind != REQUEST_END_DROP, time_ns, fd_take(reply_fd));
        start_results(recorder, false);
        return SPROF_OK;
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
    engine_collect(recorder->engine); /* to learn of the thread that asks */
    *fd = collector_add_ring(recorder->collector, command->sender_pid);
    return *fd < 0 ? SPROF_E_RESOURCES : SPROF_OK;
}

static enum sprof_status serve_preload(struct recorder *recorder, const struct command *command,
                                       int *reply_fd, int *fd)
{
    struct collector *collector = recorder->collector;
    pid_t pid = command->sender_pid;
    const uint64_t *arguments = command->request.arguments;
    engine_collect(recorder->engine); /* earlier samples need the stubs as they were */
    switch (command->request.kind) {
    case REQUEST_CALL_TABLE:
        *fd = collector_add_call_table(collector, pid);
        return *fd < 0 ? SPROF_E_RESOURCES : SPROF_OK;
    case REQUEST_PLAN:
        if (!arguments[1] && !collector_prepare_plan(collector, pid, arguments[0])) {
            vec_push(&recorder->waiting_requests,
                     (struct waiting_request){*command, fd_take(reply_fd)});
            return SPROF_OK;
        }
        *fd = collector_plan(collector, pid, arguments[0], arguments[1]);
        return *fd < 0 ? SPROF_E_NOT_FOUND : SPROF_OK;
    case REQUEST_PLAN_FAILED:
        collector_note_failed_plan(collector, pid, arguments[0], (int)arguments[1]);
        return SPROF_OK;
    case REQUEST_BOARD:
        if (recorder->preload.losses.board)
            *fd = fcntl(recorder->preload.losses.fd, F_DUPFD_CLOEXEC, 0);
        return *fd < 0 ? SPROF_E_NOT_FOUND : SPROF_OK;
    case REQUEST_STUBS:
        return collector_add_stubs(collector, pid, arguments[0], (pid_t)arguments[1], fd)
                   ? SPROF_OK
                   : SPROF_E_RESOURCES;
    default:
        return SPROF_E_ARGUMENT;
    }
}

static enum sprof_status serve(struct recorder *recorder, const struct command *command,
                               int *reply_fd, int *fd)
{
    pid_t pid = command->sender_pid;
    if (recorder->ended || recorder->detached ||
        (!is_root(recorder, pid) && !(recorder->options->children && recorder_owns(recorder, pid))))
        return SPROF_E_INACTIVE;
    if (command->request.kind >= REQUEST_CALL_TABLE)
        return serve_preload(recorder, command, reply_fd, fd);
    switch (command->request.kind) {
    case REQUEST_HELLO:
        return SPROF_OK;
    case REQUEST_RING:
        return add_ring(recorder, command, fd);
    case REQUEST_DRAIN:
        collector_drain(recorder->collector, pid, DRAIN_SOME);
        return SPROF_OK;
    case REQUEST_MAPS:
        collector_refresh_maps(recorder->collector, pid);
        return SPROF_OK;
    default:
        return recorder->options->api
                   ? serve_snapshots(recorder, (enum request_kind)command->request.kind,
                                     command->time_ns, reply_fd)
                   : SPROF_E_INACTIVE;
    }
}

void requests_serve(struct recorder *recorder, const struct command *command, int reply_fd)
{
    AUTO_CLOSE int fd = -1;
    enum sprof_status status = serve(recorder, command, &reply_fd, &fd);
    control_answer(reply_fd, status, fd);
}

uint64_t requests_tick(struct recorder *recorder, uint64_t now_ns)
{
    struct losses *losses = &recorder->preload.losses;
    if (now_ns >= losses->due_ns || recorder->ended) {
        losses_write(losses, recorder->collector, recorder->writer);
        losses->due_ns = now_ns + LOSSES_INTERVAL_NS;
    }
    if (recorder->waiting_requests.count &&
        (recorder->ended || !planner_is_busy(recorder->planner))) {
        __auto_type requests = recorder->waiting_requests;
        memset(&recorder->waiting_requests, 0, sizeof recorder->waiting_requests);
        vec_each(request, &requests)
            requests_serve(recorder, &request->command, request->reply_fd);
        vec_deinit(&requests);
    }
    return recorder->waiting_requests.count ? now_ns + PLAN_POLL_NS : NEVER;
}
