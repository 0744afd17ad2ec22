/* Keeps a program's raw samples, and times their way from there into a results file.
 * Usage: replay ROUNDS PROGRAM [ARGUMENT...]. It prints lines of a name and a number. */
#include <fcntl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "record/affinity.h"
#include "record/journal.h"
#include "samplers/perf.h"
#include "stacks/stacks.h"
#include "target/launch.h"

#define PERIOD_NS MILLISECOND
#define TIMING_NS (30 * MILLISECOND)

enum {
    MOST_SAMPLES = 8192,
    RUN_LENGTH = 1024,
};

/* What a raw sample borrows. */
struct sample_copy {
    struct regs regs;
    struct stack_copy stack;
    uint64_t generation; /* of the address space */
};

struct replay {
    struct tasks tasks;
    struct raw_sample samples[MOST_SAMPLES];
    struct sample_copy copies[MOST_SAMPLES];
    size_t count;
    uint32_t stack_ids[MOST_SAMPLES]; /* from the latest pass */
    uint64_t ahead_ns;                /* spent in stacks_unwind_ahead */
    cpu_set_t one_cpu, all_cpus;
    struct placement placement;
    struct stacks stacks;
    struct journal journal;
};

static const struct mode {
    const char *name;
    bool reuses, has_workers;
} modes[] = {
    {"one_core_afresh"},
    {"one_core", .reuses = true},
    {"workers_afresh", .has_workers = true},
    {"workers", .reuses = true, .has_workers = true},
};

static void fail(const char *message)
{
    fprintf(stderr, "replay: %s\n", message);
    exit(1);
}

static void require(struct error *error)
{
    if (error)
        fail(error->message);
}

static void keep_sample(void *context, const struct sampler *from, const struct raw_sample *sample)
{
    (void)from;
    struct replay *replay = context;
    if (replay->count == MOST_SAMPLES || sample->contents != RAW_USER_STACK)
        return;
    struct stack_window window = sample->stack->first;
    window.bytes = memcpy(ecalloc(window.size + 1, 1), window.bytes, window.size);
    struct sample_copy *copy = &replay->copies[replay->count];
    *copy =
        (struct sample_copy){*sample->regs, {window}, sample->thread->process->space.generation};
    replay->samples[replay->count++] = (struct raw_sample){.thread = sample->thread,
                                                           .time_ns = sample->time_ns,
                                                           .state = sample->state,
                                                           .regs = &copy->regs,
                                                           .stack = &copy->stack,
                                                           .cpu = sample->cpu,
                                                           .may_be_in_exec = sample->may_be_in_exec,
                                                           .syscall = sample->syscall,
                                                           .mode = sample->mode};
}

static void ignore_event(void *context, const struct sampler_event *event)
{
    (void)context;
    (void)event;
}

static void print_note(void *context, const char *text)
{
    (void)context;
    fprintf(stderr, "replay: %s\n", text);
}

/* Only the mappings that each process ended with are left to unwind by. */
static void drop_outdated_samples(struct replay *replay)
{
    size_t kept = 0;
    for (size_t i = 0; i < replay->count; i++)
        if (replay->copies[i].generation == replay->samples[i].thread->process->space.generation)
            replay->samples[kept++] = replay->samples[i];
    replay->count = kept;
}

static void capture(struct replay *replay, char **words)
{
    static const struct notes notes = {print_note};
    static struct proc_host host;
    struct inheritance inheritance;
    inheritance_save(&inheritance);
    AUTO_FREE char *path = NULL;
    require(program_find(words[0], &path));
    struct launch launch;
    require(launch_prepare(&launch, &(struct launch_request){.path = path,
                                                             .arguments = words,
                                                             .environment = (char *[]){NULL},
                                                             .inheritance = &inheritance}));
    pid_t pid = launch.pid;
    replay->tasks.follow_children = true;
    tasks_add_root(&replay->tasks, pid);
    proc_host_init(&host, &replay->tasks, &notes, false);
    struct perf_config config = {.period_ns = PERIOD_NS,
                                 .stack_bytes = PERF_STACK_BYTES,
                                 .count_kernel = true,
                                 .follow_children = true,
                                 .start_at_exec = true};
    struct sampler *sampler;
    if (perf_sampler_create(&host, &config, &sampler) != 0) {
        launch_cancel(&launch);
        fail("cannot use perf events; run it as root");
    }
    sampler->sink = (struct sampler_sink){
        .take_sample = keep_sample, .take_event = ignore_event, .context = replay};
    sampler->ops->set_active(sampler, true, clock_now_ns());
    require(launch_release(&launch, path));
    int status = 0;
    while (waitpid(pid, &status, WNOHANG) == 0) {
        usleep(2000);
        sampler->ops->collect(sampler, clock_now_ns());
    }
    sampler->ops->destroy(sampler);
    drop_outdated_samples(replay);
    if (status || replay->count < RUN_LENGTH)
        fail("the program failed, or gave too few samples");
}

static void play_sample(struct replay *replay, size_t index)
{
    const struct raw_sample *raw = &replay->samples[index];
    struct unwound unwound = stacks_unwind(&replay->stacks, raw);
    struct sample sample = {.thread = raw->thread,
                            .time_ns = raw->time_ns,
                            .weight_ns = PERIOD_NS,
                            .thread_id = journal_id_of_thread(&replay->journal, raw->thread),
                            .stack = stacks_keep(&replay->stacks, raw->thread),
                            .state = SPR_RUNNING,
                            .mode = unwound.mode,
                            .syscall = unwound.mode == IN_CALL ? unwound.syscall : -1};
    journal_take_sample(&replay->journal, &sample);
    replay->stack_ids[index] = sample.stack;
}

static void play(struct replay *replay, const struct mode *mode)
{
    replay->stacks.reuses_nothing = !mode->reuses;
    for (size_t start = 0; start < replay->count; start += RUN_LENGTH) {
        size_t length = min_u64(RUN_LENGTH, replay->count - start);
        uint64_t start_ns = clock_now_ns();
        stacks_unwind_ahead(&replay->stacks, replay->samples + start, length);
        replay->ahead_ns += clock_now_ns() - start_ns;
        for (size_t i = start; i < start + length; i++)
            play_sample(replay, i);
    }
}

/* The writer's thread moves too, so on one CPU its packing is part of the time. */
static void place(struct replay *replay, const struct mode *mode)
{
    require(placement_allow(&replay->placement,
                            mode->has_workers ? &replay->all_cpus : &replay->one_cpu));
}

/* Two stacks of a file have the same id only if they have the same frames. */
static void compare_modes(struct replay *replay)
{
    static uint32_t expected[MOST_SAMPLES];
    play(replay, &modes[0]);
    memcpy(expected, replay->stack_ids, sizeof expected);
    size_t differing = 0;
    for (const struct mode *mode = modes; mode < modes + COUNT_OF(modes); mode++) {
        place(replay, mode);
        play(replay, mode);
        for (size_t i = 0; i < replay->count; i++)
            differing += replay->stack_ids[i] != expected[i];
    }
    printf("differing %zu\n", differing);
}

static void describe(struct replay *replay)
{
    size_t frames = 0, whole = 0, bytes = 0;
    for (size_t i = 0; i < replay->count; i++) {
        stacks_unwind(&replay->stacks, &replay->samples[i]);
        frames += replay->stacks.walk.addresses.count;
        whole += replay->stacks.walk.end == WALK_ROOT;
        bytes += replay->samples[i].stack->first.size;
    }
    printf("samples %zu\nframes %zu\nwhole %zu\nbytes %zu\n", replay->count, frames, whole, bytes);
}

static void print_rate(const char *name, size_t samples, uint64_t ns)
{
    printf("%s %.0f\n", name, (double)samples * SECOND / (double)ns);
}

/* Each pass forgets the stacks, so that as many are new and written as were in the recording. */
static void time_mode(struct replay *replay, const struct mode *mode)
{
    place(replay, mode);
    replay->ahead_ns = 0;
    size_t samples = 0;
    uint64_t start_ns = clock_now_ns();
    while (clock_now_ns() - start_ns < TIMING_NS) {
        spr_builder_forget_stacks(&replay->stacks.builder);
        play(replay, mode);
        samples += replay->count;
    }
    spr_writer_flush(replay->journal.writer);
    uint64_t elapsed_ns = clock_now_ns() - start_ns;
    print_rate(mode->name, samples, elapsed_ns);
    if (mode->has_workers && mode->reuses)
        print_rate("serial_part", samples, elapsed_ns - replay->ahead_ns);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        fail("usage: replay ROUNDS PROGRAM [ARGUMENT...]");
    static struct replay replay;
    capture(&replay, argv + 2);
    sched_getaffinity(0, sizeof replay.all_cpus, &replay.all_cpus);
    CPU_SET((size_t)sched_getcpu(), &replay.one_cpu);
    printf("cpus %d\n", CPU_COUNT(&replay.all_cpus));

    AUTO_CLOSE int fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    struct spr_writer *writer = spr_writer_create(fd, SPR_VERSION_OF_TIME);
    struct symbolizer *symbolizer = symbolizer_create((struct debug_search){0});
    symbolizer_start_file(symbolizer, writer);
    replay.stacks = (struct stacks){
        .tasks = &replay.tasks, .symbolizer = symbolizer, .cpus = &replay.placement.current};
    stacks_start_file(&replay.stacks, writer);
    replay.journal = (struct journal){.writer = writer, .serial = 1, .period_ns = PERIOD_NS};

    const struct mode first = {"first_pass", .reuses = true};
    uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    play(&replay, &first);
    print_rate(first.name, replay.count, clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
    symbolizer_await(symbolizer, symbolizer_end_file(symbolizer));
    describe(&replay);
    compare_modes(&replay);
    for (unsigned long rounds = strtoul(argv[1], NULL, 10); rounds > 0; rounds--)
        for (size_t i = 0; i < COUNT_OF(modes); i++)
            time_mode(&replay, &modes[i]);

    stacks_deinit(&replay.stacks);
    symbolizer_destroy(symbolizer);
    journal_finish(&replay.journal);
    return spr_writer_finish(writer) != 0;
}
