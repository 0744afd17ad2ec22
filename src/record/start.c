/* Sets a recording up. Whatever can fail is tried before the program runs. */
#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>

#include "base/cpus.h"
#include "base/text.h"
#include "collector/attach_flags.h"
#include "elf/elf_file.h"
#include "project/values.h"
#include "record/output_name.h"
#include "record/signals.h"
#include "record/state.h"
#include "target/access.h"
#include "target/rank.h"

enum {
    EXIT_OWN_FAILURE = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    ROOMY_DESCRIPTORS = 16384,
};

struct setup {
    struct recorder *recorder;
    struct inheritance inheritance;
    struct launch launch; /* its pid is set while the child waits */
    char *path;           /* of the program */
    int exit_status;
};

static struct error *as_launch_failure(struct setup *setup, struct error *error)
{
    if (error)
        setup->exit_status = error->errnum == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    return error;
}

static struct error *fork_program(struct setup *setup)
{
    struct recorder *recorder = setup->recorder;
    const struct options *options = recorder->options;
    VEC(char *) words = {0};
    vec_push(&words, options->program);
    vec_append(&words, options->arguments.items, options->arguments.count);
    recorder->command = words_joined(words.items, words.count);
    size_t environment_at = words.count + 1;
    vec_push(&words, NULL);
    vec_append(&words, options->environment.items, options->environment.count);
    vec_append(&words, recorder->preload.variables.items, recorder->preload.variables.count);
    control_open_lines(&recorder->control);
    AUTO_FREE char *control = recorder->control.lines_path
                                  ? easprintf("SPROF_CONTROL=%s", recorder->control.lines_path)
                                  : NULL;
    vec_push(&words, control);
    vec_push(&words, NULL);
    /* Orphans then become sprof's children, where it can still find them. */
    if (options->children)
        prctl(PR_SET_CHILD_SUBREAPER, 1);
    struct launch_request request = {setup->path, words.items, words.items + environment_at,
                                     options->directory, &setup->inheritance};
    struct error *error = launch_prepare(&setup->launch, &request);
    vec_deinit(&words);
    recorder->pid = setup->launch.pid;
    return error;
}

static struct error *prepare_output(struct recorder *recorder, const char *name,
                                    const char *program)
{
    const struct options *options = recorder->options;
    recorder->rank = rank_read(recorder->launched ? getpid() : recorder->pid);
    AUTO_FREE char *path = NULL;
    TRY(output_name_expand(options->output, recorder->pid ?: getpid(), recorder->rank.number,
                           &path));
    TRY(output_init(&recorder->output,
                    &(struct output_request){path, name, program, options->trace}));
    if (!options->api && !options->every_ns)
        return NULL;
    recorder->series = recorder->output;
    recorder->output = NO_OUTPUT;
    output_withdraw(&recorder->series);
    if (options->api)
        return NULL;
    /* A service that is started again goes on with its series. */
    recorder->file_number = output_last_number(&recorder->series) + 1;
    return output_init_numbered(&recorder->output, &recorder->series, &recorder->file_number);
}

static struct error *prepare_launch(struct setup *setup)
{
    const struct options *options = setup->recorder->options;
    TRY(as_launch_failure(setup, program_find(options->program, &setup->path)));
    TRY(targets_check_program(setup->path, options->program));
    setup->recorder->may_start_tasks = targets_may_start_tasks(setup->path);
    AUTO_FREE char *inside = options->directory ? easprintf("%s/.", options->directory) : NULL;
    if (inside && access(inside, X_OK) != 0)
        return error_from_errno(errno, "cannot enter %s: %m; edit the project's directory",
                                options->directory);
    TRY(preload_init(&setup->recorder->preload, options, setup->path));
    TRY(fork_program(setup));
    return prepare_output(setup->recorder, path_name(options->program),
                          strchr(options->program, '/') ? options->program : NULL);
}

static struct error *prepare_attach(struct setup *setup)
{
    struct recorder *recorder = setup->recorder;
    const struct targets *targets = &recorder->targets;
    recorder->pid = targets->scope == SCOPE_FAMILY ? targets->roots.items[0] : 0;
    recorder->command = estrdup(targets->command);
    return prepare_output(recorder, targets->name, NULL);
}

/* Once sprof has a second thread, each doubling of the kernel's table of descriptors blocks it for
 * tens of milliseconds. So the table is grown now. */
static void make_room_for_descriptors(const struct setup *setup)
{
    int highest =
        fcntl(setup->recorder->signal_fd, F_DUPFD_CLOEXEC,
              (int)min_u64(setup->inheritance.descriptors.rlim_max, ROOMY_DESCRIPTORS) - 1);
    fd_close(&highest);
}

static struct error *prepare_sampling(struct setup *setup)
{
    struct recorder *recorder = setup->recorder;
    const struct options *options = recorder->options;
    make_room_for_descriptors(setup);
    elf_survive_truncation();
    placement_init(&recorder->placement);
    cpu_set_t cpus;
    if (options->profiler_affinity) {
        TRY(cpus_parse(options->profiler_affinity, &cpus));
        TRY(placement_allow(&recorder->placement, &cpus));
    }
    TRY(sampling_open(recorder));
    struct task_status status = {.uid = geteuid()};
    procfs_status(recorder->pid, &status);
    recorder->control_is_taken = !control_listen(&recorder->control, &recorder->tasks, status.uid);
    if (recorder->preload.socket_path)
        control_listen_at(&recorder->control, recorder->preload.socket_path);
    if (!options->affinity)
        return NULL;
    TRY(cpus_parse(options->affinity, &cpus));
    return program_affinity_set(&recorder->affinity, &recorder->tasks, &cpus);
}

static struct error *begin(struct setup *setup)
{
    struct recorder *recorder = setup->recorder;
    bool has_snapshots = recorder->options->api;
    recorder->collector = collector_create(&recorder->tasks);
    const struct options *options = recorder->options;
    if (options->mode == MODE_TRACE && !recorder->preload.refusal) {
        recorder->planner =
            planner_create((struct trace_choice){&options->filter, options->trivial},
                           (struct debug_search){.servers = recorder->servers,
                                                 .folders = recorder->debug_folders});
        collector_trace(recorder->collector, recorder->planner, options->min_time_ns);
    }
    uint64_t start_ns = clock_now_ns();
    results_open(recorder, !has_snapshots, start_ns);
    if (recorder->launched) {
        struct launch launch = setup->launch;
        setup->launch.pid = 0;
        TRY(as_launch_failure(setup, launch_release(&launch, recorder->options->program)));
    }
    recorder->launched_ns = clock_now_ns();
    schedule_start(recorder, start_ns);
    if (!recorder->launched && recorder->targets.scope == SCOPE_FAMILY)
        attach_flags_set(&recorder->tasks);
    return has_snapshots ? NULL : output_commit(&recorder->output);
}

static struct error *set_up(struct setup *setup)
{
    inheritance_save(&setup->inheritance);
    rlim_t most_descriptors = setup->inheritance.descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most_descriptors, most_descriptors});
    struct recorder *recorder = setup->recorder;
    const struct options *options = recorder->options;
    TRY(access_check_self());
    TRY(debug_folders_create(options->debug_path, &recorder->debug_folders));
    if (options->counter)
        TRY(counter_init(&recorder->counter, options->counter, options->counter_period));
    if (!recorder->launched || options->all)
        TRY(targets_find(&recorder->targets, options, &recorder->caveats));
    recorder->servers = debuginfod_create();
    TRY(signals_open(&recorder->signal_fd));
    TRY(recorder->launched ? prepare_launch(setup) : prepare_attach(setup));
    TRY(prepare_sampling(setup));
    return begin(setup);
}

struct error *recorder_start(const struct options *options, const struct record_observer *observer,
                             const struct record_receiver *receiver, struct recorder **created,
                             int *exit_status)
{
    struct recorder *recorder = *created = ecalloc(1, sizeof *recorder);
    *recorder = (struct recorder){.options = options,
                                  .observer = *observer,
                                  .receiver = *receiver,
                                  .series = NO_OUTPUT,
                                  .file_number = 1,
                                  .preload.folder_fd = -1,
                                  .launched = !options_attach(options),
                                  .output = NO_OUTPUT,
                                  .signal_fd = -1};
    control_init(&recorder->control);
    struct setup setup = {.recorder = recorder, .exit_status = EXIT_OWN_FAILURE};
    struct error *error = set_up(&setup);
    if (error && setup.launch.pid > 0)
        launch_cancel(&setup.launch);
    free(setup.path);
    *exit_status = setup.exit_status;
    return error;
}

const char *recorder_refusal(const struct recorder *recorder)
{
    return recorder->preload.refusal;
}

void recorder_destroy(struct recorder *recorder)
{
    debuginfod_skip_from(recorder->servers, 0);
    if (recorder->symbolizer)
        symbolizer_destroy(recorder->symbolizer);
    collector_destroy(recorder->collector);
    planner_destroy(recorder->planner);
    debuginfod_destroy(recorder->servers);
    debug_folders_destroy(recorder->debug_folders);
    if (recorder->writer) {
        journal_finish(&recorder->journal);
        spr_writer_finish(recorder->writer);
    }
    if (!recorder->launched)
        program_affinity_restore(&recorder->affinity, &recorder->tasks);
    program_affinity_deinit(&recorder->affinity);
    sampling_close(recorder);
    control_deinit(&recorder->control);
    output_deinit(&recorder->output);
    output_deinit(&recorder->series);
    preload_deinit(&recorder->preload);
    targets_deinit(&recorder->targets);
    counter_deinit(&recorder->counter);
    free(recorder->command);
    fd_close(&recorder->signal_fd);
    vec_deinit(&recorder->pauses);
    vec_deinit(&recorder->save_replies);
    free(recorder);
}
