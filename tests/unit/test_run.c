/* The same samples go to two recordings: one with workers and reuse, and one with neither. */
#include "made_stack.h"
#include "unit.h"

#include "base/numbers.h"
#include "stacks/stacks.h"

enum {
    THREADS = 6,
    RUN_LENGTH = 600,
};

struct recording {
    struct unwind_table *table;
    struct module module;
    struct process process;
    struct thread threads[THREADS];
    struct raw_sample samples[RUN_LENGTH];
    struct stacks stacks;
};

static struct scene {
    struct recording fast, plain;
    struct made_thread threads[THREADS];
    struct made_sample samples[RUN_LENGTH];
    cpu_set_t cpus;
    uint64_t random;
} scene;

static void start_file(struct recording *recording)
{
    if (recording->stacks.builder.writer)
        spr_writer_finish(recording->stacks.builder.writer);
    stacks_start_file(&recording->stacks, spr_writer_create(-1, SPR_VERSION_OF_TIME));
}

static void recording_init(struct recording *recording)
{
    recording->table = made_code_load();
    recording->module.path = "frames";
    struct code_region code = {.start = MADE_CODE,
                               .end = MADE_CODE + MADE_CODE_BYTES,
                               .bias = MADE_CODE,
                               .table = recording->table};
    struct code_region jit = {
        .start = MADE_JIT_CODE, .end = MADE_JIT_CODE + MADE_CODE_BYTES, .is_jit = true};
    vec_push(&recording->process.space.mappings,
             (struct mapping){.region = code, .module = &recording->module});
    vec_push(&recording->process.space.mappings,
             (struct mapping){.region = jit, .module = &recording->module});
    for (size_t i = 0; i < THREADS; i++)
        recording->threads[i].process = &recording->process;
    start_file(recording);
}

static void recording_deinit(struct recording *recording)
{
    spr_writer_finish(recording->stacks.builder.writer);
    stacks_deinit(&recording->stacks);
    for (size_t i = 0; i < THREADS; i++)
        attachments_deinit(&recording->threads[i].attachments);
    process_deinit(&recording->process);
    attachments_deinit(&recording->module.attachments);
    unwind_table_destroy(recording->table);
}

static int set_up(void **state __attribute__((unused)))
{
    memset(&scene, 0, sizeof scene);
    recording_init(&scene.fast);
    recording_init(&scene.plain);
    for (size_t i = 0; i < THREADS; i++)
        scene.threads[i] = (struct made_thread){.table = scene.plain.table, .random = i + 1};
    /* CPUs that this machine lacks still count, so there are workers even if it has one. */
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        CPU_SET(cpu, &scene.cpus);
    scene.fast.stacks.cpus = &scene.cpus;
    scene.plain.stacks.reuses_nothing = true;
    return 0;
}

static int tear_down(void **state __attribute__((unused)))
{
    recording_deinit(&scene.fast);
    recording_deinit(&scene.plain);
    return 0;
}

static void announce(size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t thread = random_below(&scene.random, THREADS);
        made_thread_sample(&scene.threads[thread], &scene.samples[i]);
        struct raw_sample sample = {.contents = RAW_KERNEL_ONLY};
        if (random_below(&scene.random, 50))
            sample = (struct raw_sample){.regs = &scene.samples[i].regs,
                                         .stack = &scene.samples[i].stack};
        scene.fast.samples[i] = scene.plain.samples[i] = sample;
        scene.fast.samples[i].thread = &scene.fast.threads[thread];
        scene.plain.samples[i].thread = &scene.plain.threads[thread];
    }
    stacks_unwind_ahead(&scene.fast.stacks, scene.fast.samples, count);
}

/* Skips some. Gives the number whose walk was made ahead. */
static size_t compare(size_t start, size_t end)
{
    struct stacks *fast = &scene.fast.stacks;
    struct stacks *plain = &scene.plain.stacks;
    size_t made_ahead = 0;
    for (size_t i = start; i < end; i++) {
        if (!random_below(&scene.random, 10))
            continue;
        assert_int_equal(stacks_unwind(fast, &scene.fast.samples[i]).verdict,
                         stacks_unwind(plain, &scene.plain.samples[i]).verdict);
        if (!plain->is_marker) {
            assert_same_walk(&fast->walk, &plain->walk);
            made_ahead += fast->frame_ids.count > 0;
        }
        assert_int_equal(stacks_keep(fast, scene.fast.samples[i].thread),
                         stacks_keep(plain, scene.plain.samples[i].thread));
    }
    return made_ahead;
}

static size_t play(size_t count)
{
    announce(count);
    return compare(0, count);
}

TEST(workers_give_the_same_stacks_once_the_rules_are_known)
{
    assert_int_equal(play(RUN_LENGTH), 0);
    for (size_t i = 0; i < 40; i++)
        assert_within(play(RUN_LENGTH), RUN_LENGTH / 2, RUN_LENGTH);
}

TEST(short_runs_and_a_single_cpu_start_no_worker)
{
    for (size_t i = 0; i < 10; i++)
        play(100);
    CPU_ZERO(&scene.cpus);
    CPU_SET(0, &scene.cpus);
    play(RUN_LENGTH);
    assert_null(scene.fast.stacks.run);
}

TEST(a_run_ends_at_the_next_and_with_its_file)
{
    play(RUN_LENGTH);
    announce(RUN_LENGTH);
    assert_int_equal(play(100), 0);
    announce(RUN_LENGTH);
    assert_true(compare(0, 100) > 0);
    start_file(&scene.fast);
    start_file(&scene.plain);
    assert_int_equal(compare(100, RUN_LENGTH), 0);
    start_file(&scene.fast);
    start_file(&scene.plain);
    assert_true(play(RUN_LENGTH) > 0);
}

static void unmap_root(struct recording *recording)
{
    struct address_space *space = &recording->process.space;
    space->mappings.items[0].start = made_code_label(recording->table, "leaf");
    space->generation++;
}

TEST(no_frame_is_reused_from_code_that_has_gone)
{
    for (size_t i = 0; i < 20; i++) {
        play(100);
        unmap_root(&scene.fast);
        unmap_root(&scene.plain);
        play(100);
        scene.fast.process.space.mappings.items[0].start = MADE_CODE;
        scene.plain.process.space.mappings.items[0].start = MADE_CODE;
    }
}

#define IN_SCENE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

RUN_TESTS(IN_SCENE(workers_give_the_same_stacks_once_the_rules_are_known),
          IN_SCENE(short_runs_and_a_single_cpu_start_no_worker),
          IN_SCENE(a_run_ends_at_the_next_and_with_its_file),
          IN_SCENE(no_frame_is_reused_from_code_that_has_gone))
