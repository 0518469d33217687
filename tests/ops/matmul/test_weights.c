/* quantized_matmul and indexed_matmul. tests/bench/test_formats.py checks the decoders against
 * gguf's. */
#include "ops/common/formats.h"
#include "support/personas.h"
#include "support/variants.h"

#include <math.h>

enum { A, W, EXPERTS };

typedef struct product {
    hone_tensor a, w, experts;
} product;

static variant_test quantized(product *given, hone_format format, const char *precision, int64_t m,
                              int64_t n, int64_t k)
{
    given->a = hone_dense(NULL, HONE_F32, SHAPE(m, k));
    given->w = hone_dense(NULL, HONE_U8, SHAPE(n, hn_row_extent(format, k)));
    return (variant_test){.op = "quantized_matmul",
                          .operands = {&given->a, &given->w},
                          .attrs = {hone_choice("format", hn_format_names[format]),
                                    hone_choice("precision", precision)}};
}

/* Eight blocks of any format make aligned rows, and an odd number of them do not. */
START_TEST(every_format_is_right_on_every_variant)
{
    const hone_format format = (hone_format)(HONE_FORMAT_Q4_0 + _i / 2);
    product given;
    variant_test test =
        _i % 2 ? quantized(&given, format, "int8", 3, 37, hn_block_weights(format) > 32 ? 768 : 608)
               : quantized(&given, format, "int8", 1, 72, 2048);
    test.seed = _i;
    check_every_variant(&test);
}
END_TEST

/* Lines for several warps with a ragged end, teams that are left over, and several rounds. */
START_TEST(one_row_is_right_over_long_lines)
{
    static const hone_format formats[] = {HONE_FORMAT_Q4_K, HONE_FORMAT_Q6_K, HONE_FORMAT_Q5_0};
    const hone_format format = formats[_i % COUNT_OF(formats)];
    const int64_t k = 2048 + 3 * hn_block_weights(format), n = 301;
    product given;
    variant_test test = quantized(&given, format, "int8", 1, n, k);
    if (_i == COUNT_OF(formats)) {
        given.w = hone_strided(NULL, HONE_BF16, SHAPE(k, n), (int64_t[]){1, k}, 0);
        test = (variant_test){.op = "matmul", .operands = {&given.a, &given.w}};
    }
    test.only_variant = "gemv";
    check_every_variant(&test);
}
END_TEST

/* In each form, a norm comes first. */
START_TEST(one_row_is_right_for_members_and_for_a_gate)
{
    enum { K = 1280 };
    const bool is_gated = _i % 2, is_quantised = _i < 2;
    const hone_format formats[] = {HONE_FORMAT_Q4_K, is_gated ? HONE_FORMAT_Q4_K : HONE_FORMAT_Q6_K,
                                   HONE_FORMAT_Q8_0};
    static const char *const names[] = {"format0", "format1", "format2"};
    const hone_tensor a = hone_dense(NULL, HONE_F32, SHAPE(1, K)),
                      factors = hone_dense(NULL, HONE_F32, SHAPE(K));
    hone_tensor w[3], y[3];
    variant_test test = {.op = "fused_projection",
                         .operands = {&a, &factors, is_quantised ? NULL : &factors},
                         .attrs = {hone_choice("precision", "int8"), hone_bool("gated", is_gated),
                                   hone_choice("norm", is_quantised ? "rms_norm" : "layer_norm"),
                                   hone_text("epilogue", "second ? x + 2 * d : x")},
                         .only_variant = "gemv"};
    for (int member = 0; member < (is_gated ? 2 : 3); member++) {
        const hone_format format = is_quantised ? formats[member] : HONE_FORMAT_NONE;
        const int64_t n = is_gated || member == 0 ? 150 : 37;
        w[member] =
            hone_dense(NULL, format ? HONE_U8 : HONE_F16, SHAPE(n, hn_row_extent(format, K)));
        y[member] = hone_dense(NULL, HONE_F32, SHAPE(1, n));
        test.operands[3 + 3 * member] = &w[member];
        test.operands[5 + 3 * member] = is_gated && member == 0 ? NULL : &y[member];
        test.attrs[4 + member] = hone_choice(names[member], hn_format_names[format]);
    }
    check_every_variant(&test);
}
END_TEST

static const int64_t tall[][3] = {{20, 150, 1280}, {300, 136, 544}, {130, 300, 4096}};

START_TEST(tall_products_are_right_with_an_epilogue)
{
    product given;
    variant_test test = quantized(&given, _i == 1 ? HONE_FORMAT_Q8_0 : HONE_FORMAT_Q4_K, "half",
                                  tall[_i][0], tall[_i][1], tall[_i][2]);
    const hone_tensor gate = hone_dense(NULL, HONE_F32, SHAPE(tall[_i][0], tall[_i][1]));
    test.operands[W + 2] = &gate;
    test.attrs[2] = hone_text("epilogue", "silu(x) * d");
    for (test.seed = 0; test.seed < 3; test.seed++)
        check_every_variant(&test);
}
END_TEST

/* Each weight is 1: a scale of 1, in f16, and codes of 9. */
static void write_ones(const hone_problem *problem, hone_data *data)
{
    const hone_tensor *w = hone_operand(problem, W);
    for (int64_t row = 0; row < w->shape[0]; row++)
        for (int64_t byte = 0; byte < w->shape[1]; byte++)
            hone_write(data, W, (int64_t[]){row, byte}, byte % 18 > 1 ? 0x99 : byte % 18 * 0x3C);
}

static const struct {
    double first, rest, sum, tolerance;
} extremes[] = {{0, 0, 0, 0},
                {0, 2, 64, 0.01},
                {1e5, 0, 3.2e6, 2e4},
                {1e-38, 1e-38, 0, 1e-30},
                {NAN, 1, NAN, 0}};

/* The first block of a holds one value, and the second another. */
START_TEST(zeros_huge_values_and_nan_survive_rounding)
{
    product given;
    variant_test test = quantized(&given, HONE_FORMAT_Q4_0, "int8", 1, 2, 64);
    double row[64];
    for (int i = 0; i < 64; i++)
        row[i] = i < 32 ? extremes[_i].first : extremes[_i].rest;
    test.inputs[A] = row;
    test.fill = write_ones;
    test.expected = (double[]){extremes[_i].sum, extremes[_i].sum};
    test.tolerance = extremes[_i].tolerance;
    check_every_variant(&test);
}
END_TEST

/* In bf16 the scale would round down, and the minimum up. Each weight is -2^-9. */
START_TEST(rounding_does_not_move_a_whole_block_one_way)
{
    double row[32], block[20] = {0x03, 0x30, 0x05, 0xBC};
    for (int i = 0; i < 32; i++) {
        row[i] = 1;
        block[4 + i / 2] = 0x88;
    }
    product given;
    variant_test test = quantized(&given, HONE_FORMAT_Q4_1, "half", 1, 1, 32);
    test.inputs[A] = row;
    test.inputs[W] = block;
    test.expected = (double[]){-0.0625};
    test.only_variant = "stream_mma";
    check_every_variant(&test);
}
END_TEST

START_TEST(bad_weights_are_named)
{
    product given;
    variant_test test = quantized(&given, HONE_FORMAT_Q4_K, "exact", 1, 2, 256);
    given.a.shape[1] = 224;
    check_rejected(&test,
                   "a is [1, 224]; in the format q4_k its last extent must be a multiple of 256");
    given.a.shape[1] = 512;
    check_rejected(&test, "w is [2, 144]; w's last extent must be 288");
    given.w.shape[1] = 143;
    check_rejected(&test, "w is [2, 143]; in the format q4_k its rows must be blocks of 144 bytes");
    test.attrs[0] = hone_choice("format", "none");
    check_rejected(&test, "w is u8; it needs a format");
    test.op = "indexed_matmul";
    given.experts = hone_dense(NULL, HONE_I32, SHAPE(1, 2));
    test.operands[EXPERTS] = &given.experts;
    check_rejected(&test, "they must be [T, U or 1, K], [E, N, K or its bytes] and [T, U]");
}
END_TEST

/* Expert e multiplies by e + 1. Enough tokens for `sorted`, with an expert that none uses. */
START_TEST(each_row_meets_its_expert_or_gives_zeros)
{
    enum { TOKENS = 12, USED = 2, COUNT = 3 };
    static const double choices[] = {2, 0, -1, 2, COUNT, INT32_MIN, 2};
    const hone_tensor a = hone_dense(NULL, HONE_F16, SHAPE(TOKENS, 1, 8)),
                      w = hone_dense(NULL, HONE_F16, SHAPE(COUNT, 1, 8)),
                      experts = hone_dense(NULL, HONE_I32, SHAPE(TOKENS, USED));
    double rows[TOKENS][8] = {{0}}, picks[TOKENS * USED], expected[TOKENS * USED];
    const double weights[COUNT][8] = {{1}, {NAN}, {3}};
    for (int i = 0; i < TOKENS * USED; i++) {
        const int token = i / USED;
        rows[token][0] = token + 1;
        picks[i] = choices[i % COUNT_OF(choices)];
        expected[i] = picks[i] >= 0 && picks[i] < COUNT ? (token + 1) * (picks[i] + 1) : 0;
    }
    check_every_variant(&(variant_test){.op = "indexed_matmul",
                                        .operands = {&a, &w, &experts},
                                        .inputs = {rows[0], weights[0], picks},
                                        .expected = expected});
}
END_TEST

START_TEST(many_tokens_share_quantised_experts)
{
    product given;
    variant_test test =
        quantized(&given, _i ? HONE_FORMAT_MXFP4 : HONE_FORMAT_Q6_K, "int8", 1, 1, 256);
    given.a = hone_dense(NULL, HONE_F32, SHAPE(_i ? 200 : 40, _i ? 3 : 1, 256));
    given.w = hone_dense(NULL, HONE_U8, SHAPE(6, 40, given.w.shape[1]));
    given.experts = hone_dense(NULL, HONE_I32, SHAPE(given.a.shape[0], 3));
    test.op = "indexed_matmul";
    test.operands[EXPERTS] = &given.experts;
    check_every_variant(&test);
}
END_TEST

START_TEST(no_experts_give_zeros)
{
    const hone_tensor a = hone_dense(NULL, HONE_F32, SHAPE(1, 1, 4)),
                      w = hone_dense(NULL, HONE_F32, SHAPE(0, 2, 4)),
                      experts = hone_dense(NULL, HONE_I32, SHAPE(1, 1));
    check_every_variant(&(variant_test){
        .op = "indexed_matmul", .operands = {&a, &w, &experts}, .expected = (double[]){0, 0}});
}
END_TEST

/* One block of q8_0, whose scale is 2 and whose codes are -1, 3 and then zeros. */
START_TEST(the_typed_calls_pass_everything_on)
{
    hone_runtime *runtime = test_runtime(HONE_MODE_CACHED, NULL);
    cl_command_queue queue = test_opencl()->queue;
    const hone_tensor w = test_upload(hone_dense(NULL, HONE_U8, SHAPE(1, 1, 34)),
                                      (double[34]){0, 0x40, 255, 3}),
                      a = test_upload(hone_dense(NULL, HONE_F32, SHAPE(1, 1, 32)),
                                      (double[32]){5, 1}),
                      zero = test_upload(hone_dense(NULL, HONE_I32, SHAPE(1, 1)), NULL),
                      y = test_upload(hone_dense(NULL, HONE_F32, SHAPE(1, 1, 1)), NULL);
    double got[32];
    assert_ok(
        hone_quantized_matmul(runtime, &a, &w, HONE_FORMAT_Q8_0, NULL, &y, queue, 0, NULL, NULL));
    hone_weights_options options = HONE_WEIGHTS_OPTIONS_INIT;
    options.epilogue = "x * d + e";
    options.d = options.e = &y;
    assert_ok(hone_indexed_matmul(runtime, &a, &w, HONE_FORMAT_Q8_0, &zero, &options, &y, queue, 0,
                                  NULL, NULL));
    test_download(&y, got);
    ck_assert_double_eq(got[0], -4 * -4 + -4);
    assert_ok(
        hone_quantized_gather(runtime, &w, HONE_FORMAT_Q8_0, &zero, &a, queue, 0, NULL, NULL));
    test_download(&a, got);
    ck_assert(got[0] == -2 && got[1] == 6 && got[31] == 0);

    assert_fails(
        hone_quantized_gather(runtime, &w, (hone_format)13, &zero, &a, queue, 0, NULL, NULL),
        HONE_ERROR_ARGUMENT, "format is 13");
    assert_fails(hone_gather(runtime, &w, &zero, &a, queue, 0, NULL, NULL), HONE_ERROR_ARGUMENT,
                 "x is u8; it needs a format");
    const hone_tensor *tensors[] = {&w, &a, &zero, &y};
    for (int i = 0; i < COUNT_OF(tensors); i++)
        test_release(tensors[i]);
    hone_destroy(runtime);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("weights");
    TCase *tests = test_case(suite, "edges");
    tcase_add_loop_test(tests, zeros_huge_values_and_nan_survive_rounding, 0, COUNT_OF(extremes));
    tcase_add_test(tests, rounding_does_not_move_a_whole_block_one_way);
    tcase_add_test(tests, bad_weights_are_named);
    tcase_add_test(tests, the_typed_calls_pass_everything_on);
    tcase_add_test(tests, no_experts_give_zeros);
    if (!test_is_full())
        return suite;
    tcase_add_loop_test(test_case(suite, "formats"), every_format_is_right_on_every_variant, 0,
                        HONE_FORMAT_MXFP4);
    tcase_add_loop_test(test_case(suite, "more_formats"), every_format_is_right_on_every_variant,
                        HONE_FORMAT_MXFP4, 2 * HONE_FORMAT_MXFP4);
    tcase_add_loop_test(test_case(suite, "tall"), tall_products_are_right_with_an_epilogue, 0,
                        COUNT_OF(tall));
    TCase *one_row = test_case(suite, "one_row");
    tcase_add_loop_test(one_row, one_row_is_right_over_long_lines, 0, 4);
    tcase_add_loop_test(one_row, one_row_is_right_for_members_and_for_a_gate, 0, 4);
    TCase *experts = test_case(suite, "experts");
    tcase_add_test(experts, each_row_meets_its_expert_or_gives_zeros);
    tcase_add_loop_test(experts, many_tokens_share_quantised_experts, 0, 2);
    return suite;
}
