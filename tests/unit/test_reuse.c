/* A walk that reuses outer frames, or that only reads, must give what a fresh one gives. */
#include "made_stack.h"
#include "unit.h"

#include "unwind/walker.h"

static struct scene {
    struct code_region regions[2];
    struct detour_guide guide;
    struct regs regs; /* for walk_words, beside the pc and the stack pointer */
    struct unwinder *unwinder;
    struct outer_frames outer;
    struct walk walk, fresh;
} scene;

static int set_up(void **state __attribute__((unused)))
{
    scene = (struct scene){.regions = {{.start = MADE_CODE,
                                        .end = MADE_CODE + MADE_CODE_BYTES,
                                        .bias = MADE_CODE,
                                        .table = made_code_load()},
                                       {.start = MADE_JIT_CODE,
                                        .end = MADE_JIT_CODE + MADE_CODE_BYTES,
                                        .is_jit = true}},
                           .unwinder = unwinder_create()};
    return 0;
}

static int tear_down(void **state __attribute__((unused)))
{
    unwind_table_destroy(scene.regions[0].table);
    unwinder_destroy(scene.unwinder);
    outer_frames_deinit(&scene.outer);
    vec_deinit(&scene.walk.addresses);
    vec_deinit(&scene.fresh.addresses);
    return 0;
}

static uint64_t at(const char *label)
{
    return made_code_label(scene.regions[0].table, label);
}

static const struct code_region *find_code(const void *context, uint64_t address)
{
    const struct code_region *regions = context;
    for (size_t i = 0; i < COUNT_OF(scene.regions); i++)
        if (address >= regions[i].start && address < regions[i].end)
            return &regions[i];
    return NULL;
}

static struct unwind_input input_of(const struct regs *regs, const struct stack_copy *stack)
{
    return (struct unwind_input){.regs = regs,
                                 .stack = stack,
                                 .find_code = find_code,
                                 .context = scene.regions,
                                 .guide = scene.guide};
}

/* Gives the number of frames that were reused. */
static size_t walk_both_ways(const struct regs *regs, const struct stack_copy *stack)
{
    struct unwind_input input = input_of(regs, stack);
    assert_true(unwind(scene.unwinder, &input, &scene.fresh));
    size_t visited = scene.unwinder->frames.count;
    input.outer = &scene.outer;
    assert_true(unwind(scene.unwinder, &input, &scene.walk));
    assert_same_walk(&scene.walk, &scene.fresh);
    return visited - scene.unwinder->frames.count;
}

/* The same for a thread in a leaf function, over these words at the stack's top. */
static size_t walk_words(const uint64_t *words, size_t count)
{
    struct regs regs = scene.regs;
    regs_set(&regs, ARCH_REG_PC, at("leaf"));
    regs_set(&regs, ARCH_REG_SP, MADE_STACK - 8 * count);
    struct stack_copy stack = {.first = {.start = regs.value[ARCH_REG_SP],
                                         .size = 8 * count,
                                         .bytes = (const uint8_t *)words}};
    return walk_both_ways(&regs, &stack);
}

TEST(random_calls_and_damage_give_the_same_walks)
{
    static struct made_thread thread;
    static struct made_sample sample;
    thread = (struct made_thread){.table = scene.regions[0].table, .random = 1};
    size_t frames = 0;
    size_t reused = 0;
    size_t ends[WALK_TOO_DEEP] = {0};
    for (size_t i = 0; i < 100000; i++) {
        made_thread_sample(&thread, &sample);
        reused += walk_both_ways(&sample.regs, &sample.stack);
        frames += scene.walk.addresses.count;
        assert_int_not_equal(scene.walk.end, WALK_TOO_DEEP); /* which only a circle could be */
        ends[scene.walk.end]++;
    }
    assert_within(reused, frames / 4, frames);
    for (size_t end = 0; end < COUNT_OF(ends); end++)
        assert_true(ends[end] > 100);
}

TEST(only_the_words_that_steps_read_must_be_the_same)
{
    uint64_t middle = at("middle_return");
    uint64_t words[] = {middle, 1, middle, 2, middle, 3, at("root_return")};
    assert_int_equal(walk_words(words, COUNT_OF(words)), 0);
    words[3] = 4;
    assert_int_equal(walk_words(words, COUNT_OF(words)), 4);
    words[6] = at("entry_return");
    assert_int_equal(walk_words(words, COUNT_OF(words)), 0);
}

TEST(a_frame_that_is_found_through_a_word_is_walked_each_time)
{
    uint64_t words[] = {at("realigned_caller_return"), 0, MADE_STACK - 16, at("root_return"),
                        at("entry_return")};
    walk_words(words, COUNT_OF(words));
    words[2] += 8;
    walk_words(words, COUNT_OF(words));
    assert_int_equal(*vec_last(&scene.walk.addresses), at("entry_return") - 1);
}

TEST(a_root_is_one_only_to_its_own_callee)
{
    const uint64_t by_cfi[] = {at("middle_return"), 0, at("middle")};
    const uint64_t by_guess[] = {at("no_cfi_return"), 0, 0, 0, at("middle")};
    walk_words(by_cfi, COUNT_OF(by_cfi));
    assert_int_equal(scene.walk.end, WALK_ROOT);
    walk_words(by_guess, COUNT_OF(by_guess));
    assert_int_equal(scene.walk.end, WALK_BAD_FRAME);
}

TEST(a_step_that_had_no_frame_pointer_does_not_stand_for_one_that_has)
{
    const uint64_t words[] = {at("fixed_frame_return"), 0, 0, 0, at("root_return")};
    walk_words(words, COUNT_OF(words));
    assert_int_equal(scene.walk.end, WALK_ROOT);
    regs_set(&scene.regs, ARCH_REG_FP, 0);
    walk_words(words, COUNT_OF(words));
    assert_int_equal(scene.walk.end, WALK_COPY_ENDED);
}

TEST(reuse_makes_no_stack_deeper_than_the_limit)
{
    static uint64_t words[2 * UNWIND_MAX_FRAMES - 1];
    uint64_t middle = at("middle_return");
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = middle;
    words[COUNT_OF(words) - 1] = at("root_return");
    walk_words(words + 4, COUNT_OF(words) - 4);
    assert_int_equal(walk_words(words + 2, COUNT_OF(words) - 2), UNWIND_MAX_FRAMES - 2);
    assert_int_equal(scene.walk.end, WALK_ROOT);
    walk_words(words, COUNT_OF(words));
    assert_int_equal(scene.walk.end, WALK_TOO_DEEP);
}

/* The root's return address is a stub that stands for the one in `context`. */
static bool follow_stub(const void *context, struct regs *regs, bool *is_return)
{
    if (*is_return && regs->value[ARCH_REG_PC] == at("root_return"))
        regs->value[ARCH_REG_PC] = *(const uint64_t *)context;
    return true;
}

TEST(a_guide_is_asked_every_time)
{
    const uint64_t words[] = {at("middle_return"), 0, at("root_return")};
    walk_words(words, COUNT_OF(words));
    uint64_t original = at("entry_return");
    scene.guide = (struct detour_guide){.follow = follow_stub, .context = &original};
    walk_words(words, COUNT_OF(words));
    assert_int_equal(*vec_last(&scene.walk.addresses), original - 1);
}

TEST(a_walk_that_only_reads_is_right_or_gives_up)
{
    static struct made_thread thread;
    static struct made_sample sample;
    thread = (struct made_thread){.table = scene.regions[0].table, .random = 2};
    const size_t count = 20000;
    size_t finished = 0;
    for (size_t i = 0; i < count; i++) {
        made_thread_sample(&thread, &sample);
        struct unwind_input input = input_of(&sample.regs, &sample.stack);
        struct unwind_input reading = input;
        reading.outer = &scene.outer;
        reading.only_reads = true;
        bool is_finished = unwind(scene.unwinder, &reading, &scene.walk);
        /* It has made no rule that a second try could use. */
        assert_int_equal(unwind(scene.unwinder, &reading, &scene.walk), is_finished);
        unwind(scene.unwinder, &input, &scene.fresh);
        if (is_finished)
            assert_same_walk(&scene.walk, &scene.fresh);
        finished += is_finished;
    }
    assert_within(finished, count * 3 / 4, count - 100);
}

#define IN_SCENE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

RUN_TESTS(IN_SCENE(random_calls_and_damage_give_the_same_walks),
          IN_SCENE(only_the_words_that_steps_read_must_be_the_same),
          IN_SCENE(a_frame_that_is_found_through_a_word_is_walked_each_time),
          IN_SCENE(a_root_is_one_only_to_its_own_callee),
          IN_SCENE(a_step_that_had_no_frame_pointer_does_not_stand_for_one_that_has),
          IN_SCENE(reuse_makes_no_stack_deeper_than_the_limit),
          IN_SCENE(a_guide_is_asked_every_time),
          IN_SCENE(a_walk_that_only_reads_is_right_or_gives_up))
