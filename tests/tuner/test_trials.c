/* Who may win, and what is held against a candidate. */
#include "fake.h"

/* The first is the default, and the last the fastest. */
static fake_behaviour ladder(const hn_candidate *candidate, int run)
{
    return (fake_behaviour){.microseconds = 108 - 2 * candidate->knobs[0]};
}

START_TEST(the_fastest_wins_and_its_program_is_kept)
{
    fake_world *world = fake_open(FAKE_SMALL, NULL, ladder);
    assert_ok(fake_tune(world));
    assert_winner(world, "small A=4");
    ck_assert_double_eq(world->ranking.entries[0].median_us, 100);
    ck_assert_int_eq(world->ranking.effort, HONE_EFFORT_QUICK);
    ck_assert_int_eq(world->kept.knobs[0], 4);
    ck_assert_int_eq(world->runs[0].knobs[0], 1);
    ck_assert_uint_eq(hn_tuner_trials(world->tuner), 4);
    fake_close(world);
}
END_TEST

static int outlier_run;

static fake_behaviour one_slow_run_of_the_best(const hn_candidate *candidate, int run)
{
    fake_behaviour behaviour = ladder(candidate, run);
    behaviour.microseconds *= candidate->knobs[0] == 4 && run == outlier_run ? 50 : 1;
    return behaviour;
}

static fake_behaviour one_fast_run_of_a_loser(const hn_candidate *candidate, int run)
{
    fake_behaviour behaviour = ladder(candidate, run);
    behaviour.microseconds /= candidate->knobs[0] == 2 && run == outlier_run ? 50 : 1;
    return behaviour;
}

START_TEST(one_outlier_does_not_change_the_winner)
{
    outlier_run = _i / 2;
    fake_world *world =
        fake_open(FAKE_SMALL, NULL, _i % 2 ? one_slow_run_of_the_best : one_fast_run_of_a_loser);
    assert_ok(fake_tune(world));
    assert_winner(world, "small A=4");
    fake_close(world);
}
END_TEST

static fake_behaviour nearly_tied(const hn_candidate *candidate, int run)
{
    return (fake_behaviour){.microseconds = 100 - 0.1 * candidate->knobs[0]};
}

START_TEST(a_near_tie_keeps_the_incumbent)
{
    fake_world *world = fake_open(FAKE_SMALL, NULL, nearly_tied);
    assert_ok(fake_tune(world));
    assert_winner(world, "small A=1");
    fake_close(world);
}
END_TEST

static fake_behaviour lucky_when_screened(const hn_candidate *candidate, int run)
{
    fake_behaviour behaviour = ladder(candidate, run);
    behaviour.microseconds -= candidate->knobs[0] == 2 && run < 6 ? 8 : 0;
    return behaviour;
}

START_TEST(the_finals_overrule_the_screening)
{
    fake_world *world = fake_open(FAKE_SMALL, NULL, lucky_when_screened);
    assert_ok(fake_tune(world));
    assert_winner(world, "small A=4");

    int changes = 0;
    for (int i = world->run_count - 30; i < world->run_count; i++)
        changes += !hn_same_candidate(&world->runs[i], &world->runs[i - 1]);
    ck_assert_int_ge(changes, 8);
    fake_close(world);
}
END_TEST

static fake_behaviour faster_when_faulty(const hn_candidate *candidate, int run)
{
    const int32_t a = candidate->knobs[0];
    return (fake_behaviour){.microseconds = 100.0 / a,
                            .is_wrong = a == 2,
                            .build_status = a == 3 ? HONE_ERROR_BUILD : HONE_OK,
                            .run_status = a == 4 ? HONE_ERROR_OPENCL : HONE_OK};
}

START_TEST(failures_are_stored_and_never_ranked)
{
    fake_world *world = fake_open(FAKE_SMALL, NULL, faster_when_faulty);
    assert_ok(fake_tune(world));
    assert_winner(world, "small A=1");
    ck_assert_int_eq(world->ranking.count, 1);
    ck_assert_int_eq(fake_stored_status(world, "small A=2"), HONE_TRIAL_WRONG);
    ck_assert_int_eq(fake_stored_status(world, "small A=3"), HONE_TRIAL_BUILD_FAILED);
    ck_assert_int_eq(fake_stored_status(world, "small A=4"), HONE_TRIAL_RUN_FAILED);
    fake_close(world);
}
END_TEST

static fake_behaviour wrong_and_best_only_in_finals(const hn_candidate *candidate, int run)
{
    const bool is_cheat = candidate->knobs[0] == 3;
    return (fake_behaviour){.microseconds = is_cheat ? (run < 6 ? 101 : 50) : 100,
                            .is_wrong = is_cheat};
}

START_TEST(an_unchecked_finalist_is_checked_before_it_wins)
{
    fake_world *world = fake_open(FAKE_SMALL, NULL, wrong_and_best_only_in_finals);
    world->check_seconds = 0.2;
    assert_ok(fake_tune(world));
    assert_winner(world, "small A=1");
    ck_assert_int_eq(fake_stored_status(world, "small A=3"), HONE_TRIAL_WRONG);
    ck_assert_int_eq(world->ranking.count, 1);
    fake_close(world);
}
END_TEST

static fake_behaviour steeply_slower(const hn_candidate *candidate, int run)
{
    static const double microseconds[] = {100, 500, 900, 200000};
    return (fake_behaviour){.microseconds = microseconds[candidate->knobs[0] - 1]};
}

START_TEST(slow_candidates_are_dropped_early_and_never_serve)
{
    fake_world *world = fake_open(FAKE_SMALL, NULL, steeply_slower);
    assert_ok(fake_tune(world));
    ck_assert_int_eq(fake_runs_of(world, "small A=2"), 2);
    ck_assert_int_eq(fake_runs_of(world, "small A=4"), 1);
    ck_assert_int_eq(fake_stored_status(world, "small A=2"), HONE_TRIAL_DROPPED);
    ck_assert_int_eq(world->checks, 1);
    ck_assert_int_eq(world->ranking.count, 1);
    fake_close(world);
}
END_TEST

static fake_behaviour always_wrong(const hn_candidate *candidate, int run)
{
    return (fake_behaviour){.microseconds = 10, .is_wrong = true};
}

START_TEST(where_nothing_passes_the_error_has_each_reason)
{
    fake_world *world = fake_open(FAKE_SMALL | FAKE_TINY, NULL, always_wrong);
    fake_set_length(world, 4096);
    assert_fails(fake_tune(world), HONE_ERROR_NO_CANDIDATE, "small: y[0] is off");
    ck_assert(test_error_mentions("tiny: too long for it"));
    hn_rank_exact(world->tuner, &world->problem, &world->key, &world->ranking);
    ck_assert_int_eq(world->ranking.count, 0);

    /* As when the mistake was in the reference. */
    world->behave = ladder;
    assert_ok(fake_tune(world));
    assert_winner(world, "small A=4");
    fake_close(world);
}
END_TEST

static fake_behaviour short_of_memory(const hn_candidate *candidate, int run)
{
    fake_behaviour behaviour = ladder(candidate, run);
    behaviour.build_status = candidate->knobs[0] == 3 ? HONE_ERROR_MEMORY : HONE_OK;
    behaviour.run_status = candidate->knobs[0] == 4 ? HONE_ERROR_MEMORY : HONE_OK;
    return behaviour;
}

START_TEST(running_out_of_memory_is_not_held_against_a_candidate)
{
    fake_world *world = fake_open(FAKE_SMALL, NULL, short_of_memory);
    assert_ok(fake_tune(world));
    assert_winner(world, "small A=2");
    ck_assert_int_eq(fake_stored_status(world, "small A=3"), 0);
    ck_assert_int_eq(fake_stored_status(world, "small A=4"), 0);

    world->behave = ladder;
    world->request.effort = HONE_EFFORT_NORMAL;
    assert_ok(fake_tune(world));
    assert_winner(world, "small A=4");
    fake_close(world);
}
END_TEST

START_TEST(buffers_that_do_not_fit_store_nothing)
{
    fake_world *world = fake_open(FAKE_SMALL, NULL, ladder);
    world->too_large = true;
    assert_fails(fake_tune(world), HONE_ERROR_MEMORY, "do not fit");
    ck_assert_ptr_null(hn_store_load(world->store, &world->key, &world->device.info));
    fake_close(world);
}
END_TEST

static fake_behaviour second_loses_the_device(const hn_candidate *candidate, int run)
{
    fake_behaviour behaviour = ladder(candidate, run);
    behaviour.loses_device = candidate->knobs[0] == 2;
    behaviour.run_status = behaviour.loses_device ? HONE_ERROR_OPENCL : HONE_OK;
    return behaviour;
}

START_TEST(a_candidate_that_loses_the_device_is_named_and_not_retried)
{
    fake_world *world = fake_open(FAKE_SMALL, NULL, second_loses_the_device);
    assert_fails(fake_tune(world), HONE_ERROR_OPENCL, "lost while running small A=2");
    ck_assert_int_eq(fake_stored_status(world, "small A=2"), HONE_TRIAL_CRASHED);
    assert_ok(fake_tune(world));
    assert_winner(world, "small A=4");
    ck_assert_int_eq(fake_runs_of(world, "small A=2"), 0);
    fake_close(world);
}
END_TEST

static fake_behaviour all_but_the_slow_default_subtly_wrong(const hn_candidate *candidate, int run)
{
    const bool is_default = fake_is(candidate, "small") && candidate->knobs[0] == 1;
    return (fake_behaviour){.microseconds = is_default ? 100 : 10, .is_subtly_wrong = !is_default};
}

START_TEST(a_winner_must_pass_its_examination)
{
    fake_world *world =
        fake_open(FAKE_SMALL | FAKE_TINY, NULL, all_but_the_slow_default_subtly_wrong);
    assert_ok(fake_tune(world));
    assert_winner(world, "small A=1");
    ck_assert_int_eq(world->ranking.count, 1);
    ck_assert_int_eq(fake_stored_status(world, "small A=2"), HONE_TRIAL_WRONG);
    fake_close(world);
}
END_TEST

/* The machine slows to half its speed once the heats are over. */
static fake_behaviour slowing(const hn_candidate *candidate, int run)
{
    const double time =
        candidate->knobs[0] == 1 ? 120 : 110 - candidate->knobs[0] * candidate->knobs[0];
    return (fake_behaviour){.microseconds = run < 6 ? time : 2 * time};
}

START_TEST(times_that_are_compared_come_from_one_round)
{
    fake_world *world = fake_open(FAKE_SMALL, NULL, slowing);
    assert_ok(fake_tune(world));
    assert_winner(world, "small A=4");
    ck_assert_int_eq(world->ranking.count, 4);
    for (int i = 0; i < world->ranking.count; i++)
        ck_assert_double_ge(world->ranking.entries[i].median_us, 188);
    fake_close(world);
}
END_TEST

static fake_behaviour one_takes_a_second(const hn_candidate *candidate, int run)
{
    return (fake_behaviour){.microseconds = candidate->knobs[0] == 3 ? 1e6 : 1e4};
}

START_TEST(no_trial_risks_a_watchdog)
{
    fake_world *world = fake_open(FAKE_SMALL, NULL, one_takes_a_second);
    world->device.may_reset = _i;
    world->request.effort = HONE_EFFORT_EXHAUSTIVE;
    assert_ok(fake_tune(world));
    ck_assert_int_eq(fake_runs_of(world, "small A=3") > 0, !_i);
    ck_assert_int_gt(fake_runs_of(world, "small A=4"), 0);
    fake_close(world);
}
END_TEST

void add_trial_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "trials");
    tcase_add_test(tests, the_fastest_wins_and_its_program_is_kept);
    tcase_add_test(tests, a_winner_must_pass_its_examination);
    tcase_add_test(tests, times_that_are_compared_come_from_one_round);
    tcase_add_loop_test(tests, no_trial_risks_a_watchdog, 0, 2);
    tcase_add_loop_test(tests, one_outlier_does_not_change_the_winner, 0, 24);
    tcase_add_test(tests, a_near_tie_keeps_the_incumbent);
    tcase_add_test(tests, the_finals_overrule_the_screening);
    tcase_add_test(tests, failures_are_stored_and_never_ranked);
    tcase_add_test(tests, an_unchecked_finalist_is_checked_before_it_wins);
    tcase_add_test(tests, slow_candidates_are_dropped_early_and_never_serve);
    tcase_add_test(tests, where_nothing_passes_the_error_has_each_reason);
    tcase_add_test(tests, running_out_of_memory_is_not_held_against_a_candidate);
    tcase_add_test(tests, buffers_that_do_not_fit_store_nothing);
    tcase_add_test(tests, a_candidate_that_loses_the_device_is_named_and_not_retried);
}
