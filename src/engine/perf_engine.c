/* Reads the rings in order of time, and turns the kernel's copies of stacks into samples. */
#include "engine/state.h"
#include "unwind/table.h"

enum {
    HEADER_SIZE = sizeof(struct perf_event_header),
    SAMPLE_HEAD_BYTES = 320, /* up to the innermost frames */
    /* Two cut stacks within this many samples hand a thread over to ptrace. */
    CUT_PENALTY = 200,
};

/* In an exec the registers are still the old program's, and its memory is gone. */
static bool is_in_exec(const struct engine *engine, const struct thread *thread,
                       const struct stack_copy *copy)
{
    uint64_t pc = engine->stacks.walk.addresses.items[0];
    const struct mapping *mapping = address_space_find(&thread->process->space, pc);
    if (!mapping || copy->windows[0].size || !mapping->region.table)
        return !mapping;
    pc -= mapping->region.bias;
    struct code code = elf_file_segment(unwind_table_file(mapping->region.table), pc);
    return arch_is_syscall(&code, pc - 2);
}

static void hand_over_to_ptrace(struct engine *engine, struct thread *thread)
{
    struct watch *watch = thread->watch;
    thread->process->deep_threads++;
    watch->by_ptrace = watch->was_on_cpu = true;
    watch->cut_score = watch->small_stacks = 0;
    watch->span_from_ns = watch->switched_ns = engine->look_due_ns = clock_now_ns();
    watch->cpu_budget = (struct time_budget){.counted_ns = watch->times.cpu_ns};
    waits_end(engine, thread, 0);
}

/* Whether the latest walk was cut short by the kernel's copy, and is to be discarded. One such
 * stack is a mishap; if they recur, ptrace takes the thread over. Where it cannot, a truncated
 * stack says more than none. */
static bool is_retaken(struct engine *engine, struct thread *thread)
{
    struct watch *watch = thread->watch;
    if (engine->stacks.walk.end != WALK_COPY_ENDED) {
        watch->cut_score -= watch->cut_score > 0;
        return false;
    }
    if (watch->by_ptrace)
        return true;
    if (engine->config.kind != ENGINE_AUTO || watch->refusals ||
        !watch_read_times(engine, thread, &watch->times))
        return false;
    engine->lively_until_ns = clock_now_ns() + LIVELY_NS;
    watch->cut_score += CUT_PENALTY;
    if (watch->cut_score > CUT_PENALTY || thread->process->deep_threads)
        hand_over_to_ptrace(engine, thread);
    return true;
}

/* 0 if the sample is not to be kept. */
static uint32_t sample_stack(struct engine *engine, struct thread *thread,
                             const struct perf_ring *ring, bool in_kernel)
{
    size_t at = HEADER_SIZE + PERF_IDENTITY_SIZE;
    uint64_t abi = perf_ring_word(ring, at);
    if (abi == PERF_SAMPLE_REGS_ABI_32)
        note_foreign(engine, thread);
    if (abi != PERF_SAMPLE_REGS_ABI_64)
        return abi ? 0 : stacks_intern_pseudo(&engine->stacks, SPR_FRAME_KERNEL);
    uint64_t values[ARCH_REG_COUNT];
    for (size_t i = 0; i < ARCH_REG_COUNT; i++)
        values[i] = perf_ring_word(ring, at += 8);
    struct regs regs;
    arch_regs_from_perf(&regs, values);
    if (!regs.value[ARCH_REG_PC])
        return stacks_intern_pseudo(&engine->stacks, SPR_FRAME_KERNEL);
    size_t room = perf_ring_word(ring, at += 8);
    size_t size = room ? min_u64(perf_ring_word(ring, at + 8 + room), room) : 0;
    struct stack_copy copy = {{{regs.value[ARCH_REG_SP], size,
                                perf_ring_bytes(ring, at + 8, size, engine->spare_record)}}};
    stacks_walk(&engine->stacks, thread->process, &regs, &copy);
    bool in_exec = in_kernel && is_in_exec(engine, thread, &copy);
    if (in_exec ? engine->loading && thread->process->is_root : walk_is_loading(engine, thread)) {
        engine->counts.loading_cpu_ns += engine->period_ns;
        return 0;
    }
    if (in_exec)
        return stacks_intern_pseudo(&engine->stacks, SPR_FRAME_EXEC);
    if (is_retaken(engine, thread)) {
        engine->counts.discarded++;
        return 0;
    }
    return stacks_intern(&engine->stacks, thread->process, &thread->watch->trail);
}

static void take_sample(struct engine *engine, const struct perf_ring *ring, bool in_kernel,
                        uint64_t time_ns)
{
    struct thread *thread =
        tasks_thread(engine->tasks, (pid_t)(perf_ring_word(ring, HEADER_SIZE) >> 32));
    CPU_SET((size_t)ring->cpu, &engine->busy_cpus);
    if (!thread || !engine->active || time_ns < engine->resumed_ns ||
        !thread_is_chosen(engine, thread))
        return;
    struct watch *watch = watch_of(engine, thread);
    size_t ring_index = (size_t)(ring - engine->perf.rings.items);
    uint64_t event_id = perf_ring_word(ring, HEADER_SIZE + 16);
    vec_extend(&watch->event_ids, ring_index + 1);
    if (!watch->event_ids.items[ring_index])
        watch->event_ids.items[ring_index] = event_id;
    bool was_by_ptrace = watch->by_ptrace == (time_ns >= watch->switched_ns);
    if (was_by_ptrace || event_id != watch->event_ids.items[ring_index])
        return;
    uint64_t odds = 1;
    if (engine->config.choice.mode == THREADS_MONTE_CARLO) {
        odds = engine->tasks->threads.count;
        if (random_below(&engine->random, odds))
            return;
        engine->thinned_samples++;
    }
    thread->process->claimed_ns += engine->period_ns * odds;
    uint32_t stack = sample_stack(engine, thread, ring, in_kernel);
    if (stack)
        sample_running(engine, thread, stack, time_ns, engine->period_ns * odds);
}

/* The ring whose oldest record is the oldest of all, and no later than *time_ns. */
static struct perf_ring *oldest_ring(struct engine *engine, uint64_t *time_ns)
{
    struct perf_ring *oldest = NULL;
    vec_each(ring, &engine->perf.rings) {
        struct perf_event_header header;
        if (!perf_ring_peek(ring, &header))
            continue;
        size_t identity_at =
            header.type == PERF_RECORD_SAMPLE ? HEADER_SIZE : header.size - PERF_IDENTITY_SIZE;
        uint64_t written_ns = perf_ring_word(ring, identity_at + 8) + engine->clock_offset_ns;
        if (written_ns <= *time_ns) {
            *time_ns = written_ns;
            oldest = ring;
        }
    }
    return oldest;
}

void perf_drain(struct engine *engine, uint64_t until_ns)
{
    vec_each(ring, &engine->perf.rings)
        perf_ring_refresh(ring);
    struct perf_ring *ring;
    struct perf_event_header header;
    for (uint64_t time_ns = until_ns;
         (ring = oldest_ring(engine, &time_ns)) && perf_ring_peek(ring, &header);
         time_ns = until_ns) {
        bool in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
        if (ring->head - ring->tail > header.size)
            perf_ring_prefetch(ring, header.size, SAMPLE_HEAD_BYTES);
        if (header.type == PERF_RECORD_SAMPLE)
            take_sample(engine, ring, in_kernel, time_ns);
        else
            perf_take_news(
                engine, &header,
                perf_ring_bytes(ring, HEADER_SIZE, header.size - HEADER_SIZE, engine->spare_record),
                time_ns);
        perf_ring_drop(ring, header.size);
    }
    engine->drained_ns = until_ns;
    perf_follow_cpus(engine);
    if (engine->perf_missed_records)
        perf_catch_up(engine);
}
