/* The typed calls of both attention operators, and what they reject. */
#include "support/opencl.h"

#include <math.h>

typedef struct operands {
    hone_runtime *runtime;
    hone_tensor q, k, v, y, extra, sizes;
} operands;

static operands given;

/* Two queries of 1, and four keys whose scores at scale 1 are log 1, log 3, log 1 and log 3. */
static void set_up(void)
{
    const hone_tensor two = hone_dense(NULL, HONE_F32, SHAPE(1, 1, 2, 1));
    const hone_tensor four = hone_dense(NULL, HONE_F32, SHAPE(1, 1, 4, 1));
    given = (operands){.runtime = test_runtime(HONE_MODE_CACHED, NULL),
                       .q = test_upload(two, (double[]){1, 1}),
                       .k = test_upload(four, (double[]){0, log(3), 0, log(3)}),
                       .v = test_upload(four, (double[]){0, 4, 8, 12}),
                       .y = test_upload(two, (double[]){-1, -1})};
}

static void tear_down(void)
{
    const hone_tensor *tensors[] = {&given.q, &given.k,     &given.v,
                                    &given.y, &given.extra, &given.sizes};
    for (int i = 0; i < COUNT_OF(tensors); i++)
        if (tensors[i]->buffer)
            test_release(tensors[i]);
    hone_destroy(given.runtime);
}

static hone_status attend(const hone_attention_options *options)
{
    return hone_attention(given.runtime, &given.q, &given.k, &given.v, options, &given.y,
                          test_opencl()->queue, 0, NULL, NULL);
}

static hone_status attend_blocks(const hone_block_sparse_options *options)
{
    return hone_block_sparse_attention(given.runtime, &given.q, &given.k, &given.v, &given.extra,
                                       options, &given.y, test_opencl()->queue, 0, NULL, NULL);
}

static void assert_y(double first, double second)
{
    double y[2];
    test_download(&given.y, y);
    ck_assert_double_eq_tol(y[0], first, 1e-5);
    ck_assert_double_eq_tol(y[1], second, 1e-5);
}

START_TEST(each_option_reaches_dense_attention)
{
    assert_ok(attend(NULL));
    assert_y(7, 7);

    hone_attention_options options = HONE_ATTENTION_OPTIONS_INIT;
    options.scale = 2;
    assert_ok(attend(&options));
    assert_y(7.6, 7.6);
    options.causal = HONE_CAUSAL_TOP_LEFT;
    assert_ok(attend(&options));
    assert_y(0, 3.6);
    options.causal = HONE_CAUSAL_BOTTOM_RIGHT;
    assert_ok(attend(&options));
    assert_y(4, 7.6);

    given.extra =
        test_upload(hone_dense(NULL, HONE_F32, SHAPE(4)), (double[]){-INFINITY, -INFINITY, 0, 0});
    options.mask = &given.extra;
    assert_ok(attend(&options));
    assert_y(8, 11.6);
}
END_TEST

START_TEST(each_serving_option_reaches_dense_attention)
{
    hone_attention_options options = HONE_ATTENTION_OPTIONS_INIT;
    given.sizes = test_upload(hone_dense(NULL, HONE_I32, SHAPE(1)), (double[]){3});
    given.extra = test_upload(hone_dense(NULL, HONE_F32, SHAPE(1)), (double[]){log(4)});
    options.kv_lengths = &given.sizes;
    options.sinks = &given.extra;
    options.causal = HONE_CAUSAL_BOTTOM_RIGHT;
    options.window = 2;
    options.softcap = 1;
    assert_ok(attend(&options));
    const double capped = exp(0.8); /* tanh(log 3) is 0.8 */
    assert_y(4 * capped / (5 + capped), (4 * capped + 8) / (5 + capped));

    options.precision = (hone_precision)3;
    assert_fails(attend(&options), HONE_ERROR_ARGUMENT, "precision is 3");
    options.size = HONE_SIZE_THROUGH(hone_attention_options, reserved); /* the first release's */
    assert_ok(attend(&options));
    assert_y(4, 7);
}
END_TEST

static bool count_offer(void *offers, const hone_problem *problem, const int32_t *knobs,
                        hone_recipe *recipe)
{
    ++*(int *)offers;
    return hone_refuse(recipe, "it only counts");
}

START_TEST(a_users_variant_is_offered_only_what_the_first_release_had)
{
    int offers = 0;
    const hone_variant mine = {
        .size = sizeof mine, .name = "mine.old", .describe = count_offer, .user = &offers};
    assert_ok(hone_register_variant(given.runtime, "attention", &mine));
    const hone_attr attrs[] = {hone_real("scale", 2), hone_real("softcap", 2),
                               hone_real("scale", 2)};
    const hone_tensor mask = hone_dense(NULL, _i == 2 ? HONE_U8 : HONE_F32, SHAPE(4));
    const hone_tensor *tensors[] = {&given.q, &given.k, &given.v, &mask, &given.y};
    const hone_call call = hone_make_call("attention", tensors, 5, &attrs[_i], 1);
    hone_plan_options options = HONE_PLAN_OPTIONS_INIT;
    hone_plan *plan;
    options.variant = mine.name;
    ck_assert_int_ne(hone_plan_create(given.runtime, &call, &options, &plan), HONE_OK);
    ck_assert_int_eq(offers > 0, _i == 0);
}
END_TEST

START_TEST(each_option_reaches_block_sparse_attention)
{
    given.extra = test_upload(hone_dense(NULL, HONE_I32, SHAPE(1, 1, 1, 1)), (double[]){1});
    hone_block_sparse_options options = HONE_BLOCK_SPARSE_OPTIONS_INIT;
    options.block = 2;
    assert_ok(attend_blocks(&options));
    assert_y(11, 11);
    options.scale = 2;
    assert_ok(attend_blocks(&options));
    assert_y(11.6, 11.6);

    given.sizes = test_upload(hone_dense(NULL, HONE_I32, SHAPE(2)), (double[]){2, 1});
    options.kv_sizes = &given.sizes;
    assert_ok(attend_blocks(&options));
    assert_y(8, 8);
}
END_TEST

static const struct {
    hone_tensor *operand;
    hone_dtype dtype;
    int32_t rank;
    int64_t shape[4];
    const char *message;
} bad_operands[] = {
    {&given.q, HONE_F32, 3, {1, 2, 1}, "q is [1, 2, 1]; it must be [batch, heads, length"},
    {&given.k, HONE_F16, 4, {1, 1, 4, 1}, "k is f16 and v is f32"},
    {&given.k, HONE_F32, 4, {2, 1, 4, 1}, "batch extents must be equal"},
    {&given.k, HONE_F32, 4, {1, 2, 4, 1}, "k's heads must divide q's"},
    {&given.k, HONE_F32, 4, {1, 1, 4, 2}, "last extents must be equal"},
    {&given.v, HONE_F32, 4, {1, 1, 3, 1}, "v is [1, 1, 3, 1]; only their last extents may differ"},
    {&given.v, HONE_F32, 4, {1, 1, 4, 513}, "at most 512"},
    {&given.extra, HONE_F32, 2, {2, 3}, "mask is [2, 3]; it must broadcast to the scores"},
    {&given.extra, HONE_I32, 1, {4}, "mask is i32"},
};

START_TEST(a_bad_operand_is_named_and_nothing_is_written)
{
    hone_tensor *operand = bad_operands[_i].operand;
    if (operand->buffer)
        test_release(operand);
    *operand = test_upload(
        hone_dense(NULL, bad_operands[_i].dtype, bad_operands[_i].rank, bad_operands[_i].shape),
        NULL);
    hone_attention_options options = HONE_ATTENTION_OPTIONS_INIT;
    options.mask = given.extra.buffer ? &given.extra : NULL;
    assert_fails(attend(&options), HONE_ERROR_ARGUMENT, bad_operands[_i].message);
    assert_y(-1, -1);
}
END_TEST

START_TEST(bad_dense_options_are_rejected)
{
    hone_attention_options options = {0};
    assert_fails(attend(&options), HONE_ERROR_ARGUMENT, "hone_attention_options");
    options.size = sizeof options;
    options.scale = NAN;
    assert_fails(attend(&options), HONE_ERROR_ARGUMENT, "scale");
    options.scale = 1e300;
    assert_fails(attend(&options), HONE_ERROR_ARGUMENT, "finite in f32");
    options.causal = (hone_causal)3;
    assert_fails(attend(&options), HONE_ERROR_ARGUMENT, "causal is 3");
}
END_TEST

START_TEST(bad_blocks_are_rejected)
{
    given.extra = test_upload(hone_dense(NULL, HONE_I32, SHAPE(1, 1, 1, 1)), NULL);
    given.sizes = test_upload(hone_dense(NULL, HONE_I32, SHAPE(3)), NULL);
    assert_fails(attend_blocks(NULL), HONE_ERROR_ARGUMENT, "block is 0");
    hone_block_sparse_options options = HONE_BLOCK_SPARSE_OPTIONS_INIT;
    options.block = 4;
    assert_fails(attend_blocks(&options), HONE_ERROR_ARGUMENT, "must divide the lengths");
    options.block = 1;
    assert_fails(attend_blocks(&options), HONE_ERROR_ARGUMENT, "it must be [1, 1, 2, topk]");
    options.block = 2;
    options.kv_sizes = &given.sizes;
    assert_fails(attend_blocks(&options), HONE_ERROR_ARGUMENT, "kv_sizes is [3]; it must be [2]");
    assert_y(-1, -1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("attention calls");
    TCase *tests = test_case(suite, "calls");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, each_option_reaches_dense_attention);
    tcase_add_test(tests, each_serving_option_reaches_dense_attention);
    tcase_add_loop_test(tests, a_users_variant_is_offered_only_what_the_first_release_had, 0, 3);
    tcase_add_test(tests, each_option_reaches_block_sparse_attention);
    tcase_add_loop_test(tests, a_bad_operand_is_named_and_nothing_is_written, 0,
                        COUNT_OF(bad_operands));
    tcase_add_test(tests, bad_dense_options_are_rejected);
    tcase_add_test(tests, bad_blocks_are_rejected);
    return suite;
}
