/* Dense attention, on every variant. Most cases share a type and head size, and so their builds. */
#include "support/personas.h"
#include "support/variants.h"

#include <float.h>
#include <math.h>

enum { Q, K, V, MASK, Y };
enum { DEPTH = 16 };

typedef struct inputs {
    hone_tensor q, k, v;
} inputs;

static inputs make_inputs(hone_dtype dtype, int64_t heads, int64_t key_heads, int64_t queries,
                          int64_t keys)
{
    return (inputs){hone_dense(NULL, dtype, SHAPE(1, heads, queries, DEPTH)),
                    hone_dense(NULL, dtype, SHAPE(1, key_heads, keys, DEPTH)),
                    hone_dense(NULL, dtype, SHAPE(1, key_heads, keys, DEPTH))};
}

static variant_test make_test(const inputs *given, const char *causal)
{
    return (variant_test){.op = "attention",
                          .operands = {&given->q, &given->k, &given->v},
                          .attrs = {hone_choice("causal", causal)}};
}

static void fill_rows(double *values, const double *row_values, int rows)
{
    for (int i = 0; i < rows * DEPTH; i++)
        values[i] = row_values[i / DEPTH];
}

/* With q = 0 and v[j] = j, a row's result is the mean position of the keys that it sees. */
static void number_the_keys(const hone_problem *problem, hone_data *data)
{
    hone_fill_uniform(data, Q, 0, 0);
    for (int64_t key = 0; key < hone_operand(problem, V)->shape[2]; key++)
        for (int64_t column = 0; column < DEPTH; column++)
            hone_write(data, V, (int64_t[]){0, 0, key, column}, (double)key);
}

static const struct {
    const char *causal;
    int queries, keys;
    double means[4];
} anchor_cases[] = {
    {"top_left", 2, 5, {0, 0.5}},
    {"bottom_right", 2, 5, {1.5, 2}},
    {"none", 2, 5, {2, 2}},
    {"top_left", 4, 3, {0, 0.5, 1, 1}},
    {"bottom_right", 4, 2, {0, 0, 0, 0.5}},
    {"bottom_right", 2, 300, {149, 149.5}},
};

START_TEST(a_causal_anchor_chooses_the_visible_keys)
{
    const inputs given =
        make_inputs(HONE_F16, 1, 1, anchor_cases[_i].queries, anchor_cases[_i].keys);
    double expected[4 * DEPTH];
    fill_rows(expected, anchor_cases[_i].means, anchor_cases[_i].queries);

    variant_test test = make_test(&given, anchor_cases[_i].causal);
    test.fill = number_the_keys;
    test.expected = expected;
    test.tolerance = 1e-4;
    check_every_variant(&test);
}
END_TEST

START_TEST(a_fully_masked_row_is_zero_and_a_lowest_finite_mask_is_not)
{
    const inputs given = make_inputs(HONE_F16, 1, 1, 4, 4);
    const hone_tensor mask = hone_dense(NULL, HONE_F32, SHAPE(4, 4));
    const double rows[4][4] = {{-INFINITY, -INFINITY, -INFINITY, -INFINITY},
                               {-INFINITY, -INFINITY, 0, 0},
                               {-FLT_MAX, -FLT_MAX, -FLT_MAX, -FLT_MAX},
                               {-FLT_MAX, -30000, -FLT_MAX, -INFINITY}};
    double expected[4 * DEPTH];
    fill_rows(expected, (double[]){0, 2.5, 1.5, 1}, 4);

    variant_test test = make_test(&given, "none");
    test.operands[MASK] = &mask;
    test.inputs[MASK] = (const double *)rows;
    test.fill = number_the_keys;
    test.expected = expected;
    test.tolerance = 1e-4;
    check_every_variant(&test);
}
END_TEST

START_TEST(a_mask_broadcasts_and_joins_a_causal_anchor)
{
    const inputs given = make_inputs(HONE_F16, 2, 2, _i == 0 ? 3 : 70, 150);
    const hone_tensor masks[] = {
        hone_dense(NULL, HONE_F32, SHAPE(2, 3, 150)), hone_dense(NULL, HONE_F32, SHAPE(150)),
        hone_dense(NULL, HONE_F32, SHAPE(1, 1, 70, 150)), hone_dense(NULL, HONE_F32, SHAPE(70, 1))};
    variant_test test = make_test(&given, "bottom_right");
    test.operands[MASK] = &masks[_i];
    check_every_variant(&test);
}
END_TEST

/* Otherwise the test is skipped. */
static bool has_wgmma(void)
{
    const bool has = test_persona(0)->device.info.matrix_unit == HONE_MATRIX_WGMMA;
    if (!has)
        test_skip("the device has no wgmma");
    return has;
}

/* Its rows are whole 16-byte vectors, and the last tile of keys is not full. */
START_TEST(an_aligned_mask_is_read_by_vectors)
{
    static const char *const variants[][2] = {{"mma", "KEY_TILE=64"},
                                              {"mma_split", "SLICES=2,KEY_TILE=32"},
                                              {"wgmma", "CONSUMERS=2,KEY_TILE=128"}};
    if (_i == 2 && !has_wgmma())
        return;
    const int64_t heads = _i == 2 ? 150 : 2;
    const inputs given = make_inputs(HONE_F16, heads, heads, _i == 1 ? 5 : 70, 168);
    const hone_tensor mask = hone_dense(NULL, HONE_F16, SHAPE(heads, given.q.shape[2], 168));
    variant_test test = make_test(&given, "bottom_right");
    test.operands[MASK] = &mask;
    test.only_variant = variants[_i][0];
    test.knobs = variants[_i][1];
    ck_assert_int_eq(check_every_variant(&test), 1);
}
END_TEST

/* Under top_left most parts see no key at all. */
START_TEST(wgmma_splits_long_keys_among_groups)
{
    if (!has_wgmma())
        return;
    const inputs given = make_inputs(HONE_F16, 4, 2, 150, 1304);
    const hone_tensor mask = hone_dense(NULL, HONE_F16, SHAPE(150, 1304));
    for (int i = 0; i < 4; i++) {
        variant_test test = make_test(&given, i % 2 ? "top_left" : "bottom_right");
        test.operands[MASK] = i / 2 ? &mask : NULL;
        test.only_variant = "wgmma";
        test.knobs = i == 3 ? "SPLIT_KEYS=1,FUSED=1" : "SPLIT_KEYS=1";
        ck_assert_int_eq(check_every_variant(&test), 1);
    }
}
END_TEST

START_TEST(wgmma_decodes_grouped_heads_as_rows)
{
    if (!has_wgmma())
        return;
    static const struct {
        int64_t heads, key_heads, keys;
        const char *knobs;
    } cases[] = {{6, 2, 1304, "SPLIT_KEYS=1,FUSED=1"},
                 {70, 1, 1304, "SPLIT_KEYS=1,FUSED=1"},
                 {3, 3, 1304, "SPLIT_KEYS=1,FUSED=0"},
                 {900, 300, 77, "SPLIT_KEYS=0,FUSED=0"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const inputs given =
            make_inputs(HONE_F16, cases[i].heads, cases[i].key_heads, 1, cases[i].keys);
        const hone_tensor mask =
            hone_dense(NULL, HONE_F16, SHAPE(cases[i].heads, 1, cases[i].keys));
        variant_test test = make_test(&given, "bottom_right");
        test.operands[MASK] = &mask;
        test.only_variant = "wgmma";
        test.knobs = cases[i].knobs;
        ck_assert_int_eq(check_every_variant(&test), 1);
    }
}
END_TEST

static const int64_t lengths[][2] = {{1, 1},   {1, 257}, {15, 17},   {16, 131}, {63, 65},
                                     {64, 64}, {65, 63}, {127, 129}, {129, 31}, {193, 128}};
static const char *const anchors[] = {"none", "top_left", "bottom_right"};

START_TEST(ragged_lengths_are_right_and_leave_the_gaps_in_y)
{
    const int64_t *length = lengths[_i];
    const inputs given = make_inputs(HONE_F16, 2, 2, length[0], length[1]);
    const hone_tensor wide = hone_dense(NULL, HONE_F16, SHAPE(1, 2, length[0], 2 * DEPTH));
    const hone_tensor y = hone_slice(&wide, 3, 8, DEPTH);
    for (int anchor = 0; anchor < COUNT_OF(anchors); anchor++) {
        variant_test test = make_test(&given, anchors[anchor]);
        test.operands[Y] = &y;
        check_every_variant(&test);
    }
}
END_TEST

static hone_tensor make_bshd(int64_t heads, int64_t length, int64_t depth)
{
    const hone_tensor stored = hone_dense(NULL, HONE_BF16, SHAPE(2, length, heads, depth));
    return hone_transpose(&stored, 1, 2);
}

/* A view of a longer cache, so that it ends within a 16-byte piece. */
static hone_tensor make_transposed(int64_t heads, int64_t length, int64_t depth)
{
    const hone_tensor stored = hone_dense(NULL, HONE_BF16, SHAPE(2, heads, depth, 144));
    const hone_tensor used = hone_slice(&stored, 3, 0, length);
    return hone_transpose(&used, 2, 3);
}

START_TEST(grouped_heads_in_bshd_with_a_transposed_v_need_no_copy)
{
    const int64_t queries = _i == 0 ? 1 : 37;
    const inputs given = {make_bshd(3, queries, 24), make_bshd(1, 139, 24),
                          make_transposed(1, 139, 40)};
    const hone_tensor y = make_bshd(3, queries, 40);
    variant_test test = make_test(&given, "bottom_right");
    test.operands[Y] = &y;
    check_every_variant(&test);
}
END_TEST

START_TEST(odd_strides_offsets_and_a_negative_scale_are_right)
{
    const inputs given = {
        hone_strided(NULL, HONE_F16, SHAPE(1, 2, 5, 13), (int64_t[]){0, 0, 29, 2}, 1),
        hone_strided(NULL, HONE_F16, SHAPE(1, 2, 130, 13), (int64_t[]){0, 2000, 1, 136}, 8),
        hone_strided(NULL, HONE_F16, SHAPE(1, 2, 130, 7), (int64_t[]){0, 1201, 9, 1}, 3)};
    const hone_tensor y =
        hone_strided(NULL, HONE_F16, SHAPE(1, 2, 5, 7), (int64_t[]){0, 1, 2, 11}, 1);
    variant_test test = make_test(&given, "none");
    test.operands[Y] = &y;
    test.attrs[1] = hone_real("scale", -0.3);
    check_every_variant(&test);
}
END_TEST

/* Query i's score of key j is 2^(i % 10) times the key's height: flat, a step up, then a ramp. */
static void make_scores_climb(const hone_problem *problem, hone_data *data)
{
    hone_fill_uniform(data, Q, 0, 0);
    for (int64_t query = 0; query < hone_operand(problem, Q)->shape[2]; query++)
        hone_write(data, Q, (int64_t[]){0, 0, query, 0}, 4 << query % 10);
    for (int64_t key = 0; key < hone_operand(problem, K)->shape[2]; key++)
        hone_write(data, K, (int64_t[]){0, 0, key, 0}, key < 530 ? 0 : (double)key / 64 - 7);
}

START_TEST(scores_that_leap_or_climb_late_do_not_overflow)
{
    const inputs given = make_inputs(HONE_F16, 1, 1, _i == 0 ? 10 : 40, 900);
    variant_test test = make_test(&given, "none");
    test.fill = make_scores_climb;
    check_every_variant(&test);
}
END_TEST

/* Every score is the same, and far too large for an f32 to hold exactly. */
static void make_scores_huge(const hone_problem *problem, hone_data *data)
{
    number_the_keys(problem, data);
    const double huge = hone_operand(problem, Q)->dtype == HONE_F16 ? 49152 : 98304;
    hone_fill_uniform(data, Q, huge, huge);
    hone_fill_uniform(data, K, huge, huge);
}

START_TEST(huge_equal_scores_give_the_mean_of_v)
{
    enum { QUERIES = 40, KEYS = 256 };
    const inputs given =
        make_inputs(_i < 2 ? HONE_F16 : HONE_BF16, 1, 1, _i == 1 ? 1 : QUERIES, KEYS);
    double expected[QUERIES * DEPTH];
    for (int at = 0; at < COUNT_OF(expected); at++)
        expected[at] = (KEYS - 1) / 2.0;
    variant_test test = make_test(&given, "none");
    test.attrs[1] = hone_real("scale", _i == 3 ? -0.3 : 0.3);
    test.fill = make_scores_huge;
    test.expected = expected;
    check_every_variant(&test);
}
END_TEST

/* One in the first tile, where the highest score is still sought, and two in later ones. */
static const int64_t spoilt_keys[] = {3, 290, 419};
enum { SPOILT_KEYS = 424 };

/* Only the last query's mask lets it see one of those keys. */
static void spoil_masked_keys(const hone_problem *problem, hone_data *data)
{
    const int64_t queries = hone_operand(problem, Q)->shape[2];
    number_the_keys(problem, data);
    hone_fill_uniform(data, MASK, 0, 0);
    for (int at = 0; at < COUNT_OF(spoilt_keys); at++) {
        hone_write(data, K, (int64_t[]){0, 0, spoilt_keys[at], at}, at == 1 ? INFINITY : NAN);
        for (int64_t query = 0; query < queries - (at == 2); query++)
            hone_write(data, MASK, (int64_t[]){query, spoilt_keys[at]}, -INFINITY);
    }
}

START_TEST(nan_in_a_masked_key_has_no_effect)
{
    enum { MOST_QUERIES = 70 };
    const int queries = _i == 0 ? 5 : MOST_QUERIES;
    const inputs given = make_inputs(HONE_F16, 1, 1, queries, SPOILT_KEYS);
    const hone_tensor mask =
        hone_dense(NULL, _i == 2 ? HONE_F16 : HONE_F32, SHAPE(queries, SPOILT_KEYS));
    double sum = SPOILT_KEYS * (SPOILT_KEYS - 1) / 2.0;
    for (int at = 0; at < COUNT_OF(spoilt_keys); at++)
        sum -= (double)spoilt_keys[at];
    double expected[MOST_QUERIES * DEPTH];
    for (int at = 0; at < queries * DEPTH; at++)
        expected[at] = at / DEPTH < queries - 1 ? sum / (SPOILT_KEYS - COUNT_OF(spoilt_keys)) : NAN;

    variant_test test = make_test(&given, "none");
    test.operands[MASK] = &mask;
    test.fill = spoil_masked_keys;
    test.expected = expected;
    test.tolerance = 1e-3;
    check_every_variant(&test);
}
END_TEST

/* meson.build runs it with small stacks, which a CPU driver's threads inherit. */
START_TEST(the_largest_heads_fit_a_small_stack)
{
    const hone_tensor all = hone_dense(NULL, HONE_F32, SHAPE(1, 2, 600, 256));
    if (test_persona(0)->device.info.kind != HONE_DEVICE_CPU) {
        test_skip("the device is not a CPU");
        return;
    }
    variant_test test = make_test(&(inputs){all, all, all}, "top_left");
    test.only_variant = "cpu";
    test.knobs = "STRIP=3,STEP=4,STRIPS=8";
    check_every_variant(&test);
}
END_TEST

static void make_values_one(const hone_problem *problem, hone_data *data)
{
    hone_fill_uniform(data, V, 1, 1);
}

START_TEST(a_long_mean_of_ones_stays_one)
{
    const inputs given = make_inputs(HONE_F32, 1, 1, 2, 100000);
    double expected[2 * DEPTH];
    fill_rows(expected, (double[]){1, 1}, 2);
    variant_test test = make_test(&given, "none");
    test.fill = make_values_one;
    test.expected = expected;
    test.tolerance = 1e-5;
    check_every_variant(&test);
}
END_TEST

START_TEST(no_keys_give_zeros)
{
    const inputs given = make_inputs(HONE_F16, 1, 1, 3, 0);
    const double zeros[3 * DEPTH] = {0};
    variant_test test = make_test(&given, "none");
    test.expected = zeros;
    check_every_variant(&test);
}
END_TEST

static const int64_t head_sizes[][2] = {{64, 64},   {128, 128}, {256, 256}, {80, 96},
                                        {192, 128}, {8, 256},   {1, 1},     {100, 36}};

/* With enough heads that a group which stays on its multiprocessor takes several tiles. */
START_TEST(every_head_size_and_type_is_right)
{
    const int64_t *size = head_sizes[_i];
    const hone_dtype dtype = (hone_dtype)(HONE_F32 + (_i + 1) % 3);
    const int64_t heads = test_persona(0)->device.info.kind == HONE_DEVICE_GPU ? 160 : 2;
    for (int64_t queries = 1; queries < 300; queries += 269) {
        const inputs given = {hone_dense(NULL, dtype, SHAPE(1, heads, queries, size[0])),
                              hone_dense(NULL, dtype, SHAPE(1, heads / 2, 203, size[0])),
                              hone_dense(NULL, dtype, SHAPE(1, heads / 2, 203, size[1]))};
        variant_test test = make_test(&given, anchors[_i % 3]);
        test.seed = _i;
        check_every_variant(&test);
    }
}
END_TEST

/* On a device with few registers, tiles that spill are still far quicker than `plain`. */
START_TEST(no_head_or_block_is_left_to_the_last_resort)
{
    static hone_recipe recipe;
    hone_device_info device = test_persona(1)->device.info;
    device.subgroup_size = 8 << _i;
    for (int64_t size = 8; size <= 256; size += 8) {
        const hone_tensor q = hone_dense(NULL, HONE_F32, SHAPE(1, 1, 768, size)),
                          blocks = hone_dense(NULL, HONE_I32, SHAPE(1, 1, 768 / 8, 1));
        const hone_tensor *operands[] = {&q, &q, &q, &blocks};
        const hone_attr block = hone_int("block", 8);
        const hone_call calls[] = {
            hone_make_call("attention", operands, 3, NULL, 0),
            hone_make_call("block_sparse_attention", operands, 4, &block, 1)};
        for (int at = 0; at < COUNT_OF(calls); at++) {
            hone_problem problem;
            hn_candidate candidate;
            assert_ok(hn_problem_infer(&problem, hn_registry_find(test_registry(), calls[at].op),
                                       &calls[at]));
            ck_assert(hn_default_candidate(&problem, &device, &candidate, &recipe));
            ck_assert_str_eq(candidate.variant->def.name, "tiled");
        }
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("attention");
    TCase *tests = test_case(suite, "dense");
    tcase_add_loop_test(tests, a_causal_anchor_chooses_the_visible_keys, 0, COUNT_OF(anchor_cases));
    tcase_add_test(tests, a_fully_masked_row_is_zero_and_a_lowest_finite_mask_is_not);
    tcase_add_loop_test(tests, a_mask_broadcasts_and_joins_a_causal_anchor, 0,
                        test_is_full() ? 4 : 2);
    tcase_add_loop_test(tests, an_aligned_mask_is_read_by_vectors, 0, test_is_full() ? 3 : 1);
    tcase_add_test(tests, wgmma_decodes_grouped_heads_as_rows);
    tcase_add_test(tests, wgmma_splits_long_keys_among_groups);
    tcase_add_loop_test(tests, ragged_lengths_are_right_and_leave_the_gaps_in_y, 0,
                        COUNT_OF(lengths));
    tcase_add_loop_test(tests, scores_that_leap_or_climb_late_do_not_overflow, 0,
                        test_is_full() ? 2 : 1);
    tcase_add_test(tests, a_long_mean_of_ones_stays_one);
    tcase_add_test(tests, no_keys_give_zeros);
    TCase *extremes = test_case(suite, "extremes");
    tcase_add_loop_test(extremes, huge_equal_scores_give_the_mean_of_v, 0, test_is_full() ? 4 : 2);
    tcase_add_loop_test(extremes, nan_in_a_masked_key_has_no_effect, 0, test_is_full() ? 3 : 2);
    tcase_add_test(test_case(suite, "stack"), the_largest_heads_fit_a_small_stack);
    tcase_add_loop_test(test_case(suite, "registers"), no_head_or_block_is_left_to_the_last_resort,
                        0, 4);
    if (!test_is_full())
        return suite;

    TCase *slow = test_case(suite, "slow");
    tcase_add_loop_test(slow, grouped_heads_in_bshd_with_a_transposed_v_need_no_copy, 0, 2);
    tcase_add_test(slow, odd_strides_offsets_and_a_negative_scale_are_right);
    tcase_add_loop_test(slow, every_head_size_and_type_is_right, 0, COUNT_OF(head_sizes));
    return suite;
}
