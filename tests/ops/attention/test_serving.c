/* What serving a model needs of attention: lengths, windows, caps, sinks, masks and large heads. */
#include "support/personas.h"
#include "support/variants.h"

#include <math.h>

enum { Q, K, V, MASK, Y, LENGTHS, SINKS };
enum { DEPTH = 16, KEYS = 300 };

typedef struct operands {
    hone_tensor of[SINKS + 1];
} operands;

/* As llama.cpp has them: f32 queries and results, beside a cache in f16. */
static variant_test make_test(operands *given, int64_t batches, int64_t heads, int64_t queries,
                              int64_t depth, int64_t value_depth)
{
    const int64_t key_heads = heads > 1 ? 2 : 1;
    *given =
        (operands){{[Q] = hone_dense(NULL, HONE_F32, SHAPE(batches, heads, queries, depth)),
                    [K] = hone_dense(NULL, HONE_F16, SHAPE(batches, key_heads, KEYS, depth)),
                    [V] = hone_dense(NULL, HONE_F16, SHAPE(batches, key_heads, KEYS, value_depth)),
                    [LENGTHS] = hone_dense(NULL, HONE_I32, SHAPE(batches)),
                    [SINKS] = hone_dense(NULL, HONE_F32, SHAPE(heads))}};
    return (variant_test){.op = "attention",
                          .operands = {&given->of[Q], &given->of[K], &given->of[V]},
                          .attrs = {hone_choice("precision", "half")}};
}

/* All four at once, so that the cases share their builds. */
static void add_extras(variant_test *test, const operands *given, const char *causal,
                       int64_t window)
{
    test->operands[LENGTHS] = &given->of[LENGTHS];
    test->operands[SINKS] = &given->of[SINKS];
    test->attrs[1] = hone_choice("causal", causal);
    test->attrs[2] = hone_int("window", window);
    test->attrs[3] = hone_real("softcap", 2);
}

/* Every product is `product`, and v[j] = j. Past the length there is only NaN. */
static double product;
static void number_the_keys(const hone_problem *problem, hone_data *data)
{
    hone_fill_uniform(data, Q, product / 4, product / 4);
    for (int64_t key = 0; key < KEYS; key++) {
        const bool exists = (double)key < hone_read(data, LENGTHS, (int64_t[]){0});
        for (int64_t column = 0; column < DEPTH; column++) {
            hone_write(data, K, (int64_t[]){0, 0, key, column}, exists ? 1 : NAN);
            hone_write(data, V, (int64_t[]){0, 0, key, column}, exists ? (double)key : NAN);
        }
    }
}

static const struct {
    const char *causal;
    double length, window, sink, product;
    double means[2];
} known[] = {
    {"bottom_right", 200, KEYS, -INFINITY, 0, {99, 99.5}},
    {"bottom_right", 200, 3, -INFINITY, 0, {197, 198}},
    {"bottom_right", 1, KEYS, -INFINITY, 0, {0, 0}},
    {"bottom_right", 0, KEYS, 0, 0, {0, 0}},
    {"bottom_right", 1000, 1, -INFINITY, 0, {298, 299}},
    {"top_left", 200, 1, -INFINITY, 0, {0, 1}},
    /* A sink of 0 is as one more key. So is one of 2, where the cap brings scores of 100 to 2. */
    {"bottom_right", 200, 3, 0, 0, {197 * 0.75, 198 * 0.75}},
    {"bottom_right", 200, 3, 2, 100, {197 * 0.75, 198 * 0.75}},
    {"bottom_right", 200, 3, 1000, 0, {0, 0}},
};

START_TEST(a_row_is_the_mean_of_the_keys_that_it_sees)
{
    operands given;
    variant_test test = make_test(&given, 1, 1, 2, DEPTH, DEPTH);
    add_extras(&test, &given, known[_i].causal, (int64_t)known[_i].window);
    double expected[2 * DEPTH];
    for (int i = 0; i < 2 * DEPTH; i++)
        expected[i] = known[_i].means[i / DEPTH];
    product = known[_i].product;
    test.inputs[LENGTHS] = &known[_i].length;
    test.inputs[SINKS] = &known[_i].sink;
    test.fill = number_the_keys;
    test.expected = expected;
    test.tolerance = 1e-3;
    check_every_variant(&test);
}
END_TEST

static const int64_t query_counts[] = {70, 1, 260};

START_TEST(batches_have_their_own_lengths_and_heads_their_own_sinks)
{
    operands given;
    variant_test test = make_test(&given, 5, 4, query_counts[_i], DEPTH, DEPTH);
    add_extras(&test, &given, "bottom_right", 150);
    check_every_variant(&test);
}
END_TEST

/* Whole tiles are hidden before, between and after two runs of keys, and from one batch's rows. */
static void hide_runs(const hone_problem *problem, hone_data *data)
{
    const hone_tensor *mask = hone_operand(problem, MASK);
    const bool is_boolean = mask->dtype == HONE_U8;
    int64_t at[4] = {0};
    for (at[0] = 0; at[0] < mask->shape[0]; at[0]++)
        for (at[2] = 0; at[2] < mask->shape[2]; at[2]++)
            for (at[3] = 0; at[3] < mask->shape[3]; at[3]++) {
                const bool shows =
                    (at[3] / 128 == at[0] || at[3] == 520 - at[2]) && (at[0] == 0 || at[2] > 130);
                hone_write(data, MASK, at, is_boolean ? 7 * shows : shows ? 0 : -INFINITY);
            }
}

static const hone_dtype mask_types[] = {HONE_F16, HONE_U8, HONE_BF16, HONE_F32};

START_TEST(a_shared_mask_of_any_type_hides_whole_tiles)
{
    operands given;
    variant_test test = make_test(&given, 2, 4, 140, DEPTH, DEPTH);
    given.of[K] = given.of[V] = hone_dense(NULL, HONE_F16, SHAPE(2, 2, 536, DEPTH));
    given.of[MASK] = hone_dense(NULL, mask_types[_i], SHAPE(2, 1, 140, 536));
    test.operands[MASK] = &given.of[MASK];
    check_every_variant(&test);
    test.fill = hide_runs;
    check_every_variant(&test);
}
END_TEST

static const int64_t head_sizes[][2] = {{576, 512}, {320, 264}, {128, 128}, {256, 256}, {72, 72}};

START_TEST(large_heads_are_right)
{
    for (int64_t queries = 1; queries < 80; queries += 69) {
        operands given;
        variant_test test = make_test(&given, 1, 4, queries, head_sizes[_i][0], head_sizes[_i][1]);
        check_every_variant(&test);
    }
}
END_TEST

START_TEST(decoding_is_right_in_one_share_and_in_several)
{
    operands given;
    static const int64_t sizes[][2] = {{128, 128}, {64, 136}, {72, 40}};
    variant_test test = make_test(&given, 1, 6, 1 + _i % 2, sizes[_i][0], sizes[_i][1]);
    given.of[MASK] = hone_dense(NULL, mask_types[_i], SHAPE(1, KEYS));
    test.operands[MASK] = &given.of[MASK];
    test.only_variant = "mma_decode";
    test.knobs = "WARPS=4,PART_KEYS=64";
    check_every_variant(&test);
    test.knobs = "WARPS=4,PART_KEYS=512";
    check_every_variant(&test);
}
END_TEST

/* In f16 these queries would be equal, and so would the two keys' weights. */
START_TEST(an_f32_query_is_not_rounded_unless_allowed)
{
    const hone_tensor q = hone_dense(NULL, HONE_F32, SHAPE(1, 1, 1, 2)),
                      k = hone_dense(NULL, HONE_F16, SHAPE(1, 1, 2, 2));
    const double low = 1 / (1 + exp(0.5));
    check_every_variant(&(variant_test){
        .op = "attention",
        .operands = {&q, &k, &k},
        .attrs = {hone_real("scale", 1)},
        .inputs = {(double[]){2048, 2048.5}, (double[]){1, 0, 0, 1}, (double[]){1, 0, 0, 1}},
        .expected = (double[]){low, 1 - low},
        .tolerance = 1e-5});
}
END_TEST

START_TEST(bad_extras_are_named)
{
    operands given;
    variant_test test = make_test(&given, 2, 4, 3, DEPTH, DEPTH);
    add_extras(&test, &given, "none", 5);
    check_rejected(&test, "window is 5; it must be positive and go with causal");
    add_extras(&test, &given, "top_left", -1);
    check_rejected(&test, "window is -1");
    add_extras(&test, &given, "top_left", 5);
    test.attrs[3] = hone_real("softcap", -1);
    check_rejected(&test, "softcap is -1");
    given.of[SINKS].shape[0] = 2;
    check_rejected(&test, "sinks is [2]; it must be [4], one for each head of q");
    given.of[LENGTHS].shape[0] = 1;
    check_rejected(&test, "kv_lengths is [1]; it must be [2], one for each batch");
    test = make_test(&given, 1, 1, 1, 577, DEPTH);
    check_rejected(&test, "at most 576");
    test = make_test(&given, 1, 1, 1, DEPTH, 513);
    check_rejected(&test, "at most 512");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("attention_serving");
    TCase *tests = test_case(suite, "extras");
    tcase_add_loop_test(tests, a_row_is_the_mean_of_the_keys_that_it_sees, 0, COUNT_OF(known));
    tcase_add_loop_test(tests, batches_have_their_own_lengths_and_heads_their_own_sinks, 0,
                        test_is_full() ? COUNT_OF(query_counts) : 1);
    tcase_add_test(tests, bad_extras_are_named);
    tcase_add_loop_test(test_case(suite, "masks"), a_shared_mask_of_any_type_hides_whole_tiles, 0,
                        test_is_full() ? COUNT_OF(mask_types) : 1);
    if (!test_is_full())
        return suite;
    TCase *slow = test_case(suite, "slow");
    tcase_add_loop_test(slow, large_heads_are_right, 0, COUNT_OF(head_sizes));
    tcase_add_loop_test(test_case(suite, "decoding"), decoding_is_right_in_one_share_and_in_several,
                        0, 3);
    tcase_add_test(slow, an_f32_query_is_not_rounded_unless_allowed);
    return suite;
}
