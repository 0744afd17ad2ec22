/* Plays made-up schedules to the engine, and holds its weights against the truth. */
#include "base/clock.h"
#include "base/numbers.h"
#include "machine.h"
#include "unit.h"

#define MS MILLISECOND
#define DURATION_NS (4 * SECOND)
/* The scheduler's counts are behind by as long as a thread runs, or is queued, at a stretch. */
#define STALE_NS (16 * MS)

enum {
    SEEDS = 6
};

static uint64_t running_ns(const uint64_t *by_function)
{
    return by_function[MAJOR] + by_function[MINOR];
}

static void assert_between(uint64_t value, uint64_t least, uint64_t most)
{
    if (value < least || value > most)
        fail_msg("%llu is not between %llu and %llu", (unsigned long long)value,
                 (unsigned long long)least, (unsigned long long)most);
}

static struct account sum_of(const struct outcome *outcome)
{
    struct account sum = {0};
    for (size_t i = 0; i < MOST_THREADS; i++) {
        for (size_t function = 0; function < FUNCTION_COUNT; function++) {
            sum.true_ns[function] += outcome->threads[i].true_ns[function];
            sum.claimed_ns[function] += outcome->threads[i].claimed_ns[function];
        }
    }
    return sum;
}

static void assert_nothing_is_claimed_twice(const struct outcome *outcome)
{
    /* A span's first sample stands for a period, however much of that was in the span. */
    uint64_t slack_ns = STALE_NS + outcome->resumes * MS / 4;
    for (const struct account *thread = outcome->threads; thread < outcome->threads + MOST_THREADS;
         thread++) {
        assert_between(running_ns(thread->claimed_ns), 0, running_ns(thread->true_ns) + slack_ns);
        assert_between(thread->claimed_ns[SLEEP], 0, thread->true_ns[SLEEP] + slack_ns);
    }
    assert_int_equal(outcome->overlap_ns, 0);
    assert_int_equal(outcome->paused_weight_ns, 0);
    assert_int_equal(outcome->stale_stacks, 0);
}

static void assert_nothing_vanishes(const struct outcome *outcome, uint64_t thread_count)
{
    /* Up to a period is out of sight before a pause, and up to the stale part before an exec. */
    uint64_t slack_ns =
        thread_count * (STALE_NS + outcome->resumes * MS / 2) + outcome->execs * 4 * MS;
    struct account sum = sum_of(outcome);
    uint64_t counted_ns =
        running_ns(sum.claimed_ns) + (outcome->counts.discarded + outcome->counts.lost) * MS;
    assert_between(counted_ns, saturating_sub(running_ns(sum.true_ns), slack_ns) * 97 / 100,
                   running_ns(sum.true_ns) + slack_ns);
    assert_between(sum.claimed_ns[SLEEP], saturating_sub(sum.true_ns[SLEEP], slack_ns) * 99 / 100,
                   sum.true_ns[SLEEP] + slack_ns);
    assert_int_equal(outcome->counts.lost, outcome->truly_lost);
}

static void assert_every_second_has_a_place(const struct outcome *outcome)
{
    uint64_t slack_ns = STALE_NS + outcome->resumes * MS / 2 + outcome->execs * 4 * MS;
    for (const struct account *thread = outcome->threads; thread < outcome->threads + MOST_THREADS;
         thread++) {
        uint64_t true_ns[] = {[SPR_RUNNING] = running_ns(thread->true_ns),
                              [SPR_WAITING] = thread->true_ns[SLEEP],
                              [SPR_RUNNABLE] = thread->queued_ns};
        uint64_t error_ns = slack_ns + (true_ns[0] + true_ns[1] + true_ns[2]) / 50;
        for (size_t state = 0; state < COUNT_OF(true_ns); state++)
            assert_between(thread->shown_ns[state], saturating_sub(true_ns[state], error_ns),
                           true_ns[state] + error_ns);
    }
}

static void assert_shares_are_true(const struct outcome *outcome)
{
    struct account sum = sum_of(outcome);
    double claimed = percent(sum.claimed_ns[MAJOR], running_ns(sum.claimed_ns));
    double truth = percent(sum.true_ns[MAJOR], running_ns(sum.true_ns));
    if (claimed < truth - 3 || claimed > truth + 3)
        fail_msg("a share of %.1f %% is shown as %.1f %%", truth, claimed);
}

typedef void outcome_check(const struct schedule *schedule, const struct outcome *outcome);

static void check_all(const struct schedule *schedule, const struct outcome *outcome)
{
    assert_nothing_is_claimed_twice(outcome);
    assert_nothing_vanishes(outcome, schedule->threads);
    assert_every_second_has_a_place(outcome);
    assert_shares_are_true(outcome);
}

/* With a timer, and without. */
static void play(struct schedule schedule, outcome_check *check)
{
    for (uint64_t seed = 0; seed < 2 * SEEDS; seed++) {
        schedule.has_timer = seed % 2;
        struct outcome outcome = machine_play(&schedule, seed, DURATION_NS);
        check(&schedule, &outcome);
    }
}

TEST(more_threads_than_cpus)
{
    play((struct schedule){.cpus = 2, .threads = 7}, check_all);
    play((struct schedule){.cpus = 1, .threads = 5, .burst_ns = 5 * MS, .sleep_ns = 8 * MS},
         check_all);
}

TEST(long_waits)
{
    play((struct schedule){.cpus = 4, .threads = 3, .burst_ns = 30 * MS, .sleep_ns = 70 * MS},
         check_all);
}

TEST(bursts_shorter_than_a_period)
{
    play((struct schedule){.cpus = 4, .threads = 3, .burst_ns = MS / 5, .sleep_ns = MS / 2},
         check_all);
    play((struct schedule){.cpus = 1, .threads = 4, .burst_ns = MS / 5, .sleep_ns = MS / 2},
         check_all);
}

TEST(pauses)
{
    struct schedule schedule = {.cpus = 2, .threads = 3, .burst_ns = 5 * MS, .sleep_ns = 5 * MS};
    for (schedule.pause_ns = 4 * MS; schedule.pause_ns <= 400 * MS; schedule.pause_ns *= 10)
        play(schedule, check_all);
}

static void check_execs(const struct schedule *schedule, const struct outcome *outcome)
{
    assert_true(outcome->execs >= 10);
    check_all(schedule, outcome);
}

TEST(execs_that_replace_the_main_thread)
{
    play(
        (struct schedule){
            .cpus = 1, .threads = 1, .burst_ns = 10 * MS, .sleep_ns = 5 * MS, .exec_ns = 200 * MS},
        check_execs);
}

static void check_losses(const struct schedule *schedule, const struct outcome *outcome)
{
    assert_int_equal(outcome->truly_lost > 100, schedule->has_timer);
    assert_int_equal(outcome->threads[0].stops == 0, schedule->has_timer);
    check_all(schedule, outcome);
}

TEST(lost_records)
{
    play(
        (struct schedule){
            .cpus = 2, .threads = 2, .burst_ns = 10 * MS, .sleep_ns = 5 * MS, .loss_ns = 100 * MS},
        check_losses);
}

static void check_hand_overs(const struct schedule *schedule, const struct outcome *outcome)
{
    for (size_t i = 0; i < schedule->threads; i++)
        assert_true(outcome->threads[i].stops > 1000);
    assert_between(outcome->counts.discarded, schedule->has_timer, 50);
    check_all(schedule, outcome);
}

TEST(stacks_that_are_too_large_for_the_timer)
{
    play(
        (struct schedule){
            .cpus = 2, .threads = 2, .burst_ns = 10 * MS, .sleep_ns = 5 * MS, .deep_ns = 300 * MS},
        check_hand_overs);
}

TEST(a_series_of_files)
{
    play(
        (struct schedule){
            .cpus = 2, .threads = 3, .burst_ns = 10 * MS, .sleep_ns = 50 * MS, .file_ns = 100 * MS},
        check_all);
}

static void check_loading(const struct schedule *schedule, const struct outcome *outcome)
{
    struct account sum = sum_of(outcome);
    assert_int_equal(sum.claimed_ns[LOADER], 0);
    assert_between(outcome->counts.loading_cpu_ns, sum.true_ns[LOADER] * 9 / 10,
                   sum.true_ns[LOADER] * 11 / 10);
    check_all(schedule, outcome);
}

TEST(several_roots_each_with_a_loader)
{
    play((struct schedule){.cpus = 2, .threads = 3, .are_roots = true, .loading_ns = 100 * MS},
         check_loading);
}

static void check_nothing(const struct schedule *schedule, const struct outcome *outcome)
{
    (void)schedule;
    assert_int_equal(outcome->counts.discarded, 0);
    assert_true(outcome->resumes > 10);
}

TEST(no_root_at_all)
{
    play((struct schedule){.cpus = 1, .pause_ns = 40 * MS}, check_nothing);
}

static void check_single(const struct schedule *schedule, const struct outcome *outcome)
{
    size_t chosen = schedule->choice.tid ? (size_t)(schedule->choice.tid - FIRST_TID) : 0;
    struct outcome alone = *outcome;
    for (size_t i = 0; i < schedule->threads; i++)
        if (i != chosen) {
            memset(alone.threads[i].true_ns, 0, sizeof alone.threads[i].true_ns);
            alone.threads[i].queued_ns = 0;
        }
    assert_int_equal(running_ns(sum_of(outcome).claimed_ns),
                     running_ns(outcome->threads[chosen].claimed_ns));
    check_all(schedule, &alone);
}

TEST(a_single_thread)
{
    struct schedule schedule = {.cpus = 2,
                                .threads = 3,
                                .burst_ns = 10 * MS,
                                .sleep_ns = 5 * MS,
                                .choice.mode = THREADS_SINGLE};
    play(schedule, check_single);
    schedule.choice.tid = FIRST_TID + 2;
    play(schedule, check_single);
}

/* Half of the draws find a running thread. Three standard deviations of that are 5 %. */
static void check_draws(const struct schedule *schedule, const struct outcome *outcome)
{
    struct account sum = sum_of(outcome);
    uint64_t true_ns = running_ns(sum.true_ns);
    assert_between(running_ns(sum.claimed_ns), true_ns * 93 / 100, true_ns * 107 / 100);
    uint64_t misses = sum.true_ns[SLEEP] / schedule->threads / MS;
    assert_between(outcome->counts.discarded, misses * 93 / 100, misses * 107 / 100);
    assert_int_equal(sum.claimed_ns[SLEEP], 0);
    assert_shares_are_true(outcome);
}

TEST(monte_carlo)
{
    play((struct schedule){.cpus = 4,
                           .threads = 4,
                           .burst_ns = 20 * MS,
                           .sleep_ns = 20 * MS,
                           .choice.mode = THREADS_MONTE_CARLO},
         check_draws);
}

RUN_TESTS(cmocka_unit_test(more_threads_than_cpus), cmocka_unit_test(long_waits),
          cmocka_unit_test(bursts_shorter_than_a_period), cmocka_unit_test(pauses),
          cmocka_unit_test(execs_that_replace_the_main_thread), cmocka_unit_test(lost_records),
          cmocka_unit_test(stacks_that_are_too_large_for_the_timer),
          cmocka_unit_test(a_series_of_files), cmocka_unit_test(several_roots_each_with_a_loader),
          cmocka_unit_test(no_root_at_all), cmocka_unit_test(a_single_thread),
          cmocka_unit_test(monte_carlo))
