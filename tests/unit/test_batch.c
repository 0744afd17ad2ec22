/* Weighs made-up batches of samples against made-up counts. */
#include "engine/batch.h"
#include "unit.h"

#define MS ((int64_t)MILLISECOND)

enum {
    USER_STACK = 1,
    CALL_STACK,
    WAIT_STACK
};

struct rig {
    struct thread thread;
    struct balance balance;
    struct batch batch;
    uint64_t now_ns;
};

static void rig_init(struct rig *rig, struct counted_time counted)
{
    *rig = (struct rig){.batch = {.thread = &rig->thread,
                                  .end_ns = (uint64_t)counted.elapsed_ns,
                                  .period_ns = MILLISECOND,
                                  .counted = counted,
                                  .balance = &rig->balance,
                                  .has_exact_counts = true}};
}

static void rig_deinit(struct rig *rig)
{
    vec_deinit(&rig->batch.entries);
}

/* Each weighs a millisecond, and follows the one before. */
static void add(struct rig *rig, int count, uint32_t stack, struct entry entry)
{
    entry.sample = (struct sample){.weight_ns = MILLISECOND,
                                   .stack = stack,
                                   .state = stack == WAIT_STACK ? SPR_WAITING : SPR_RUNNING,
                                   .mode = stack == CALL_STACK ? IN_CALL : IN_USER_CODE};
    while (count--) {
        rig->now_ns += MILLISECOND;
        entry.sample.time_ns = rig->now_ns;
        vec_push(&rig->batch.entries, entry);
    }
}

static int64_t sum_ms(const struct rig *rig, enum spr_state state, uint32_t stack)
{
    uint64_t sum_ns = 0;
    vec_each(entry, &rig->batch.entries)
        if (entry->sample.state == state && entry->sample.stack == stack)
            sum_ns += entry->sample.weight_ns;
    return ((int64_t)sum_ns + MS / 2) / MS;
}

static void assert_running(struct rig *rig, int64_t user_ms, int64_t call_ms, int64_t unsampled_ms)
{
    batch_weigh_running(&rig->batch);
    assert_int_equal(sum_ms(rig, SPR_RUNNING, USER_STACK), user_ms);
    assert_int_equal(sum_ms(rig, SPR_RUNNING, CALL_STACK), call_ms);
    assert_int_equal(sum_ms(rig, SPR_RUNNING, STACK_NOT_SAMPLED), unsampled_ms);
    rig_deinit(rig);
}

static const struct counted_time busy = {
    .elapsed_ns = 200 * MS, .cpu_ns = 200 * MS, .system_ns = 50 * MS};

TEST(calls_that_lean_give_their_excess_to_user_code)
{
    struct rig rig;
    rig_init(&rig, busy);
    add(&rig, 80, USER_STACK, (struct entry){.origin = FROM_CLAIM, .leans = true});
    add(&rig, 120, CALL_STACK, (struct entry){.origin = FROM_CLAIM, .leans = true});
    assert_running(&rig, 150, 50, 0);
    assert_int_equal(rig.batch.moved_ns, 70 * MS);
}

TEST(the_excess_of_presumed_calls_is_not_sampled)
{
    struct rig rig;
    rig_init(&rig, busy);
    add(&rig, 80, USER_STACK, (struct entry){.origin = FROM_CLAIM});
    add(&rig, 120, CALL_STACK, (struct entry){.origin = FROM_CLAIM, .is_presumed = true});
    assert_running(&rig, 80, 50, 70);
}

TEST(the_excess_of_calls_that_follow_a_miss_goes_to_user_code)
{
    struct rig rig;
    rig_init(&rig, busy);
    add(&rig, 120, CALL_STACK,
        (struct entry){.origin = FROM_CLAIM, .is_presumed = true, .follows_miss = true});
    add(&rig, 80, USER_STACK, (struct entry){.origin = FROM_CLAIM});
    assert_running(&rig, 150, 50, 0);
}

TEST(the_excess_presumed_for_another_threads_call_goes_to_user_code)
{
    struct rig rig;
    rig_init(&rig, busy);
    add(&rig, 120, CALL_STACK, (struct entry){.origin = FROM_CLAIM, .is_presumed = true});
    vec_each(entry, &rig.batch.entries)
        entry->sample.mode = IN_KERNEL;
    add(&rig, 80, USER_STACK, (struct entry){.origin = FROM_CLAIM});
    assert_running(&rig, 150, 50, 0);
}

TEST(presumed_calls_get_the_system_time_that_no_lag_explains)
{
    struct rig rig;
    rig_init(&rig, (struct counted_time){
                       .elapsed_ns = 1000 * MS, .cpu_ns = 1000 * MS, .system_ns = 950 * MS});
    add(&rig, 300, USER_STACK, (struct entry){.origin = FROM_DRAW});
    add(&rig, 700, CALL_STACK, (struct entry){.origin = FROM_DRAW, .is_presumed = true});
    assert_running(&rig, 100, 900, 0);
}

TEST(ticks_exceed_the_cpu_time_by_no_more_than_its_lag)
{
    struct rig rig;
    rig_init(&rig, busy);
    add(&rig, 240, USER_STACK, (struct entry){.origin = FROM_TICK});
    assert_running(&rig, 210, 0, 0);
}

TEST(a_small_surplus_leaves_the_ticks_their_weight)
{
    struct rig rig;
    rig_init(&rig, busy);
    add(&rig, 213, USER_STACK, (struct entry){.origin = FROM_TICK});
    assert_running(&rig, 213, 0, 0);
}

TEST(fair_draws_keep_their_shares)
{
    struct rig rig;
    rig_init(&rig, busy);
    add(&rig, 30, USER_STACK, (struct entry){.origin = FROM_DRAW});
    add(&rig, 20, CALL_STACK, (struct entry){.origin = FROM_DRAW});
    assert_running(&rig, 120, 80, 0);
}

TEST(a_few_claims_do_not_stand_for_everything)
{
    struct rig rig;
    rig_init(&rig, busy);
    add(&rig, 10, USER_STACK, (struct entry){.origin = FROM_CLAIM});
    assert_running(&rig, 20, 0, 180);
}

TEST(stops_share_what_a_blind_timer_leaves)
{
    for (int has_lost = 0; has_lost < 2; has_lost++) {
        struct rig rig;
        rig_init(&rig, busy);
        rig.batch.ticks_miss_kernel = true;
        rig.batch.has_lost_ticks = has_lost;
        add(&rig, 110, USER_STACK, (struct entry){.origin = FROM_TICK});
        add(&rig, 5, USER_STACK, (struct entry){.origin = FROM_DRAW});
        add(&rig, 3, CALL_STACK, (struct entry){.origin = FROM_DRAW});
        assert_running(&rig, 110, has_lost ? 50 : 90, has_lost ? 40 : 0);
    }
}

TEST(queued_time_follows_sleeps_and_preemptions)
{
    struct rig rig;
    rig_init(&rig, (struct counted_time){.elapsed_ns = 200 * MS,
                                         .cpu_ns = 50 * MS,
                                         .queued_ns = 120 * MS,
                                         .switches = {.sleeps = 10, .preemptions = 30}});
    add(&rig, 50, USER_STACK, (struct entry){.origin = FROM_TICK});
    add(&rig, 30, WAIT_STACK, (struct entry){0});
    batch_weigh_off_cpu(&rig.batch);
    assert_int_equal(sum_ms(&rig, SPR_RUNNABLE, USER_STACK), 90);
    assert_int_equal(sum_ms(&rig, SPR_RUNNABLE, WAIT_STACK), 30);
    assert_int_equal(sum_ms(&rig, SPR_WAITING, WAIT_STACK), 30);
    rig_deinit(&rig);
}

TEST(a_long_stay_in_the_queue_is_shown_once)
{
    struct rig rig;
    rig_init(&rig, (struct counted_time){.elapsed_ns = 200 * MS});
    batch_weigh_off_cpu(&rig.batch);
    assert_int_equal(sum_ms(&rig, SPR_RUNNABLE, STACK_NOT_SAMPLED), 200);
    rig.batch.entries.count = 0;
    rig.batch.counted = (struct counted_time){.elapsed_ns = 100 * MS, .queued_ns = 300 * MS};
    batch_weigh_off_cpu(&rig.batch);
    assert_int_equal(sum_ms(&rig, SPR_RUNNABLE, STACK_NOT_SAMPLED), 100);
    rig_deinit(&rig);
}

RUN_TESTS(cmocka_unit_test(calls_that_lean_give_their_excess_to_user_code),
          cmocka_unit_test(the_excess_of_presumed_calls_is_not_sampled),
          cmocka_unit_test(the_excess_of_calls_that_follow_a_miss_goes_to_user_code),
          cmocka_unit_test(the_excess_presumed_for_another_threads_call_goes_to_user_code),
          cmocka_unit_test(presumed_calls_get_the_system_time_that_no_lag_explains),
          cmocka_unit_test(ticks_exceed_the_cpu_time_by_no_more_than_its_lag),
          cmocka_unit_test(a_small_surplus_leaves_the_ticks_their_weight),
          cmocka_unit_test(fair_draws_keep_their_shares),
          cmocka_unit_test(a_few_claims_do_not_stand_for_everything),
          cmocka_unit_test(stops_share_what_a_blind_timer_leaves),
          cmocka_unit_test(queued_time_follows_sleeps_and_preemptions),
          cmocka_unit_test(a_long_stay_in_the_queue_is_shown_once))
