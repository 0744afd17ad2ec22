/* Carries out what comes over the control channel. */
#include <inttypes.h>

#include "base/cpus.h"
#include "base/text.h"
#include "record/state.h"

enum {
    /* A flood of messages must not keep sprof from sampling. */
    COMMANDS_AT_ONCE = 200,
    MAX_WAITING_SAVES = 8,
};

static char *status_text(const struct recorder *recorder)
{
    struct record_status status = schedule_status(recorder, clock_now_ns());
    return easprintf("state: %s\npid: %d\nsprof: %d\nengine: %s\nelapsed: %s\nsamples: %" PRIu64
                     "\nlost: %" PRIu64 "\nfile: %s\n",
                     status.paused_for ? status.paused_for : "sampling on", recorder->pid, getpid(),
                     recorder->lineup.first->name, text_duration(status.elapsed_ns).text,
                     status.samples, status.lost,
                     recorder->has_file ? recorder->output.spr_path : "none");
}

static struct error *choose_thread(struct recorder *recorder, const struct command *command,
                                   uint64_t time_ns)
{
    struct task_status status;
    bool exists = !command->thread || (procfs_status(command->thread, &status) &&
                                       tasks_process(&recorder->tasks, status.pid));
    /* Someone at `sprof ctl` can try again. A program gets what it asked for, and the summary says
     * so. */
    if (!exists && command->wants_reply && !tasks_process(&recorder->tasks, command->sender_pid))
        return error_create("the program has no thread %d; choose another, or 0 for the main one",
                            command->thread);
    engine_choose(recorder->engine, (struct thread_choice){THREADS_SINGLE, command->thread, NULL},
                  time_ns);
    return NULL;
}

static struct error *set_affinity(struct recorder *recorder, const struct command *command)
{
    cpu_set_t cpus;
    TRY(cpus_parse(command->text, &cpus));
    return command->kind == COMMAND_AFFINITY
               ? program_affinity_set(&recorder->affinity, &recorder->tasks, &cpus)
               : placement_allow(&recorder->placement, &cpus);
}

static void add_marker(struct recorder *recorder, const struct command *command)
{
    bool is_followed = tasks_process(&recorder->tasks, command->sender_pid);
    if (*command->text)
        journal_marker(&recorder->journal, command->text,
                       is_followed ? command->sender_pid : recorder->pid,
                       is_followed ? command->sender_tid : 0, command->time_ns);
}

static struct error *no_snapshot(void)
{
    return error_create("no snapshot is open; under --api the program opens one with sprof_begin");
}

static struct error *carry_out(struct recorder *recorder, const struct command *command,
                               char **reply)
{
    /* A sender that waits for the reply is still in its call, and that is no part of its region. */
    uint64_t start_ns = command->wants_reply ? clock_now_ns() : command->time_ns;
    bool is_for_one_program = command->kind == COMMAND_THREAD || command->kind == COMMAND_AFFINITY;
    if (is_for_one_program && recorder->tasks.scope != SCOPE_FAMILY)
        return error_create("that command is for one program, and does not go with --all or "
                            "--cgroup");
    switch (command->kind) {
    case COMMAND_ON:
        if (!recorder->has_file)
            return no_snapshot();
        schedule_switch(recorder, true, start_ns);
        return NULL;
    case COMMAND_OFF:
        schedule_switch(recorder, false, command->time_ns);
        return NULL;
    case COMMAND_THREAD:
        return choose_thread(recorder, command, start_ns);
    case COMMAND_AFFINITY:
    case COMMAND_PROFILER_AFFINITY:
        return set_affinity(recorder, command);
    case COMMAND_STATUS:
        *reply = status_text(recorder);
        return NULL;
    case COMMAND_SAVE:
        return !recorder->has_file ? no_snapshot()
                                   : error_create("too many saves are waiting; try again");
    default:
        add_marker(recorder, command);
        return NULL;
    }
}

void commands_serve(struct recorder *recorder)
{
    struct command command;
    int reply_fd;
    for (int count = 0; (count < COMMANDS_AT_ONCE ||
                         memchr(recorder->control.line, '\n', recorder->control.line_size)) &&
                        control_receive(&recorder->control, &command, &reply_fd);
         count++) {
        if (command.request.kind) {
            requests_serve(recorder, &command, reply_fd);
        } else if (recorder->ended) {
            control_reply(reply_fd, false, "the recording has ended");
        } else if (command.kind == COMMAND_SAVE && recorder->has_file &&
                   recorder->save_replies.count < MAX_WAITING_SAVES) {
            engine_flush(recorder->engine, true);
            collector_flush(recorder->collector);
            vec_push(&recorder->save_replies, reply_fd);
        } else {
            AUTO_FREE char *reply = NULL;
            AUTO_ERROR struct error *error = carry_out(recorder, &command, &reply);
            control_reply(reply_fd, !error, error ? error->message : reply ? reply : "");
        }
    }
}

void commands_reply_to_saves(reply_list *replies, const char *spr_path, int errnum)
{
    if (!replies->count)
        return;
    AUTO_FREE char *path = realpath(spr_path, NULL);
    AUTO_FREE char *reply = errnum ? easprintf("cannot write %s: %s", spr_path, strerror(errnum))
                                   : easprintf("%s\n", path ? path : spr_path);
    vec_each(fd, replies)
        control_reply(*fd, !errnum, reply);
    vec_deinit(replies);
}

void commands_answer_saves(struct recorder *recorder)
{
    if (!recorder->save_replies.count || symbolizer_wait(recorder->symbolizer, 0))
        return;
    engine_release_threads(recorder->engine);
    spr_writer_flush(recorder->writer);
    commands_reply_to_saves(&recorder->save_replies, recorder->output.spr_path,
                            spr_writer_errno(recorder->writer));
}
