/* Chooses the engine, starts and ends it, and says what the user should know of it. */
#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>

#include "engine/state.h"
#include "target/access.h"
#include "target/memory_image.h"

enum {
    RESERVED_FDS = 40 /* for sprof's files, sockets and debug information */
};

/* Work that repeats at the asked rate must not always be caught in the same phase, and inherited
 * perf events cannot be retuned. So their period is off by 0.7 to 1.5 %. */
static uint64_t detuned(uint64_t period_ns, uint64_t *random)
{
    uint64_t offset_ns = period_ns * (700 + random_below(random, 800)) / 100000;
    return random_below(random, 2) ? period_ns + offset_ns : period_ns - offset_ns;
}

/* proc(5): these files depend on how the kernel was built, and sandboxes leave them out. */
static bool has_thread_files(void)
{
    char text[256];
    struct sched_times times;
    return procfs_read(text, sizeof text, "self/syscall") &&
           procfs_read(text, sizeof text, "self/schedstat") &&
           procfs_parse_schedstat(text, &times) && times.slices;
}

static struct error *open_forced_perf(struct engine *engine)
{
    int errnum = perf_open(engine, true);
    if (errnum == EACCES || errnum == EPERM)
        errnum = perf_open(engine, false);
    if (!errnum)
        return NULL;
    AUTO_FREE char *cause = access_explain_perf(errnum);
    return error_from_errno(errnum, "cannot use perf events: %s, or use --engine ptrace", cause);
}

static struct error *open_engine(struct engine *engine)
{
    uint64_t asked_ns = SECOND / engine->config.rate_hz;
    engine->period_ns = detuned(asked_ns, &engine->random);
    if (engine->config.kind == ENGINE_PERF)
        return open_forced_perf(engine);
    int errnum = engine->config.kind == ENGINE_AUTO ? perf_open(engine, true) : 0;
    if (engine->has_perf)
        return NULL;
    engine->period_ns = asked_ns;
    /* For an ordinary user ptrace is the usual engine, and no news. */
    if (errnum && (errnum != EACCES || geteuid() == 0))
        engine->fallback_reason = access_explain_perf(errnum);
    TRY(access_check_ptrace(engine->tasks->root_pid));
    if (!has_thread_files())
        return error_create(
            "cannot use ptrace: this kernel has no /proc/PID/schedstat or /proc/PID/syscall; use "
            "--engine perf, or a kernel with CONFIG_SCHED_INFO");
    return NULL;
}

struct error *engine_create(const struct engine_config *config, struct tasks *tasks,
                            struct engine **created)
{
    struct engine *engine = ecalloc(1, sizeof *engine);
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    engine->config = *config;
    engine->tasks = tasks;
    engine->exit_status = -1;
    engine->random = hash_bytes(&(uint64_t){clock_now_ns()}, sizeof(uint64_t));
    engine->loading = config->skip_loading;
    engine->spare_fds = excess(descriptors.rlim_cur, RESERVED_FDS);
    stopper_init(&engine->stopper);
    discovery_init(&engine->discovery, config->launched);
    if (!config->launched)
        discovery_scan(&engine->discovery, tasks);
    struct error *error = open_engine(engine);
    if (error)
        engine_destroy(engine);
    *created = error ? NULL : engine;
    return error;
}

void engine_destroy(struct engine *engine)
{
    if (!engine)
        return;
    vec_each(thread, &engine->tasks->threads)
        watch_destroy(engine, *thread);
    vec_each(capture, &engine->captures)
        stack_buffer_deinit(&capture->stack);
    vec_deinit(&engine->captures);
    vec_deinit(&engine->enlisted);
    stack_buffer_deinit(&engine->wait_stack);
    perf_events_deinit(&engine->perf);
    stopper_deinit(&engine->stopper);
    discovery_deinit(&engine->discovery);
    stacks_deinit(&engine->stacks);
    free(engine->fallback_reason);
    free(engine);
}

const char *engine_name(const struct engine *engine)
{
    return engine->has_perf ? "perf" : "ptrace";
}

uint64_t engine_period_ns(const struct engine *engine)
{
    return engine->period_ns;
}

static void note_barriers(const struct engine *engine)
{
    struct spr_writer *writer = engine->output.writer;
    if (!has_thread_files())
        spr_write_note(
            writer, 0,
            "waits were not recorded: this kernel has no /proc/PID/schedstat or /proc/PID/syscall");
    AUTO_CLOSE int children = procfs_open("thread-self/children");
    if (children < 0 && !engine->config.launched && engine->tasks->follow_children)
        spr_write_note(writer, 0,
                       "children from before the attach were not found: this kernel has no "
                       "CONFIG_PROC_CHILDREN");
    if (memory_call_is_denied())
        spr_write_note(
            writer, 0,
            "process_vm_readv is denied here, so stacks were read through /proc, which is slower");
    if (engine->fallback_reason)
        spr_write_note(writer, 0, "ptrace was used instead of perf events: %s",
                       engine->fallback_reason);
    if (engine->has_perf && engine->perf.rings_shrunk)
        spr_write_note(writer, 0,
                       "the sample buffers are small for want of locked memory; if "
                       "samples are lost, raise ulimit -l");
    if (engine->has_perf && engine->perf.attributes.exclude_kernel)
        spr_write_note(writer, 0,
                       "time in the kernel was not sampled, as kernel.perf_event_paranoid "
                       "forbids it; --engine ptrace sees it");
}

void engine_start(struct engine *engine)
{
    uint64_t now_ns = clock_now_ns();
    engine->paused_ns = engine->last_round_ns = now_ns;
    engine->look_due_ns = now_ns + random_below(&engine->random, engine->period_ns);
    engine->lively_until_ns = now_ns + START_UP_NS;
}

void engine_set_output(struct engine *engine, const struct engine_output *output)
{
    engine->output = *output;
    stacks_deinit(&engine->stacks);
    stacks_init(&engine->stacks, output->writer, output->symbolizer);
    engine->stacks.stops_threads = !engine->has_perf;
    tasks_forget_ids(engine->tasks);
    vec_each(thread, &engine->tasks->threads) {
        struct watch *watch = (*thread)->watch;
        if (!watch)
            continue;
        watch->caution.blocked_write = 0;
        waits_carry_over(engine, *thread);
    }
    engine->counts = (struct engine_counts){0};
    engine->active_ns = engine->thinned_samples = engine->shortened_calls = 0;
    note_barriers(engine);
}

struct stacks *engine_stacks(struct engine *engine)
{
    return &engine->stacks;
}

static void note_unmatched_choice(struct engine *engine)
{
    const struct thread_choice *choice = &engine->config.choice;
    if (choice->mode != THREADS_SINGLE || engine->choice_matched || !engine->epoch ||
        (!choice->name && !choice->tid))
        return;
    AUTO_FREE char *which =
        choice->name ? easprintf("named %s", choice->name) : easprintf("%d", choice->tid);
    spr_write_note(
        engine->output.writer, 0,
        "the program had no thread %s, so nothing was sampled for it; record with --threads "
        "all and see `sprof report --by thread`",
        which);
}

void engine_finish(struct engine *engine)
{
    engine_release_threads(engine);
    if (engine->has_perf)
        perf_events_deinit(&engine->perf);
    engine->perf_enabled = false;
}

void engine_write_notes(struct engine *engine)
{
    note_unmatched_choice(engine);
    if (engine->shortened_calls)
        spr_write_note(engine->output.writer, 0,
                       "%" PRIu64
                       " large reads or writes returned fewer bytes than asked during a sample, as "
                       "they may on any signal; --engine perf never causes that",
                       engine->shortened_calls);
}
