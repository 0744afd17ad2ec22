/* Puts the samplers, the engine and the unwinder together, and leads what they give to the journal.
 */
#include "record/state.h"

/* A thread that stops late can still give one after the last file has ended. */
static void add_note(void *context, const char *text)
{
    struct recorder *recorder = context;
    if (recorder->writer)
        spr_write_note(recorder->writer, 0, "%s", text);
}

static struct unwound unwind_sample(void *context, const struct raw_sample *sample)
{
    struct recorder *recorder = context;
    recorder->stacks.uses_ptrace_alone = !engine_has_timer(recorder->engine);
    return stacks_unwind(&recorder->stacks, sample);
}

static uint32_t keep_stack(void *context, struct thread *thread)
{
    return stacks_keep(&((struct recorder *)context)->stacks, thread);
}

static uint32_t carry_stack_over(void *context, struct thread *thread, uint32_t stack)
{
    return stacks_carry_over(&((struct recorder *)context)->stacks, thread, stack);
}

static uint32_t mark_stack(void *context, enum spr_pseudo_frame marker)
{
    return stacks_add_marker(&((struct recorder *)context)->stacks, marker);
}

static uint32_t identify(void *context, struct thread *thread)
{
    struct recorder *recorder = context;
    preload_check(&recorder->preload, thread->process, &recorder->journal);
    return journal_id_of_thread(&recorder->journal, thread);
}

static void take_sample(void *context, const struct sample *sample)
{
    journal_take_sample(&((struct recorder *)context)->journal, sample);
}

static void see_wait(void *context, const struct sample *wait, const struct blocked_call *call)
{
    locks_see_wait(&((struct recorder *)context)->locks, wait, call);
}

static struct thread_choice chosen_threads(const struct options *options)
{
    if (!options->thread)
        return (struct thread_choice){.mode = (enum thread_mode)options->threads};
    char *end;
    long tid = strtol(options->thread, &end, 10);
    if (*end || tid < 0 || tid > INT32_MAX)
        return (struct thread_choice){THREADS_SINGLE, .name = options->thread};
    return (struct thread_choice){THREADS_SINGLE, .tid = (pid_t)tid};
}

struct error *sampling_open(struct recorder *recorder)
{
    const struct options *options = recorder->options;
    struct tasks *tasks = &recorder->tasks;
    tasks->follow_children = options->children;
    tasks->see_removal = unsampled_see_removal;
    tasks->removal_context = recorder;
    tasks_add_root(tasks, recorder->pid);
    recorder->notes = (struct notes){add_note, recorder};
    recorder->children = (struct children){
        .tasks = tasks, .program = recorder->launched ? recorder->pid : 0, .exit_status = -1};
    proc_host_init(&recorder->host, tasks, &recorder->notes, recorder->launched);
    recorder->host.host.own_cpus = &recorder->placement.allowed;
    if (!recorder->launched)
        discovery_scan(&recorder->host.discovery, tasks);
    struct lineup_request request = {.kind = (enum engine_kind)options->engine,
                                     .rate_hz = (unsigned)options->rate_hz,
                                     .launched = recorder->launched,
                                     .host = &recorder->host,
                                     .children = &recorder->children};
    TRY(lineup_open(&recorder->lineup, &recorder->caveats, &request));
    recorder->symbolizer = symbolizer_create(recorder->servers);
    recorder->stacks = (struct stacks){.tasks = tasks, .symbolizer = recorder->symbolizer};
    recorder->locks = (struct locks){.tasks = tasks,
                                     .host = &recorder->host.host,
                                     .lineup = &recorder->lineup,
                                     .stacks = &recorder->stacks,
                                     .journal = &recorder->journal};
    recorder->engine = engine_create(
        &(struct engine_config){.tasks = tasks,
                                .host = &recorder->host.host,

                                .lineup = recorder->lineup,
                                .output = {.unwind = unwind_sample,
                                           .keep_stack = keep_stack,
                                           .carry_stack_over = carry_stack_over,
                                           .mark_stack = mark_stack,
                                           .identify = identify,
                                           .take_sample = take_sample,
                                           .see_wait = see_wait,
                                           .context = recorder},
                                .choice = chosen_threads(options),
                                .skips_loading = recorder->launched && options->start == START_MAIN,
                                .seed = hash_bytes(&(uint64_t){clock_now_ns()}, sizeof(uint64_t))});
    return NULL;
}

void sampling_start_file(struct recorder *recorder)
{
    vec_each(caveat, &recorder->caveats)
        add_note(recorder, *caveat);
    symbolizer_start_file(recorder->symbolizer, recorder->writer);
    stacks_start_file(&recorder->stacks, recorder->writer);
    engine_start_file(recorder->engine);
}

void sampling_close(struct recorder *recorder)
{
    engine_destroy(recorder->engine);
    lineup_close(&recorder->lineup);
    string_list_deinit(&recorder->caveats);
    locks_deinit(&recorder->locks);
    contention_deinit(&recorder->contention);
    stacks_deinit(&recorder->stacks);
    tasks_deinit(&recorder->tasks);
    proc_host_deinit(&recorder->host);
}
