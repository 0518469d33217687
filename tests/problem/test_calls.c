/* Attributes, keys and knobs: all that is decided before OpenCL is called. */
#include "problem/key.h"
#include "problem/recipe.h"
#include "support/axpy.h"

#include <math.h>
#include <stdlib.h>

static hn_registry *registry;

static const char *const edges[] = {"clamp", "wrap", NULL};
static const hone_attr_def attrs[] = {
    HONE_ATTR("radius", HONE_ATTR_INT, HONE_ATTR_REQUIRED | HONE_ATTR_KEY_ROUNDED, 0),
    HONE_ATTR("gamma", HONE_ATTR_REAL, 0, 1),
    HONE_ATTR("taps", HONE_ATTR_INTS, 0, 0),
    HONE_ATTR("slider", HONE_ATTR_REAL, HONE_ATTR_KEY_NONE, 0),
    HONE_ATTR("exact", HONE_ATTR_BOOL, 0, 0),
    HONE_CHOICE_ATTR("edge", edges, 0),
    HONE_END};

static void open_registry(void)
{
    hone_operator op = test_axpy;
    op.attrs = attrs;
    op.bucket = NULL;
    assert_ok(hn_registry_create((const hone_operator *const[]){&op, NULL}, &registry));
}

static void close_registry(void)
{
    hn_registry_destroy(registry);
}

static hone_status make(hone_problem *problem, const hone_tensor *x, const hone_tensor *y,
                        const hone_attr *given, size_t count)
{
    const hone_tensor *operands[] = {x, y};
    hone_call call = hone_make_call("test.axpy", operands, 2, given, count);
    return hn_problem_infer(problem, hn_registry_find(registry, "test.axpy"), &call);
}

START_TEST(a_key_is_readable_and_holds_its_extents)
{
    hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(100, 30));
    hone_attr given[] = {hone_int("radius", 5), hone_real("gamma", 0.75),
                         hone_ints("taps", SHAPE(3, 4)), hone_choice("edge", "wrap")};
    hone_problem problem;
    hn_key key;
    assert_ok(make(&problem, &x, &x, given, 4));
    hn_make_key(&problem, &key);
    ck_assert_str_eq(
        key.bucket,
        "x.type=f32 x.0=128 x.1=32 x.layout=01 x.vector=2 y.type=f32 y.layout=01 y.vector=2 "
        "radius=8 gamma=0x3p-2 taps=3 taps=4 exact=0 edge=wrap y=x");
    ck_assert_int_eq(key.extent_count, 3);
    ck_assert(key.extents[0] == 128 && key.extents[1] == 32 && key.extents[2] == 8);

    char *json = hn_problem_to_json(&problem);
    ck_assert_str_eq(json,
                     "{\"op\":\"test.axpy\",\"tensors\":{\"x\":{\"dtype\":\"f32\",\"shape\":[100,"
                     "30]},\"y\":{\"alias\":\"x\"}},"
                     "\"attrs\":{\"radius\":5,\"gamma\":0.75,\"taps\":[3,4],\"edge\":\"wrap\"}}");
    free(json);
}
END_TEST

static bool shares_the_key(hone_tensor x, hone_attr changed)
{
    hone_tensor usual = hone_dense(NULL, HONE_F32, SHAPE(100, 32));
    hone_attr given[] = {hone_int("radius", 5), changed};
    hone_problem problems[2];
    hn_key keys[2];
    assert_ok(make(&problems[0], &usual, NULL, given, 1));
    assert_ok(make(&problems[1], &x, NULL, given, 2));
    hn_make_key(&problems[0], &keys[0]);
    hn_make_key(&problems[1], &keys[1]);
    ck_assert((keys[0].id == keys[1].id) ==
              (hn_bucket_hash(&problems[0]) == hn_bucket_hash(&problems[1])));
    return keys[0].id == keys[1].id;
}

START_TEST(the_default_bucket_tells_apart_what_matters)
{
    hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(100, 32));
    hone_tensor wide = hone_dense(NULL, HONE_F32, SHAPE(100, 40));
    hone_tensor columns = hone_dense(NULL, HONE_F32, SHAPE(32, 100));
    hone_attr slider = hone_real("slider", 0.3);
    ck_assert(shares_the_key(hone_dense(NULL, HONE_F32, SHAPE(127, 28)), slider));
    ck_assert(shares_the_key(x, hone_real("gamma", 1)));
    ck_assert(!shares_the_key(hone_dense(NULL, HONE_F32, SHAPE(129, 32)), slider));
    ck_assert(!shares_the_key(hone_dense(NULL, HONE_F32, SHAPE(100, 31)), slider));
    ck_assert(!shares_the_key(hone_slice(&wide, 1, 0, 32), slider));
    ck_assert(!shares_the_key(hone_transpose(&columns, 0, 1), slider));
    ck_assert(!shares_the_key(x, hone_real("gamma", 1.0000001)));
    ck_assert(!shares_the_key(x, hone_bool("exact", true)));
    ck_assert(!shares_the_key(x, hone_choice("edge", "wrap")));
    ck_assert(!shares_the_key(x, hone_int("taps", 3)));
}
END_TEST

START_TEST(a_bad_attribute_is_named_with_its_rule)
{
    const struct {
        hone_attr attr;
        const char *message;
    } cases[] = {
        {hone_int("radios", 1), "no attribute \"radios\"; it has radius, gamma"},
        {hone_int(NULL, 1), "no attribute"},
        {hone_int("radius", 1), "radius is given twice"},
        {hone_real("gamma", NAN), "gamma must be a finite number"},
        {hone_choice("gamma", "wrap"), "gamma must be a finite number"},
        {hone_int("exact", 2), "exact must be true or false"},
        {hone_ints("taps", 9, (int64_t[9]){0}), "taps must be a list of at most 8"},
        {hone_choice("edge", "mirror"), "edge is \"mirror\"; it must be one of clamp, wrap"},
    };
    hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(4));
    hone_problem problem;
    for (int at = 0; at < COUNT_OF(cases); at++) {
        hone_attr given[] = {hone_int("radius", 1), cases[at].attr};
        assert_fails(make(&problem, &x, NULL, given, 2), HONE_ERROR_ARGUMENT, cases[at].message);
    }
    assert_fails(make(&problem, &x, NULL, NULL, 0), HONE_ERROR_ARGUMENT,
                 "test.axpy: the attribute radius is required");
}
END_TEST

START_TEST(knob_text_is_parsed_strictly)
{
    hn_candidate candidate =
        hn_fallback_candidate(hn_registry_find(registry, "test.axpy")->variants[0]);
    char text[HN_KNOBS_TEXT_BYTES];
    assert_ok(hn_parse_knobs("GROUP=64", true, &candidate));
    hn_format_knobs(&candidate, text);
    ck_assert_str_eq(text, "GROUP=64");

    static const char *const cases[][2] = {{"GROUP=48", "must be one of 32, 64"},
                                           {"GROUP=64 -DEVIL", "must be one of"},
                                           {"GROUP=4294967360", "must be one of"},
                                           {"GROUP", "must be one of"},
                                           {"GROUP=32,GROUP=64", "given twice"},
                                           {"TILE=1", "no knob \"TILE\"; it has GROUP"},
                                           {"", "GROUP has no value"}};
    for (int at = 0; at < COUNT_OF(cases); at++)
        assert_fails(hn_parse_knobs(cases[at][0], true, &candidate), HONE_ERROR_ARGUMENT,
                     cases[at][1]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("calls");
    TCase *tests = test_case(suite, "calls");
    tcase_add_checked_fixture(tests, open_registry, close_registry);
    tcase_add_test(tests, a_key_is_readable_and_holds_its_extents);
    tcase_add_test(tests, the_default_bucket_tells_apart_what_matters);
    tcase_add_test(tests, a_bad_attribute_is_named_with_its_rule);
    tcase_add_test(tests, knob_text_is_parsed_strictly);
    return suite;
}
