#include "fake.h"
#include "tuner/schedule.h"

static const hn_schedule EARLY = {.has_room = true,
                                  .has_leader = true,
                                  .seconds_left = 10,
                                  .seconds_spent = 1,
                                  .build_seconds = 1};

START_TEST(a_gpu_builds_while_it_times_and_a_cpu_does_not)
{
    hn_schedule now = EARLY;
    now.held = 1;
    ck_assert_int_eq(hn_next_action(&now), HN_TRY_BUILT);
    now.overlaps = true;
    ck_assert_int_eq(hn_next_action(&now), HN_ORDER_BUILD);
    now.has_room = false;
    now.running = 1;
    ck_assert_int_eq(hn_next_action(&now), HN_TRY_FREE);
}
END_TEST

START_TEST(past_the_budget_only_a_first_answer_is_worth_a_build)
{
    hn_schedule now = EARLY;
    now.seconds_left = -1;
    now.has_starts = true;
    ck_assert_int_eq(hn_next_action(&now), HN_FINISH);
    now.has_leader = false;
    ck_assert_int_eq(hn_next_action(&now), HN_ORDER_BUILD);
}
END_TEST

void add_schedule_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "schedule");
    tcase_add_test(tests, a_gpu_builds_while_it_times_and_a_cpu_does_not);
    tcase_add_test(tests, past_the_budget_only_a_first_answer_is_worth_a_build);
}
