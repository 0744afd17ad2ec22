#include "machine.h"

#include "base/clock.h"
#include "base/numbers.h"

#define PERIOD_NS MILLISECOND
#define STEP_NS (20 * MICROSECOND)
#define SLICE_NS (3 * MILLISECOND)
#define KERNEL_TICK_NS (4 * MILLISECOND)
#define CALL_NS (700 * MICROSECOND)
#define WINDOW_NS (250 * MILLISECOND)
#define LOSS_NS (20 * MILLISECOND)

struct actor {
    struct thread *thread;
    enum {
        QUEUED,
        ON_CPU,
        ASLEEP
    } state;
    enum function function;
    struct sched_times times, shown; /* /proc is behind while it is on a CPU, or queued */
    struct switch_counts switches;
    uint64_t left_ns, call_left_ns, slice_left_ns, timer_ns;
    uint64_t asked_ns; /* for a stop that has yet to come; or 0 */
    uint64_t last_wait_ns;
};

struct tick {
    struct actor *actor;
    uint64_t time_ns;
    enum function function;
    bool is_cut;
};

struct machine {
    struct host host;
    const struct schedule *schedule;
    uint64_t random, now_ns;
    struct tasks tasks;
    struct actor actors[MOST_THREADS];
    size_t next_actor;
    struct sampler timer, stopper, poller;
    VEC(struct tick) ticks;
    uint64_t unreported_losses;
    struct engine *engine;
    bool is_paused, is_deep;
    uint64_t paused_ns, switch_ns, exec_ns, loss_ns, deep_ns, file_ns;
    uint32_t file_number, unwound;
    struct outcome outcome;
};

#define MACHINE_OF(pointer, member)                                                                \
    ((struct machine *)((char *)(pointer)-offsetof(struct machine, member)))

static uint64_t draw_ns(struct machine *machine, uint64_t mean_ns)
{
    return mean_ns ? STEP_NS + random_below(&machine->random, 2 * mean_ns) : NEVER / 2;
}

static struct actor *actor_of(struct machine *machine, const struct thread *thread)
{
    return &machine->actors[thread->tid - FIRST_TID];
}

/* The host ---------------------------------------------------------------------------------- */

static uint64_t now_ns(struct host *host)
{
    return MACHINE_OF(host, host)->now_ns;
}

static bool read_times(struct host *host, struct thread *thread, struct sched_times *times)
{
    *times = actor_of(MACHINE_OF(host, host), thread)->shown;
    return true;
}

static enum thread_state read_state(struct host *host, struct thread *thread,
                                    struct blocked_call *call)
{
    *call = (struct blocked_call){.pc = SLEEP};
    return actor_of(MACHINE_OF(host, host), thread)->state == ASLEEP ? THREAD_BLOCKED
                                                                     : THREAD_RUNNING;
}

static bool read_switches(struct host *host, struct thread *thread, struct switch_counts *counts)
{
    *counts = actor_of(MACHINE_OF(host, host), thread)->switches;
    return true;
}

static void refresh(struct host *host, struct thread *thread, bool with_name, uint64_t most_age_ns)
{
    (void)host, (void)thread, (void)with_name, (void)most_age_ns;
}

static uint64_t process_cpu_ns(struct host *host, const struct process *process)
{
    struct machine *machine = MACHINE_OF(host, host);
    uint64_t sum_ns = 0;
    for (size_t i = 0; i < machine->schedule->threads; i++)
        if (machine->actors[i].thread->process == process)
            sum_ns += machine->actors[i].times.cpu_ns;
    return sum_ns;
}

static void find_tasks(struct host *host)
{
    (void)host;
}

/* The samplers. A sample's pc is its function, and its stack pointer says whether it is cut. --- */

static void deliver(struct sampler *sampler, struct tick tick, uint64_t delay_ns)
{
    struct regs regs = {0};
    regs.value[ARCH_REG_PC] = tick.function;
    regs.value[ARCH_REG_SP] = tick.is_cut;
    sampler_deliver(sampler, &(struct raw_sample){.thread = tick.actor->thread,
                                                  .odds = 1,
                                                  .time_ns = tick.time_ns,
                                                  .state = tick.function == SLEEP ? THREAD_BLOCKED
                                                                                  : THREAD_RUNNING,
                                                  .regs = &regs,
                                                  .cpu = -1,
                                                  .syscall = -1,
                                                  .delay_ns = delay_ns});
}

static void collect_ticks(struct sampler *timer, uint64_t until_ns)
{
    struct machine *machine = MACHINE_OF(timer, timer);
    size_t kept = 0;
    vec_each(tick, &machine->ticks) {
        if (tick->time_ns <= until_ns)
            deliver(timer, *tick, 0);
        else
            machine->ticks.items[kept++] = *tick;
    }
    machine->ticks.count = kept;
    sampler_report(timer,
                   (struct sampler_event){SAMPLES_LOST, .count = machine->unreported_losses});
    machine->unreported_losses = 0;
    timer->reported_until_ns = until_ns;
}

static void stop(struct machine *machine, struct actor *actor)
{
    uint64_t delay_ns = machine->now_ns - actor->asked_ns;
    actor->asked_ns = 0;
    machine->outcome.threads[actor - machine->actors].stops++;
    actor->times.slices++;
    actor->switches.sleeps++;
    actor->shown = actor->times;
    deliver(&machine->stopper, (struct tick){actor, machine->now_ns, actor->function}, delay_ns);
}

/* A thread that is queued stops only once it gets a CPU. */
static enum request_outcome request_stop(struct sampler *stopper,
                                         const struct sample_request *request)
{
    struct machine *machine = MACHINE_OF(stopper, stopper);
    struct actor *actor = actor_of(machine, request->thread);
    actor->asked_ns = machine->now_ns;
    if (actor->state == ON_CPU)
        stop(machine, actor);
    return SAMPLE_COMES;
}

static bool holds(struct sampler *stopper, struct thread *thread, uint64_t time_ns)
{
    (void)time_ns;
    return actor_of(MACHINE_OF(stopper, stopper), thread)->asked_ns;
}

static enum request_outcome request_wait(struct sampler *poller,
                                         const struct sample_request *request)
{
    struct machine *machine = MACHINE_OF(poller, poller);
    deliver(poller, (struct tick){actor_of(machine, request->thread), request->time_ns, SLEEP}, 0);
    return SAMPLE_COMES;
}

/* The output. A stack's id is its function, above the number of its file. ------------------- */

static struct unwound unwind_sample(void *context, const struct raw_sample *sample)
{
    struct machine *machine = context;
    machine->unwound = (uint32_t)sample->regs->value[ARCH_REG_PC];
    return (struct unwound){.verdict =
                                sample->regs->value[ARCH_REG_SP] ? STACK_IS_CUT : STACK_IS_USABLE,
                            .is_past_loader = machine->unwound != LOADER,
                            .depth_bytes = machine->is_deep ? COPY_MAX_BYTES : 0};
}

static uint32_t keep_stack(void *context, struct thread *thread)
{
    (void)thread;
    struct machine *machine = context;
    return machine->file_number * FUNCTION_COUNT + machine->unwound;
}

static uint32_t carry_stack_over(void *context, struct thread *thread, uint32_t stack)
{
    (void)context, (void)thread;
    return stack + FUNCTION_COUNT;
}

static uint32_t mark_stack(void *context, enum spr_pseudo_frame marker)
{
    (void)marker;
    return ((struct machine *)context)->file_number * FUNCTION_COUNT + NOT_SAMPLED;
}

static uint32_t identify(void *context, struct thread *thread)
{
    (void)context;
    return (uint32_t)thread->tid;
}

static void take_sample(void *context, const struct sample *sample)
{
    struct machine *machine = context;
    struct outcome *outcome = &machine->outcome;
    struct actor *actor = actor_of(machine, sample->thread);
    struct account *account = &outcome->threads[actor - machine->actors];
    account->shown_ns[sample->state] += sample->weight_ns;
    if (sample->state != SPR_RUNNABLE)
        account->claimed_ns[sample->stack % FUNCTION_COUNT] += sample->weight_ns;
    outcome->stale_stacks += sample->stack / FUNCTION_COUNT != machine->file_number;
    if (machine->is_paused && sample->time_ns > machine->paused_ns)
        outcome->paused_weight_ns += sample->weight_ns;
    if (sample->state != SPR_WAITING)
        return;
    outcome->overlap_ns += saturating_sub(actor->last_wait_ns + sample->weight_ns, sample->time_ns);
    actor->last_wait_ns = sample->time_ns;
}

/* The scheduler ----------------------------------------------------------------------------- */

static void tick_timer(struct machine *machine, struct actor *actor)
{
    actor->timer_ns += STEP_NS;
    if (!machine->schedule->has_timer || actor->timer_ns < PERIOD_NS)
        return;
    actor->timer_ns = 0;
    bool is_lost = machine->now_ns >= machine->loss_ns;
    if (!is_lost)
        vec_push(&machine->ticks,
                 (struct tick){actor, machine->now_ns, actor->function, machine->is_deep});
    machine->unreported_losses += is_lost;
    machine->outcome.truly_lost += is_lost && !machine->is_paused;
}

static void work(struct machine *machine, struct actor *actor)
{
    actor->times.cpu_ns += STEP_NS;
    tick_timer(machine, actor);
    actor->left_ns = saturating_sub(actor->left_ns, STEP_NS);
    actor->call_left_ns = saturating_sub(actor->call_left_ns, STEP_NS);
    actor->slice_left_ns = saturating_sub(actor->slice_left_ns, STEP_NS);
    if (!actor->call_left_ns) {
        actor->function = random_below(&machine->random, 10) < 7 ? MAJOR : MINOR;
        actor->call_left_ns = draw_ns(machine, CALL_NS);
    }
    if (!actor->left_ns && actor->function != LOADER) {
        actor->state = ASLEEP;
        actor->switches.sleeps++;
        actor->left_ns = draw_ns(machine, machine->schedule->sleep_ns);
    } else if (!actor->slice_left_ns) {
        actor->switches.preemptions++;
        actor->state = QUEUED;
    }
    if (actor->state != ON_CPU || machine->now_ns % KERNEL_TICK_NS == 0)
        actor->shown = actor->times;
}

static void step_actor(struct machine *machine, struct actor *actor)
{
    struct account *account = &machine->outcome.threads[actor - machine->actors];
    if (!machine->is_paused && actor->state != QUEUED)
        account->true_ns[actor->state == ASLEEP ? SLEEP : actor->function] += STEP_NS;
    if (!machine->is_paused && actor->state == QUEUED)
        account->queued_ns += STEP_NS;
    if (actor->state == ON_CPU) {
        work(machine, actor);
    } else if (actor->state == QUEUED) {
        actor->times.queued_ns += STEP_NS;
    } else if (actor->left_ns > STEP_NS) {
        actor->left_ns -= STEP_NS;
    } else {
        actor->state = QUEUED;
        actor->left_ns = draw_ns(machine, machine->schedule->burst_ns);
    }
}

static void give_out_cpus(struct machine *machine)
{
    size_t count = machine->schedule->threads;
    size_t busy = 0;
    for (size_t i = 0; i < count; i++)
        busy += machine->actors[i].state == ON_CPU;
    for (size_t i = 0; i < count && busy < machine->schedule->cpus; i++) {
        struct actor *actor = &machine->actors[machine->next_actor++ % count];
        if (actor->state != QUEUED)
            continue;
        busy++;
        actor->state = ON_CPU;
        actor->slice_left_ns = SLICE_NS;
        actor->times.slices++;
        actor->shown = actor->times;
        if (actor->asked_ns)
            stop(machine, actor);
    }
}

/* What happens to the recording ------------------------------------------------------------- */

static void add_counts(struct machine *machine)
{
    struct engine_counts counts = engine_counts(machine->engine);
    machine->outcome.counts.discarded += counts.discarded;
    machine->outcome.counts.lost += counts.lost;
    machine->outcome.counts.loading_cpu_ns += counts.loading_cpu_ns;
}

static void switch_sampling(struct machine *machine)
{
    if (machine->is_paused)
        engine_resume(machine->engine, machine->now_ns);
    else
        engine_pause(machine->engine, machine->now_ns);
    machine->outcome.resumes += machine->is_paused;
    machine->is_paused = !machine->is_paused;
    machine->paused_ns = machine->now_ns;
    machine->switch_ns = machine->now_ns + draw_ns(machine, machine->schedule->pause_ns);
}

/* A young thread runs exec, and so takes over the main thread's id with counts of its own. */
static void replace_main_thread(struct machine *machine)
{
    struct actor *actor = &machine->actors[0];
    if (machine->schedule->has_timer) {
        collect_ticks(&machine->timer, machine->now_ns);
        sampler_report(&machine->timer, (struct sampler_event){THREAD_IS_REPLACED, actor->thread});
    }
    tasks_exec(&machine->tasks, actor->thread->process, "next", machine->now_ns);
    actor->times = (struct sched_times){.cpu_ns = STEP_NS, .slices = 1};
    actor->shown = actor->times;
    machine->outcome.execs++;
    machine->exec_ns = machine->now_ns + draw_ns(machine, machine->schedule->exec_ns);
}

static void start_next_file(struct machine *machine)
{
    engine_cut(machine->engine, machine->now_ns);
    add_counts(machine);
    machine->file_number++;
    engine_start_file(machine->engine);
    machine->file_ns = machine->now_ns + draw_ns(machine, machine->schedule->file_ns);
}

/* True if the engine has been told something, after which the recorder would call it. */
static bool follow_schedule(struct machine *machine)
{
    const struct schedule *schedule = machine->schedule;
    if (machine->now_ns >= machine->loss_ns + LOSS_NS)
        machine->loss_ns = machine->now_ns + draw_ns(machine, schedule->loss_ns);
    if (machine->now_ns >= machine->deep_ns) {
        machine->is_deep = !machine->is_deep;
        machine->deep_ns = machine->now_ns + draw_ns(machine, schedule->deep_ns);
    }
    if (machine->now_ns >= machine->exec_ns && machine->actors[0].state == ON_CPU)
        replace_main_thread(machine);
    if (machine->now_ns >= machine->file_ns)
        start_next_file(machine);
    if (machine->now_ns < machine->switch_ns)
        return false;
    switch_sampling(machine);
    return true;
}

static void add_actors(struct machine *machine)
{
    const struct schedule *schedule = machine->schedule;
    for (pid_t tid = FIRST_TID; tid < FIRST_TID + (pid_t)schedule->threads; tid++) {
        struct process *process =
            tasks_add_process(&machine->tasks, schedule->are_roots ? tid : FIRST_TID, 0);
        process->is_root = true;
        machine->actors[tid - FIRST_TID] =
            (struct actor){.thread = tasks_add_thread(&machine->tasks, process, tid, "actor"),
                           .function = schedule->loading_ns ? LOADER : MAJOR,
                           .left_ns = draw_ns(machine, schedule->burst_ns),
                           .call_left_ns = schedule->loading_ns};
    }
}

static void start(struct machine *machine)
{
    static const struct sampler_ops timer_ops = {.collect = collect_ticks};
    static const struct sampler_ops stopper_ops = {.request = request_stop, .holds = holds};
    static const struct sampler_ops poller_ops = {.request = request_wait};
    const struct schedule *schedule = machine->schedule;
    machine->timer = (struct sampler){&timer_ops, .most_stack_bytes = 65536, .reports_tasks = true};
    machine->stopper = (struct sampler){&stopper_ops, .reported_until_ns = NEVER};
    machine->poller = (struct sampler){&poller_ops};
    machine->exec_ns = machine->now_ns + draw_ns(machine, schedule->exec_ns);
    machine->loss_ns = machine->now_ns + draw_ns(machine, schedule->loss_ns);
    machine->deep_ns = machine->now_ns + draw_ns(machine, schedule->deep_ns);
    machine->file_ns = machine->now_ns + draw_ns(machine, schedule->file_ns);
    add_actors(machine);
    machine->engine = engine_create(&(struct engine_config){
        .tasks = &machine->tasks,
        .host = &machine->host,
        .lineup = {.period_ns = PERIOD_NS,
                   .first = schedule->has_timer ? &machine->timer : &machine->stopper,
                   .second = schedule->has_timer ? &machine->stopper : NULL,
                   .waits = &machine->poller},
        .output = {.unwind = unwind_sample,
                   .keep_stack = keep_stack,
                   .carry_stack_over = carry_stack_over,
                   .mark_stack = mark_stack,
                   .identify = identify,
                   .take_sample = take_sample,
                   .context = machine},
        .choice = schedule->choice,
        .skips_loading = schedule->loading_ns,
        .seed = machine->random});
    switch_sampling(machine);
}

struct outcome machine_play(const struct schedule *schedule, uint64_t seed, uint64_t duration_ns)
{
    struct machine machine = {.host = {.now_ns = now_ns,
                                       .read_times = read_times,
                                       .read_state = read_state,
                                       .read_switches = read_switches,
                                       .refresh = refresh,
                                       .process_cpu_ns = process_cpu_ns,
                                       .find_tasks = find_tasks},
                              .schedule = schedule,
                              .random = hash_bytes(&seed, sizeof seed),
                              .now_ns = 1000 * SECOND,
                              .is_paused = true};
    start(&machine);
    uint64_t due_ns = 0;
    for (uint64_t end_ns = machine.now_ns + duration_ns; machine.now_ns < end_ns;) {
        give_out_cpus(&machine);
        if (machine.now_ns % WINDOW_NS == 0)
            engine_flush(machine.engine, false);
        if (follow_schedule(&machine) || machine.now_ns >= due_ns)
            due_ns = engine_tick(machine.engine);
        machine.now_ns += STEP_NS;
        for (size_t i = 0; i < schedule->threads; i++)
            step_actor(&machine, &machine.actors[i]);
    }
    engine_pause(machine.engine, machine.now_ns);
    add_counts(&machine);
    engine_destroy(machine.engine);
    tasks_deinit(&machine.tasks);
    vec_deinit(&machine.ticks);
    return machine.outcome;
}
