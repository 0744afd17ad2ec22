/* Puts the samplers, the engine and the unwinder together, and leads what they give to the journal.
 */
#include "python/python.h"
#include "record/state.h"
#include "samplers/succession.h"

/* A thread that stops late can still give one after the last file has ended. */
static void add_note(void *context, const char *text)
{
    struct recorder *recorder = context;
    if (recorder->writer)
        spr_write_note(recorder->writer, 0, "%s", text);
}

static void unwind_ahead(void *context, const struct raw_sample *samples, size_t count)
{
    stacks_unwind_ahead(&((struct recorder *)context)->stacks, samples, count);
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

static uint32_t keep_kernel_stack(void *context, struct thread *thread,
                                  const struct kernel_trace *trace)
{
    return kernel_stacks_keep(&((struct recorder *)context)->kernel_stacks, thread, trace);
}

static uint32_t carry_kernel_stack_over(void *context, struct thread *thread)
{
    return kernel_stacks_carry_over(&((struct recorder *)context)->kernel_stacks, thread);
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

static void take_idle_tick(void *context, int cpu, const struct sample *sample)
{
    idle_log_take_tick(&((struct recorder *)context)->idle_log, cpu, sample);
}

static void take_wake(void *context, const struct woken_wait *wake)
{
    journal_take_wake(&((struct recorder *)context)->journal, wake);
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

static void find_tasks(struct recorder *recorder)
{
    struct tasks *tasks = &recorder->tasks;
    tasks->scope = recorder->targets.scope;
    tasks->follow_children = recorder->options->children;
    tasks->see_removal = unsampled_see_removal;
    tasks->removal_context = recorder;
    if (recorder->launched)
        tasks_add_root(tasks, recorder->pid);
    vec_each(pid, &recorder->targets.roots)
        tasks_add_root(tasks, *pid);
    recorder->notes = (struct notes){add_note, recorder};
    recorder->children = (struct children){
        .tasks = tasks, .program = recorder->launched ? recorder->pid : 0, .exit_status = -1};
    proc_host_init(&recorder->host, tasks, &recorder->notes, recorder->launched);
    static const struct language *const languages[] = {&python_language, NULL};
    recorder->interpreters.languages = languages;
    recorder->host.interpreters = &recorder->interpreters;
    recorder->host.host.own_cpus = &recorder->placement.allowed;
    if (!recorder->launched)
        discovery_scan(&recorder->host.discovery, tasks);
}

static struct engine_output output_of(struct recorder *recorder)
{
    return (struct engine_output){.unwind_ahead = unwind_ahead,
                                  .unwind = unwind_sample,
                                  .keep_stack = keep_stack,
                                  .carry_stack_over = carry_stack_over,
                                  .mark_stack = mark_stack,
                                  .keep_kernel_stack = keep_kernel_stack,
                                  .carry_kernel_stack_over = carry_kernel_stack_over,
                                  .identify = identify,
                                  .take_sample = take_sample,
                                  .take_idle_tick = take_idle_tick,
                                  .take_wake = take_wake,
                                  .see_wait = see_wait,
                                  .context = recorder};
}

struct error *sampling_open(struct recorder *recorder)
{
    const struct options *options = recorder->options;
    struct tasks *tasks = &recorder->tasks;
    find_tasks(recorder);
    bool starts_with_program = recorder->launched && tasks->scope == SCOPE_FAMILY;
    struct lineup_request request = {.kind = (enum engine_kind)options->engine,
                                     .rate_hz = (unsigned)options->rate_hz,
                                     .counter = options->counter ? &recorder->counter : NULL,
                                     .launched = starts_with_program,
                                     .may_start_tasks = recorder->may_start_tasks,
                                     .host = &recorder->host,
                                     .children = &recorder->children};
    TRY(lineup_open(&recorder->lineup, &recorder->caveats, &request));
    recorder->symbolizer = symbolizer_create(
        (struct debug_search){.servers = recorder->servers, .folders = recorder->debug_folders});
    recorder->stacks = (struct stacks){.tasks = tasks,
                                       .interpreters = &recorder->interpreters,
                                       .symbolizer = recorder->symbolizer,
                                       .cpus = &recorder->placement.current};
    recorder->kernel_stacks = (struct kernel_stacks){.stacks = &recorder->stacks};
    recorder->idle_log =
        (struct idle_log){.journal = &recorder->journal, .stacks = &recorder->stacks};
    recorder->locks = (struct locks){.tasks = tasks,
                                     .host = &recorder->host.host,
                                     .lineup = &recorder->lineup,
                                     .stacks = &recorder->stacks,
                                     .journal = &recorder->journal};
    recorder->engine = engine_create(&(struct engine_config){
        .tasks = tasks,
        .host = &recorder->host.host,
        .lineup = recorder->lineup,
        .output = output_of(recorder),
        .choice = chosen_threads(options),
        .skips_loading = starts_with_program && options->start == START_MAIN,
        .seed = hash_bytes(&(uint64_t){clock_now_ns()}, sizeof(uint64_t))});
    return NULL;
}

void sampling_tick(struct recorder *recorder, uint64_t now_ns)
{
    struct lineup *lineup = &recorder->lineup;
    struct sampler *successor =
        lineup->succession ? succession_poll(lineup->succession, now_ns - recorder->launched_ns)
                           : NULL;
    if (!successor)
        return;
    engine_replace_timer(recorder->engine, successor);
    lineup->first->ops->destroy(lineup->first);
    lineup->first = successor;
    SPR_WRITE(recorder->writer, SPR_ENGINE, engine,
              .name = spr_write_string(recorder->writer, successor->name));
}

void sampling_start_file(struct recorder *recorder)
{
    vec_each(caveat, &recorder->caveats)
        add_note(recorder, *caveat);
    symbolizer_start_file(recorder->symbolizer, recorder->writer);
    stacks_start_file(&recorder->stacks, recorder->writer);
    if (recorder->tasks.scope == SCOPE_MACHINE && !recorder->lineup.counter)
        idle_log_start_file(&recorder->idle_log);
    engine_start_file(recorder->engine);
}

void sampling_close(struct recorder *recorder)
{
    engine_destroy(recorder->engine);
    lineup_close(&recorder->lineup);
    string_list_deinit(&recorder->caveats);
    locks_deinit(&recorder->locks);
    contention_deinit(&recorder->contention);
    idle_log_deinit(&recorder->idle_log);
    kernel_stacks_deinit(&recorder->kernel_stacks);
    stacks_deinit(&recorder->stacks);
    interpreters_deinit(&recorder->interpreters);
    tasks_deinit(&recorder->tasks);
    proc_host_deinit(&recorder->host);
}
