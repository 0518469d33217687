/* How the time is spent. */
#include "fake.h"

#include <math.h>
#include <stdlib.h>

/* `wide` is fastest with every knob at 3. The others are slower than its slowest. */
static fake_behaviour bowl(const hn_candidate *candidate, int run)
{
    if (fake_is(candidate, "baseline"))
        return (fake_behaviour){.microseconds = 700};
    if (!fake_is(candidate, "wide"))
        return (fake_behaviour){.microseconds = fake_is(candidate, "library") ? 50 : 600};
    double microseconds = 100;
    for (int k = 0; k < 4; k++)
        microseconds *= 1 + 0.1 * abs(candidate->knobs[k] - 3);
    return (fake_behaviour){.microseconds = microseconds};
}

START_TEST(an_effort_keeps_to_its_budget_with_set_up_included)
{
    static const struct {
        hone_device_kind kind;
        hone_effort effort;
        double given, budget, build;
    } cases[] = {{HONE_DEVICE_GPU, HONE_EFFORT_QUICK, 0, 3, 0.1},
                 {HONE_DEVICE_GPU, HONE_EFFORT_QUICK, 0, 3, 0.7},
                 {HONE_DEVICE_CPU, HONE_EFFORT_QUICK, 0, 10, 0.9},
                 {HONE_DEVICE_GPU, HONE_EFFORT_NORMAL, 0, 15, 0.4},
                 {HONE_DEVICE_GPU, HONE_EFFORT_EXHAUSTIVE, 2, 2, 0.1}};
    fake_world *world = fake_open(FAKE_WIDE, NULL, bowl);
    world->device.info.kind = cases[_i].kind;
    world->request.effort = cases[_i].effort;
    world->request.budget_seconds = cases[_i].given;
    world->build_seconds = cases[_i].build;
    world->prepare_seconds = 1;
    world->check_seconds = 0.01;
    assert_ok(fake_tune(world));
    ck_assert_double_le(world->now, cases[_i].budget);
    ck_assert_double_ge(world->now, cases[_i].budget * 0.8 - 1.5 * cases[_i].build);
    fake_close(world);
}
END_TEST

START_TEST(time_is_left_for_a_driver_that_compiles_again_for_the_binary)
{
    fake_world *world = fake_open(FAKE_WIDE, NULL, bowl);
    world->device.info.kind = HONE_DEVICE_CPU;
    world->build_seconds = 0.5;
    world->late_compile_seconds = 1 + 0.25 * _i;
    assert_ok(fake_tune(world));
    ck_assert_double_le(world->now, 10);
    fake_close(world);
}
END_TEST

START_TEST(a_host_knob_that_needs_a_build_is_not_taken_for_free)
{
    fake_world *world = fake_open(FAKE_FITTED, NULL, bowl);
    world->build_seconds = 0.4 + 0.15 * _i;
    assert_ok(fake_tune(world));
    ck_assert_double_le(world->now, 3);

    world->request.effort = HONE_EFFORT_EXHAUSTIVE;
    assert_ok(fake_tune(world));
    ck_assert_uint_eq(hn_tuner_trials(world->tuner), 4 * 8);
    fake_close(world);
}
END_TEST

START_TEST(a_budget_too_short_for_one_trial_still_gives_one)
{
    fake_world *world = fake_open(FAKE_WIDE, NULL, bowl);
    world->request.budget_seconds = 1e-9;
    assert_ok(fake_tune(world));
    ck_assert_uint_eq(hn_tuner_trials(world->tuner), 1);
    assert_winner(world, "wide A=1,B=1,C=1,D=1");
    fake_close(world);
}
END_TEST

static fake_behaviour level(const hn_candidate *candidate, int run)
{
    return (fake_behaviour){.microseconds = 100};
}

START_TEST(a_search_that_gains_nothing_ends_early)
{
    fake_world *world = fake_open(FAKE_WIDE, NULL, level);
    world->build_seconds = 0.001;
    assert_ok(fake_tune(world));
    ck_assert_double_le(world->now, 1.5);
    ck_assert_uint_ge(hn_tuner_trials(world->tuner), 64);
    fake_close(world);
}
END_TEST

static bool dawdle(void *user, const hone_progress *progress)
{
    fake_world *world = user;
    world->now += 64;
    ck_assert(progress->fraction >= 0 && progress->fraction <= 1);
    return true;
}

static hone_status tune_a_step(void *user, const hone_problem *problem, hn_executable *executable)
{
    fake_world *world = user;
    world->now += 16;
    return HONE_OK;
}

START_TEST(waiting_for_a_turn_a_callback_or_a_step_is_not_counted)
{
    fake_world *alone = fake_open(FAKE_WIDE, NULL, bowl);
    assert_ok(fake_tune(alone));
    fake_world *delayed = fake_open(FAKE_WIDE, NULL, bowl);
    delayed->turn_wait_seconds = 2;
    delayed->request.resolver = (hn_resolver){tune_a_step, delayed};
    delayed->request.progress = dawdle;
    delayed->request.progress_user = delayed;
    assert_ok(fake_tune(delayed));
    ck_assert_int_le(abs(delayed->builds - alone->builds), 1);
    ck_assert_double_le(delayed->ranking.search_seconds, 3);
    fake_close(alone);
    fake_close(delayed);
}
END_TEST

START_TEST(the_budget_goes_to_the_promising_variant_and_to_free_knobs)
{
    fake_world *world = fake_open(FAKE_SMALL | FAKE_WIDE, NULL, bowl);
    world->request.budget_seconds = 6;
    assert_ok(fake_tune(world));
    ck_assert_double_le(world->ranking.entries[0].median_us, 110.001);
    ck_assert_int_gt(hn_tuner_trials(world->tuner), world->builds * 3 / 2);
    int small_tried = 0;
    for (char name[] = "small A=1"; name[8] <= '4'; name[8]++)
        small_tried += fake_runs_of(world, name) > 0;
    ck_assert_int_le(small_tried, 2);
    fake_close(world);
}
END_TEST

START_TEST(a_library_competes_from_normal_effort_and_a_baseline_only_as_its_default)
{
    fake_world *world = fake_open(FAKE_SMALL | FAKE_BASELINE | FAKE_LIBRARY, NULL, bowl);
    assert_ok(fake_tune(world));
    ck_assert_int_eq(fake_runs_of(world, "library"), 0);
    ck_assert_int_gt(fake_runs_of(world, "baseline A=1"), 0);
    ck_assert_uint_eq(hn_tuner_trials(world->tuner), 5);
    ck_assert_int_eq(world->ranking.effort, HONE_EFFORT_QUICK);

    world->request.effort = HONE_EFFORT_NORMAL;
    assert_ok(fake_tune(world));
    assert_winner(world, "library");

    fake_set_length(world, 1024);
    hn_rank_nearest(world->tuner, &world->problem, &world->key, &world->ranking);
    assert_winner(world, "small A=1");
    fake_close(world);
}
END_TEST

START_TEST(builds_run_side_by_side_but_never_during_a_cpus_timings)
{
    fake_world *world = fake_open(FAKE_WIDE, NULL, bowl);
    world->device.info.kind = _i ? HONE_DEVICE_CPU : HONE_DEVICE_GPU;
    world->request.budget_seconds = 5;
    world->build_seconds = 0.05;
    world->builds_to_gather = 3;
    hn_tuner_set_build_threads(world->tuner, 4);
    assert_ok(fake_tune(world));
    ck_assert_int_ge(world->most_building, 3);
    ck_assert_int_le(world->most_building, 5);
    if (world->device.info.kind == HONE_DEVICE_CPU)
        ck_assert_int_eq(world->runs_during_builds, 0);
    fake_close(world);
}
END_TEST

void add_budget_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "budget");
    tcase_add_loop_test(tests, an_effort_keeps_to_its_budget_with_set_up_included, 0, 5);
    tcase_add_loop_test(tests, time_is_left_for_a_driver_that_compiles_again_for_the_binary, 0, 6);
    tcase_add_loop_test(tests, a_host_knob_that_needs_a_build_is_not_taken_for_free, 0, 6);
    tcase_add_test(tests, a_budget_too_short_for_one_trial_still_gives_one);
    tcase_add_test(tests, a_search_that_gains_nothing_ends_early);
    tcase_add_test(tests, waiting_for_a_turn_a_callback_or_a_step_is_not_counted);
    tcase_add_test(tests, the_budget_goes_to_the_promising_variant_and_to_free_knobs);
    tcase_add_test(tests, a_library_competes_from_normal_effort_and_a_baseline_only_as_its_default);
    tcase_add_loop_test(tests, builds_run_side_by_side_but_never_during_a_cpus_timings, 0, 2);
}
