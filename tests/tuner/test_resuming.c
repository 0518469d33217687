/* What the cache's results do for later tuning and for misses. */
#include "fake.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static char folder[] = "/tmp/hone-tuner-XXXXXX";
static char cache_path[sizeof folder + 16];

static void make_folder(void)
{
    (void)snprintf(folder, sizeof folder, "/tmp/hone-tuner-XXXXXX");
    ck_assert_ptr_nonnull(mkdtemp(folder));
    (void)snprintf(cache_path, sizeof cache_path, "%s/cache.db", folder);
}

static void remove_folder(void)
{
    (void)unlink(cache_path);
    (void)rmdir(folder);
}

/* `small` is fastest at A=3; `tiny` and any added variant are faster still. */
static fake_behaviour steady(const hn_candidate *candidate, int run)
{
    if (!fake_is(candidate, "small"))
        return (fake_behaviour){.microseconds = 50};
    return (fake_behaviour){.microseconds = 100 + 30 * abs(candidate->knobs[0] - 3)};
}

static fake_behaviour best_is_wrong(const hn_candidate *candidate, int run)
{
    fake_behaviour behaviour = steady(candidate, run);
    behaviour.is_wrong = candidate->knobs[0] == 3;
    return behaviour;
}

static void rank_exact(fake_world *world)
{
    hn_rank_exact(world->tuner, &world->problem, &world->key, &world->ranking);
}

static void rank_nearest(fake_world *world)
{
    hn_rank_nearest(world->tuner, &world->problem, &world->key, &world->ranking);
}

START_TEST(a_tuned_key_is_left_alone_unless_forced)
{
    fake_world *world = fake_open(FAKE_SMALL, NULL, steady);
    assert_ok(fake_tune(world));
    fake_set_length(world, 508);
    assert_ok(fake_tune(world));
    ck_assert_int_eq(world->builds, 0);
    assert_winner(world, "small A=3");

    world->request.force = true;
    assert_ok(fake_tune(world));
    ck_assert_uint_eq(hn_tuner_trials(world->tuner), 8);
    fake_close(world);
}
END_TEST

static bool stop_after_two(void *user, const hone_progress *progress)
{
    return progress->trials < 2;
}

START_TEST(cancelled_work_is_kept_and_more_effort_repeats_no_trial)
{
    fake_world *world = fake_open(FAKE_SMALL, NULL, steady);
    world->request.progress = stop_after_two;
    assert_fails(fake_tune(world), HONE_ERROR_CANCELLED, "cancelled");
    rank_exact(world);
    ck_assert_int_gt(world->ranking.count, 0);
    ck_assert_int_eq(world->ranking.effort, 0);

    world->request.progress = NULL;
    assert_ok(fake_tune(world));
    world->request.effort = HONE_EFFORT_EXHAUSTIVE;
    assert_ok(fake_tune(world));
    assert_winner(world, "small A=3");
    ck_assert_int_eq(world->ranking.effort, HONE_EFFORT_EXHAUSTIVE);
    ck_assert_uint_eq(hn_tuner_trials(world->tuner), 4);
    fake_close(world);
}
END_TEST

START_TEST(a_new_variant_reopens_the_search_while_the_old_winner_serves)
{
    fake_world *world = fake_open(FAKE_SMALL, NULL, steady);
    assert_ok(fake_tune(world));
    fake_add_variant(world, "mine.new");
    rank_exact(world);
    assert_winner(world, "small A=3");
    ck_assert_int_eq(world->ranking.effort, 0);

    assert_ok(fake_tune(world));
    assert_winner(world, "mine.new");
    ck_assert_uint_eq(hn_tuner_trials(world->tuner), 5);
    fake_close(world);
}
END_TEST

START_TEST(a_new_driver_or_bucket_starts_from_the_known_winner)
{
    fake_world *world = fake_open(FAKE_SMALL, NULL, steady);
    assert_ok(fake_tune(world));
    if (_i == 0) {
        world->device.info.driver = "2";
        rank_exact(world);
        assert_winner(world, "small A=3");
        ck_assert_int_eq(world->ranking.effort, 0);
    } else {
        fake_set_length(world, 2048);
    }
    world->request.budget_seconds = 0.5;
    assert_ok(fake_tune(world));
    ck_assert_int_le(world->builds, 3);
    ck_assert_int_eq(world->runs[6].knobs[0], 3);
    assert_winner(world, "small A=3");
    fake_close(world);
}
END_TEST

START_TEST(a_candidate_that_was_wrong_anywhere_in_the_bucket_stays_out)
{
    fake_world *world = fake_open(FAKE_SMALL, NULL, best_is_wrong);
    assert_ok(fake_tune(world));
    fake_set_length(world, 508);
    world->behave = steady;
    world->request.effort = HONE_EFFORT_NORMAL;
    world->request.force = _i;
    assert_ok(fake_tune(world));
    ck_assert_int_gt(fake_runs_of(world, "small A=2"), 0);
    ck_assert_int_eq(fake_runs_of(world, "small A=3"), 0);
    fake_close(world);
}
END_TEST

START_TEST(background_results_are_measured_again_offline)
{
    fake_world *world = fake_open(FAKE_SMALL, NULL, steady);
    world->request.background = true;
    assert_ok(fake_tune(world));
    ck_assert(world->ranking.background);
    assert_ok(fake_tune(world));
    ck_assert_uint_eq(hn_tuner_trials(world->tuner), 4);

    world->request.background = false;
    assert_ok(fake_tune(world));
    ck_assert(!world->ranking.background);
    ck_assert_uint_eq(hn_tuner_trials(world->tuner), 8);
    fake_close(world);
}
END_TEST

START_TEST(tuning_one_variant_neither_settles_the_key_nor_unseats_a_faster_one)
{
    fake_world *world = fake_open(FAKE_SMALL | FAKE_TINY, NULL, steady);
    world->request.only_variant = hn_find_variant(world->problem.op, "tiny");
    assert_ok(fake_tune(world));
    ck_assert_uint_eq(hn_tuner_trials(world->tuner), 1);
    ck_assert_int_eq(world->ranking.effort, 0);

    world->request.only_variant = hn_find_variant(world->problem.op, "small");
    world->request.effort = HONE_EFFORT_NORMAL;
    assert_ok(fake_tune(world));
    assert_winner(world, "tiny");
    fake_close(world);
}
END_TEST

START_TEST(a_miss_takes_the_nearest_winner_that_accepts_it)
{
    fake_world *world = fake_open(FAKE_SMALL | FAKE_TINY, NULL, steady);
    assert_ok(fake_tune(world));
    fake_set_length(world, 1 << 20);
    assert_ok(fake_tune(world));

    world->builds = 0;
    fake_set_length(world, 64);
    rank_nearest(world);
    assert_winner(world, "tiny");
    fake_set_length(world, 2048);
    rank_nearest(world);
    assert_winner(world, "small A=3");
    ck_assert_int_eq(world->builds, 0);
    fake_close(world);
}
END_TEST

static fake_behaviour gains_much(const hn_candidate *candidate, int run)
{
    return (fake_behaviour){.microseconds = candidate->knobs[0] == 4 ? 50 : 100};
}

static fake_behaviour gains_little(const hn_candidate *candidate, int run)
{
    return (fake_behaviour){.microseconds = candidate->knobs[0] == 4 ? 95 : 100};
}

START_TEST(a_winner_lends_its_knobs_only_nearby_and_if_they_beat_the_suggestion)
{
    const bool gains = _i % 2;
    const bool is_near = _i / 2;
    fake_world *world = fake_open(FAKE_FITTED, NULL, gains ? gains_much : gains_little);
    world->request.effort = HONE_EFFORT_EXHAUSTIVE;
    assert_ok(fake_tune(world));
    fake_set_length(world, is_near ? 2048 : 4096);
    rank_nearest(world);
    ck_assert_int_eq(world->ranking.count, 1);
    ck_assert_int_eq(world->ranking.entries[0].candidate.knobs[0], 4);
    ck_assert_int_eq(world->ranking.entries[0].is_refitted, !(gains && is_near));
    fake_close(world);
}
END_TEST

START_TEST(a_baseline_that_won_on_a_small_problem_does_not_serve_a_huge_one)
{
    fake_world *world = fake_open(FAKE_SMALL | FAKE_BASELINE, NULL, steady);
    assert_ok(fake_tune(world));
    fake_set_length(world, 1024);
    rank_nearest(world);
    assert_winner(world, "baseline A=1");
    fake_set_length(world, 1 << 20);
    rank_nearest(world);
    ck_assert_int_eq(world->ranking.count, 0);
    fake_close(world);
}
END_TEST

START_TEST(a_card_of_the_same_architecture_lends_its_winner)
{
    fake_world *world = fake_open(FAKE_SMALL, NULL, steady);
    assert_ok(fake_tune(world));
    world->device.info.name = "larger card";
    rank_nearest(world);
    assert_winner(world, "small A=3");
    ck_assert_uint_eq(world->ranking.entries[0].examined_build, 0);

    world->device.info.architecture = "another";
    rank_nearest(world);
    ck_assert_int_eq(world->ranking.count, 0);
    fake_close(world);
}
END_TEST

static fake_behaviour valley(const hn_candidate *candidate, int run)
{
    const int32_t *knobs = candidate->knobs;
    return (fake_behaviour){
        .microseconds = 100 + 20 * (abs(knobs[0] - 6) + abs(knobs[1] - 3) + abs(knobs[2] - 5))};
}

/* Its bottom is a step away, so the other's winner alone does not find it. */
static fake_behaviour next_valley(const hn_candidate *candidate, int run)
{
    hn_candidate moved = *candidate;
    moved.knobs[2]++;
    return valley(&moved, run);
}

enum { NO_PRIOR, SAME_BUCKET, OTHER_BUCKET, OTHER_KIND, SAME_DEVICE, PRIOR_CASES };

START_TEST(a_shipped_cache_guides_a_short_search)
{
    fake_world *world = fake_open(FAKE_WIDE, cache_path, valley);
    if (_i != SAME_DEVICE) {
        world->device.info.vendor = "another vendor";
        world->device.info.architecture = "another architecture";
        world->device.info.name = "another card";
    }
    if (_i == OTHER_KIND)
        world->device.info.kind = HONE_DEVICE_CPU;
    if (_i == OTHER_BUCKET || _i == SAME_DEVICE)
        fake_set_length(world, 4096);
    world->request.effort = HONE_EFFORT_NORMAL;
    world->request.budget_seconds = 6;
    assert_ok(fake_tune(world));
    fake_close(world);

    if (_i != NO_PRIOR)
        setenv("HONE_READ_ONLY_CACHES", cache_path, 1);
    world = fake_open(FAKE_WIDE, NULL, next_valley);
    unsetenv("HONE_READ_ONLY_CACHES");
    world->request.budget_seconds = 1.2;
    assert_ok(fake_tune(world));
    ck_assert_int_le(world->builds, 11);
    const double best = next_valley(&world->ranking.entries[0].candidate, 0).microseconds;
    if (_i == NO_PRIOR)
        ck_assert_double_gt(best, 120);
    else
        ck_assert_double_eq(best, 100);
    fake_close(world);
}
END_TEST

static bool let_the_holder_finish(void *user, const hone_progress *progress)
{
    fake_world *holder = user;
    assert_ok(fake_tune(holder));
    return true;
}

START_TEST(a_claimed_key_is_tuned_once)
{
    fake_world *holder = fake_open(FAKE_SMALL, cache_path, steady);
    fake_world *waiter = fake_open(FAKE_SMALL, cache_path, steady);
    ck_assert(hn_store_claim(holder->store, &holder->key, &holder->device.info, 600));
    waiter->request.no_wait = true;
    assert_fails(fake_tune(waiter), HONE_ERROR_TIMEOUT, "another process");

    waiter->request.no_wait = false;
    waiter->request.progress = let_the_holder_finish;
    waiter->request.progress_user = holder;
    assert_ok(fake_tune(waiter));
    assert_winner(waiter, "small A=3");
    ck_assert_uint_eq(hn_tuner_trials(waiter->tuner), 0);
    fake_close(holder);
    fake_close(waiter);
}
END_TEST

static fake_behaviour best_kills(const hn_candidate *candidate, int run)
{
    fake_behaviour behaviour = steady(candidate, run);
    behaviour.kills_process = candidate->knobs[0] == 3;
    return behaviour;
}

static bool survives_tuning_in_a_child(void)
{
    const pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0)
        _exit(fake_tune(fake_open(FAKE_SMALL, cache_path, best_kills)) == HONE_OK ? 0 : 2);
    int status = 0;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return status == 0;
}

START_TEST(two_deaths_ban_a_candidate_until_forced)
{
    ck_assert(!survives_tuning_in_a_child());
    ck_assert(!survives_tuning_in_a_child());
    ck_assert(survives_tuning_in_a_child());

    fake_world *world = fake_open(FAKE_SMALL, cache_path, steady);
    ck_assert_int_eq(fake_stored_status(world, "small A=3"), HONE_TRIAL_CRASHED);
    world->request.force = true;
    assert_ok(fake_tune(world));
    assert_winner(world, "small A=3");
    fake_close(world);
}
END_TEST

static fake_behaviour is_interrupted(const hn_candidate *candidate, int run)
{
    return (fake_behaviour){.microseconds = 50, .kills_process = true};
}

START_TEST(deaths_never_ban_the_last_candidate)
{
    for (int death = 0; death < 2; death++) {
        const pid_t child = fork();
        if (child == 0)
            _exit(fake_tune(fake_open(FAKE_TINY, cache_path, is_interrupted)) == HONE_OK ? 0 : 2);
        ck_assert_int_eq(waitpid(child, NULL, 0), child);
    }
    fake_world *world = fake_open(FAKE_TINY, cache_path, steady);
    assert_ok(fake_tune(world));
    ck_assert(fake_is(&world->ranking.entries[0].candidate, "tiny"));
    fake_close(world);
}
END_TEST

void add_resuming_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "resuming");
    tcase_add_checked_fixture(tests, make_folder, remove_folder);
    tcase_add_test(tests, a_tuned_key_is_left_alone_unless_forced);
    tcase_add_test(tests, cancelled_work_is_kept_and_more_effort_repeats_no_trial);
    tcase_add_test(tests, a_new_variant_reopens_the_search_while_the_old_winner_serves);
    tcase_add_loop_test(tests, a_new_driver_or_bucket_starts_from_the_known_winner, 0, 2);
    tcase_add_loop_test(tests, a_candidate_that_was_wrong_anywhere_in_the_bucket_stays_out, 0, 2);
    tcase_add_test(tests, background_results_are_measured_again_offline);
    tcase_add_test(tests, tuning_one_variant_neither_settles_the_key_nor_unseats_a_faster_one);
    tcase_add_test(tests, a_miss_takes_the_nearest_winner_that_accepts_it);
    tcase_add_loop_test(tests, a_winner_lends_its_knobs_only_nearby_and_if_they_beat_the_suggestion,
                        0, 4);
    tcase_add_test(tests, a_baseline_that_won_on_a_small_problem_does_not_serve_a_huge_one);
    tcase_add_loop_test(tests, a_shipped_cache_guides_a_short_search, 0, PRIOR_CASES);
    tcase_add_test(tests, a_card_of_the_same_architecture_lends_its_winner);
    tcase_add_test(tests, a_claimed_key_is_tuned_once);
    tcase_add_test(tests, two_deaths_ban_a_candidate_until_forced);
    tcase_add_test(tests, deaths_never_ban_the_last_candidate);
}
