#include "search/search.h"
#include "search/statistics.h"
#include "support/main.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const int32_t VALUES[] = {1, 2, 3, 4, 5, 6, 7, 8};

static hn_space grid(size_t axes, size_t values)
{
    hn_space space = {.axis_count = axes};
    for (size_t a = 0; a < axes; a++)
        space.axes[a] = (hn_axis){VALUES, values, false};
    return space;
}

static bool any_point(void *user, const hn_point *point)
{
    return true;
}

static bool first_two_differ(void *user, const hn_point *point)
{
    return point->at[0] != point->at[1];
}

static bool only_the_first_space(void *user, const hn_point *point)
{
    return point->space == 0;
}

/* 1 at its lowest, where every axis has its third value. */
static double bowl(const hn_point *point, size_t axes)
{
    double time = 1;
    for (size_t a = 0; a < axes; a++)
        time *= 1 + 0.1 * abs(point->at[a] - 2);
    return time;
}

static bool next(hn_search *search, hn_point *point)
{
    hn_search_outcome choice = HN_CHOICE_LOOKING;
    while (choice == HN_CHOICE_LOOKING)
        choice = hn_search_next(search, point);
    ck_assert_int_ne(choice, HN_CHOICE_NO_MEMORY);
    return choice == HN_CHOICE_MADE;
}

START_TEST(every_valid_point_is_chosen_exactly_once)
{
    const hn_space space = grid(3, 6);
    hn_search *search = hn_search_create(&space, 1, first_two_differ, NULL, (uint64_t)_i);
    /* More priors than are heeded, with repeated, invalid and failed points. */
    const hn_observation prior[] = {{{0, {1, 1, 0}}, 1},
                                    {{0, {0, 1, 2}}, 2},
                                    {{0, {0, 1, 2}}, 9},
                                    {{0, {5, 1, 2}}, INFINITY},
                                    {{0, {3, 4, 5}}, 0}};
    for (int i = 0; i < 5 * _i; i++)
        ck_assert(hn_search_add_prior(search, prior, COUNT_OF(prior)));
    bool seen[6][6][6] = {0};
    int count = 0;
    for (hn_point point; next(search, &point); count++) {
        ck_assert_int_ne(point.at[0], point.at[1]);
        ck_assert(!seen[point.at[0]][point.at[1]][point.at[2]]);
        seen[point.at[0]][point.at[1]][point.at[2]] = true;
        if (count % 7 != 0)
            ck_assert(hn_search_observe(search, &point, count % 5 ? bowl(&point, 3) : INFINITY));
    }
    ck_assert_int_eq(count, 6 * 5 * 6);
    hn_search_destroy(search);
}
END_TEST

START_TEST(a_space_without_axes_has_one_point)
{
    const hn_space space = grid(0, 0);
    hn_search *search = hn_search_create(&space, 1, any_point, NULL, 0);
    hn_point point;
    ck_assert(next(search, &point));
    ck_assert(!next(search, &point));
    hn_search_destroy(search);
}
END_TEST

static double best_in_bowl(uint64_t seed, int evaluations, hn_point *last)
{
    const hn_space space = grid(7, 8);
    hn_search *search = hn_search_create(&space, 1, any_point, NULL, seed);
    double best = INFINITY;
    for (int i = 0; i < evaluations && next(search, last); i++) {
        best = fmin(best, bowl(last, 7));
        ck_assert(hn_search_observe(search, last, bowl(last, 7)));
    }
    hn_search_destroy(search);
    return best;
}

/* Fifteen of its two million points are this good. */
START_TEST(the_model_finds_the_bottom_of_a_large_bowl)
{
    hn_point last;
    ck_assert_double_le(best_in_bowl((uint64_t)_i, 100, &last), 1.11);
}
END_TEST

/* The trials of a search of a bowl whose bottom is at `bottom` on every axis, in other units. */
static void add_bowl_as_prior(hn_search *search, int bottom)
{
    const hn_space space = grid(7, 8);
    hn_search *earlier = hn_search_create(&space, 1, any_point, NULL, 99);
    hn_observation trials[80];
    for (hn_observation *trial = trials; trial < trials + COUNT_OF(trials); trial++) {
        ck_assert(next(earlier, &trial->point));
        trial->time = 1000;
        for (size_t a = 0; a < space.axis_count; a++)
            trial->time *= 1 + 0.05 * (double)(a + 1) * abs(trial->point.at[a] - bottom);
        ck_assert(hn_search_observe(earlier, &trial->point, trial->time));
    }
    hn_search_destroy(earlier);
    ck_assert(hn_search_add_prior(search, trials, COUNT_OF(trials)));
}

static double best_with_prior(int bottom, int evaluations)
{
    const hn_space space = grid(7, 8);
    hn_search *search = hn_search_create(&space, 1, any_point, NULL, 0);
    add_bowl_as_prior(search, bottom);
    double best = INFINITY;
    hn_point point;
    for (int i = 0; i < evaluations && next(search, &point); i++) {
        best = fmin(best, bowl(&point, 7));
        ck_assert(hn_search_observe(search, &point, bowl(&point, 7)));
    }
    hn_search_destroy(search);
    return best;
}

START_TEST(a_like_prior_leads_to_the_bottom_at_once)
{
    hn_point last;
    ck_assert_double_gt(best_in_bowl(0, 6, &last), 1.5);
    ck_assert_double_le(best_with_prior(2, 6), 1.22);
}
END_TEST

START_TEST(a_misleading_prior_is_overcome)
{
    ck_assert_double_gt(best_with_prior(7, 2), 5);
    ck_assert_double_le(best_with_prior(7, 100), 1.11);
}
END_TEST

START_TEST(the_seed_decides_the_choices)
{
    hn_point first;
    hn_point again;
    hn_point other;
    best_in_bowl(1, 16, &first);
    best_in_bowl(1, 16, &again);
    best_in_bowl(2, 16, &other);
    ck_assert_mem_eq(&first, &again, sizeof first);
    ck_assert_mem_ne(&first, &other, sizeof first);
}
END_TEST

START_TEST(starts_come_first_unless_invalid_or_observed)
{
    const hn_space space = grid(2, 8);
    const hn_point starts[] = {{0, {3, 3}}, {0, {1, 2}}, {0, {4, 5}}, {0, {4, 5}}, {0, {7, 0}}};
    hn_search *search = hn_search_create(&space, 1, first_two_differ, NULL, 0);
    ck_assert(hn_search_observe(search, &starts[1], 1));
    for (int i = 0; i < COUNT_OF(starts); i++)
        ck_assert(hn_search_start_at(search, &starts[i]));

    hn_point point;
    ck_assert(next(search, &point));
    ck_assert_mem_eq(&point, &starts[2], sizeof point);
    ck_assert(next(search, &point));
    ck_assert_mem_eq(&point, &starts[4], sizeof point);
    ck_assert(!hn_search_has_starts(search));
    hn_search_destroy(search);
}
END_TEST

START_TEST(a_slow_space_gets_few_choices_but_some)
{
    const hn_space spaces[] = {grid(4, 8), grid(4, 8)};
    hn_search *search = hn_search_create(spaces, 2, any_point, NULL, 0);
    int choices[2] = {0};
    hn_point point;
    for (int i = 0; i < 60 && next(search, &point); i++) {
        choices[point.space]++;
        ck_assert(hn_search_observe(search, &point, bowl(&point, 4) * (point.space == 0 ? 4 : 1)));
    }
    ck_assert_int_ge(choices[0], 1);
    ck_assert_int_le(choices[0], 6);
    hn_search_destroy(search);
}
END_TEST

START_TEST(a_vast_empty_space_does_not_keep_the_search_going)
{
    const hn_space spaces[] = {grid(1, 3), grid(16, 8)};
    hn_search *search = hn_search_create(spaces, 2, only_the_first_space, NULL, 0);
    int count = 0;
    for (hn_point point; next(search, &point); count++)
        ck_assert(hn_search_observe(search, &point, 1));
    ck_assert_int_eq(count, 3);
    hn_search_destroy(search);
}
END_TEST

START_TEST(free_choices_change_only_free_axes)
{
    hn_space space = grid(3, 4);
    space.axes[1].is_free = true;
    hn_search *search = hn_search_create(&space, 1, any_point, NULL, 0);
    const hn_point built = {0, {3, 0, 1}};
    ck_assert(hn_search_observe(search, &built, 1));

    int count = 0;
    hn_point point;
    for (hn_search_outcome choice;
         (choice = hn_search_next_free(search, &point)) != HN_CHOICE_NONE;) {
        if (choice != HN_CHOICE_MADE)
            continue;
        ck_assert(point.at[0] == 3 && point.at[2] == 1);
        ck_assert(hn_search_observe(search, &point, 1.1));
        count++;
    }
    ck_assert_int_eq(count, 3);
    hn_search_destroy(search);
}
END_TEST

START_TEST(the_median_ignores_an_outlier)
{
    double odd[] = {10, 900, 11, 9, 12};
    const hn_summary summary = hn_summarise(odd, 5);
    ck_assert_double_eq(summary.median, 11);
    ck_assert_double_eq(summary.least, 9);
    double even[] = {4, 1, 3, 2};
    ck_assert_double_eq(hn_summarise(even, 4).median, 2.5);
    ck_assert_double_eq_tol(hn_summarise(even, 4).p90, 3.7, 1e-12);
    ck_assert_double_eq_tol(hn_normal_quantile(0.975), 1.96, 0.01);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("search");
    TCase *tests = test_case(suite, "search");
    tcase_add_loop_test(tests, every_valid_point_is_chosen_exactly_once, 0, 3);
    tcase_add_test(tests, a_space_without_axes_has_one_point);
    tcase_add_loop_test(tests, the_model_finds_the_bottom_of_a_large_bowl, 0, 3);
    tcase_add_test(tests, a_like_prior_leads_to_the_bottom_at_once);
    tcase_add_test(tests, a_misleading_prior_is_overcome);
    tcase_add_test(tests, the_seed_decides_the_choices);
    tcase_add_test(tests, starts_come_first_unless_invalid_or_observed);
    tcase_add_test(tests, a_slow_space_gets_few_choices_but_some);
    tcase_add_test(tests, a_vast_empty_space_does_not_keep_the_search_going);
    tcase_add_test(tests, free_choices_change_only_free_axes);
    tcase_add_test(tests, the_median_ignores_an_outlier);
    return suite;
}
