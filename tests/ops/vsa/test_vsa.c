#include "support/variants.h"

#include <math.h>

enum { Q, K, V, GATE, Q_SIZES, KV_SIZES, Y };
enum { BLOCK = 64, DEPTH = 16 };

static const char *const VSA = "video_sparse_attention";

static hone_tensor sequence(hone_dtype dtype, int64_t heads, int64_t rows)
{
    return hone_dense(NULL, dtype, SHAPE(1, heads, rows, DEPTH));
}

static hone_tensor sizes_of(int64_t blocks)
{
    return hone_dense(NULL, HONE_I32, SHAPE(blocks));
}

/* ---- The stages ---- */

START_TEST(block_means_skip_padding_and_clamp_sizes)
{
    hone_tensor x = hone_dense(NULL, HONE_BF16, SHAPE(1, 1, 8, 1));
    hone_tensor sizes = sizes_of(4);
    check_every_variant(&(variant_test){
        .op = "block_mean",
        .operands = {&x, &sizes},
        .attrs = {hone_int("block", 2), hone_bool("to_f32", true)},
        .inputs = {(double[]){256, 1, 5, NAN, NAN, NAN, 2, 4}, (double[]){2, 1, -7, 99}},
        .expected = (double[]){128.5, 5, 0, 3},
        .tolerance = 1e-4});
}
END_TEST

static const struct {
    const char *variant, *knobs;
} selectors[] = {{"team", "TEAM=1"}, {"team", "TEAM=32"}, {"warp", NULL}};

static void check_choice(int selector, const double *sizes, int64_t topk, const double *expected)
{
    hone_tensor scores = hone_dense(NULL, HONE_F32, SHAPE(1, 7));
    hone_tensor sizes_tensor = sizes_of(7);
    check_every_variant(
        &(variant_test){.op = "select_blocks",
                        .operands = {&scores, &sizes_tensor},
                        .attrs = {hone_int("topk", topk)},
                        .inputs = {(double[]){-0.0, 2, 0, -INFINITY, 2, 5, 2}, sizes},
                        .expected = expected,
                        .only_variant = selectors[selector].variant,
                        .knobs = selectors[selector].knobs});
}

START_TEST(ties_go_to_the_lower_block_and_empty_blocks_are_left_out)
{
    const double full[] = {1, 1, 1, 1, 1, 1, 1};
    check_choice(_i, full, 3, (double[]){1, 4, 5});
    check_choice(_i, full, 5, (double[]){0, 1, 4, 5, 6});
    check_choice(_i, full, 100, (double[]){0, 1, 2, 3, 4, 5, 6});
    check_choice(_i, (double[]){1, 0, 1, 1, 1, -1, 1}, 2, (double[]){4, 6});
    check_choice(_i, (double[]){0, 0, 0, 1, 0, 0, 1}, 3, (double[]){3, 6, -1});
    check_choice(_i, (double[]){0, 0, 0, 0, 0, 0, 0}, 2, (double[]){-1, -1});
}
END_TEST

START_TEST(rows_of_any_length_are_selected)
{
    static const int64_t lengths[] = {1, 31, 32, 609, 630};
    for (int at = 0; at < COUNT_OF(lengths); at++) {
        hone_tensor scores = hone_dense(NULL, HONE_F32, SHAPE(3, lengths[at]));
        check_every_variant(&(variant_test){.op = "select_blocks",
                                            .operands = {&scores},
                                            .attrs = {hone_int("topk", 1 + lengths[at] / 5)},
                                            .only_variant = selectors[_i].variant,
                                            .knobs = selectors[_i].knobs});
    }
}
END_TEST

/* ---- The whole ---- */

/* Tokens in each 4x4x4 tile of a 5x6x7 grid. */
static const double tile_sizes[] = {64, 48, 32, 24, 16, 12, 8, 6};
enum { TILES = COUNT_OF(tile_sizes) };

static void spoil_tile_padding(const hone_problem *problem, hone_data *data)
{
    static const int operands[] = {Q, K, V, GATE};
    for (int at = 0; at < COUNT_OF(operands); at++) {
        hone_fill_uniform(data, operands[at], -2, 2);
        for (int64_t cell = 0; cell < 2 * TILES * BLOCK * DEPTH; cell++) {
            int64_t row = cell / DEPTH % (TILES * BLOCK);
            int64_t index[] = {0, cell / DEPTH / (TILES * BLOCK), row, cell % DEPTH};
            if (row % BLOCK >= (int64_t)tile_sizes[row / BLOCK])
                hone_write(data, operands[at], index, NAN);
        }
    }
}

START_TEST(a_grid_of_mostly_partial_tiles_is_right)
{
    hone_tensor stored = hone_dense(NULL, HONE_BF16, SHAPE(1, TILES * BLOCK, 2, DEPTH));
    hone_tensor gate = hone_transpose(&stored, 1, 2);
    hone_tensor x = sequence(HONE_BF16, 2, TILES * BLOCK);
    hone_tensor sizes = sizes_of(TILES);
    check_every_variant(&(variant_test){.op = VSA,
                                        .operands = {&x, &x, &x, &gate, &sizes, &sizes},
                                        .attrs = {hone_int("block", BLOCK), hone_int("topk", 3)},
                                        .inputs = {[Q_SIZES] = tile_sizes, tile_sizes},
                                        .fill = spoil_tile_padding});
}
END_TEST

START_TEST(each_block_size_is_right_with_grouped_heads_and_rows_first)
{
    int64_t block = BLOCK << _i;
    hone_tensor stored = hone_dense(NULL, HONE_BF16, SHAPE(1, block, 2, DEPTH));
    hone_tensor q = hone_transpose(&stored, 1, 2);
    hone_tensor y = q;
    hone_tensor k = sequence(HONE_BF16, 1, 4 * block);
    check_every_variant(&(variant_test){.op = VSA,
                                        .operands = {&q, &k, &k, [Y] = &y},
                                        .attrs = {hone_int("block", block), hone_int("topk", 2)}});
}
END_TEST

START_TEST(many_key_blocks_are_scored_in_passes)
{
    hone_tensor q = hone_dense(NULL, HONE_F32, SHAPE(1, 1, 3 * BLOCK, 2));
    hone_tensor k = hone_dense(NULL, HONE_F32, SHAPE(1, 1, 50 * BLOCK, 2));
    check_every_variant(&(variant_test){.op = VSA,
                                        .operands = {&q, &k, &k},
                                        .attrs = {hone_int("block", BLOCK), hone_int("topk", 2)}});
}
END_TEST

START_TEST(no_keys_give_zeros)
{
    static const double zeros[BLOCK * DEPTH];
    hone_tensor q = sequence(HONE_F32, 1, BLOCK);
    hone_tensor k = sequence(HONE_F32, 1, _i * BLOCK);
    hone_tensor sizes = sizes_of(_i);
    check_every_variant(&(variant_test){.op = VSA,
                                        .operands = {&q, &k, &k, [KV_SIZES] = &sizes},
                                        .attrs = {hone_int("block", BLOCK), hone_int("topk", 2)},
                                        .inputs = {[KV_SIZES] = zeros},
                                        .expected = zeros});
}
END_TEST

enum { ROWS = 3 * BLOCK, ELEMENTS = ROWS * DEPTH };

static hone_tensor upload_random(uint64_t seed)
{
    double values[ELEMENTS];
    for (int at = 0; at < ELEMENTS; at++)
        values[at] = (double)hone_draw(&seed, -1000, 1000) / 500;
    return test_upload(sequence(HONE_F32, 1, ROWS), values);
}

START_TEST(with_every_block_chosen_and_a_closed_gate_it_is_dense_attention)
{
    hone_runtime *runtime = test_runtime(HONE_MODE_CACHED, NULL);
    cl_command_queue queue = test_opencl()->queue;
    hone_tensor t[] = {upload_random(Q), upload_random(K), upload_random(V),
                       test_upload(sequence(HONE_F32, 1, ROWS), NULL), [Y] = upload_random(Y)};
    hone_video_sparse_options options = HONE_VIDEO_SPARSE_OPTIONS_INIT;
    options.block = BLOCK;
    options.topk = 1000;
    options.gate = &t[GATE];

    double sparse[ELEMENTS];
    double dense[ELEMENTS];
    assert_ok(hone_video_sparse_attention(runtime, &t[Q], &t[K], &t[V], &options, &t[Y], queue, 0,
                                          NULL, NULL));
    test_download(&t[Y], sparse);
    assert_ok(hone_attention(runtime, &t[Q], &t[K], &t[V], NULL, &t[Y], queue, 0, NULL, NULL));
    test_download(&t[Y], dense);
    for (int at = 0; at < ELEMENTS; at++)
        ck_assert_double_eq_tol(sparse[at], dense[at], 1e-5);

    for (int operand = 0; operand < COUNT_OF(t); operand++)
        if (t[operand].buffer)
            test_release(&t[operand]);
    hone_destroy(runtime);
}
END_TEST

/* Plans self-attention on x. `extra` is the gate, q_sizes or kv_sizes, as `operand` says. */
static hone_status plan_vsa(hone_tensor x, int64_t block, int64_t topk, int operand,
                            const hone_tensor *extra, uint64_t *scratch_bytes)
{
    hone_runtime *runtime = test_runtime(HONE_MODE_CACHED, NULL);
    hone_tensor y = x;
    const hone_tensor *operands[] = {&x, &x, &x, [Y] = &y};
    operands[operand] = extra;
    hone_attr attrs[] = {hone_int("block", block), hone_int("topk", topk)};
    hone_call call = hone_make_call(VSA, operands, COUNT_OF(operands), attrs, COUNT_OF(attrs));
    hone_plan *plan = NULL;
    hone_status status = hone_plan_create(runtime, &call, NULL, &plan);
    if (status == HONE_OK)
        *scratch_bytes = hone_plan_get_info(plan)->scratch_bytes;
    hone_plan_destroy(plan);
    hone_destroy(runtime);
    return status;
}

START_TEST(a_long_sequence_needs_far_less_scratch_than_its_output)
{
    hone_tensor x = hone_dense(NULL, HONE_BF16, SHAPE(1, 4, 800 * BLOCK, 128));
    uint64_t bytes = 0;
    assert_ok(plan_vsa(x, BLOCK, 160, GATE, NULL, &bytes));
    ck_assert_uint_lt(bytes, hone_buffer_bytes(&x) / 2);
}
END_TEST

START_TEST(bad_blocks_sizes_and_gates_are_named)
{
    hone_tensor x = sequence(HONE_F32, 1, 3 * BLOCK);
    hone_tensor short_gate = sequence(HONE_F32, 1, BLOCK);
    hone_tensor sizes = sizes_of(2);
    uint64_t bytes = 0;
    assert_fails(plan_vsa(x, 96, 1, GATE, NULL, &bytes), HONE_ERROR_ARGUMENT, "block is 96");
    assert_fails(plan_vsa(x, 128, 1, GATE, NULL, &bytes), HONE_ERROR_ARGUMENT, "q has 192 rows");
    assert_fails(plan_vsa(x, BLOCK, 0, GATE, NULL, &bytes), HONE_ERROR_ARGUMENT, "topk is 0");
    assert_fails(plan_vsa(x, BLOCK, 1, GATE, &short_gate, &bytes), HONE_ERROR_ARGUMENT, "gate is");
    assert_fails(plan_vsa(x, BLOCK, 1, Q_SIZES, &sizes, &bytes), HONE_ERROR_ARGUMENT,
                 "q_sizes is [2]");
    assert_fails(plan_vsa(x, BLOCK, 1, KV_SIZES, &sizes, &bytes), HONE_ERROR_ARGUMENT,
                 "kv_sizes is [2]");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("video_sparse_attention");
    TCase *stages = test_case(suite, "stages");
    tcase_add_test(stages, block_means_skip_padding_and_clamp_sizes);
    tcase_add_loop_test(stages, ties_go_to_the_lower_block_and_empty_blocks_are_left_out, 0,
                        COUNT_OF(selectors));
    tcase_add_loop_test(stages, rows_of_any_length_are_selected, 0, COUNT_OF(selectors));

    TCase *whole = test_case(suite, "whole");
    tcase_add_test(whole, a_grid_of_mostly_partial_tiles_is_right);
    tcase_add_loop_test(whole, each_block_size_is_right_with_grouped_heads_and_rows_first, 0, 3);
    tcase_add_test(whole, many_key_blocks_are_scored_in_passes);
    tcase_add_loop_test(whole, no_keys_give_zeros, 0, 2);
    tcase_add_test(whole, with_every_block_chosen_and_a_closed_gate_it_is_dense_attention);
    tcase_add_test(whole, a_long_sequence_needs_far_less_scratch_than_its_output);
    tcase_add_test(whole, bad_blocks_sizes_and_gates_are_named);
    return suite;
}
