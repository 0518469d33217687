/* Block-sparse attention, on every variant. */
#include "support/personas.h"
#include "support/variants.h"

#include <math.h>

enum { Q, K, V, BLOCKS, SIZES, Y };
enum { DEPTH = 16, BLOCK = 64, KEY_BLOCKS = 4 };

typedef struct inputs {
    hone_tensor q, k, blocks, sizes;
} inputs;

static inputs make_inputs(int64_t heads, int64_t block, int64_t query_blocks, int64_t topk)
{
    return (inputs){hone_dense(NULL, HONE_F16, SHAPE(1, heads, query_blocks * block, DEPTH)),
                    hone_dense(NULL, HONE_F16, SHAPE(1, 1, KEY_BLOCKS * block, DEPTH)),
                    hone_dense(NULL, HONE_I32, SHAPE(1, heads, query_blocks, topk)),
                    hone_dense(NULL, HONE_I32, SHAPE(KEY_BLOCKS))};
}

static variant_test make_test(const inputs *given, int64_t block)
{
    return (variant_test){
        .op = "block_sparse_attention",
        .operands = {&given->q, &given->k, &given->k, &given->blocks, &given->sizes},
        .attrs = {hone_int("block", block)}};
}

/* With q = 0 and v = 1 + the block's number, a result is a mean over the keys that count. */
static void number_the_blocks(const hone_problem *problem, hone_data *data)
{
    hone_fill_uniform(data, Q, 0, 0);
    for (int64_t key = 0; key < KEY_BLOCKS * BLOCK; key++) {
        const int64_t block = key / BLOCK;
        const bool real = (double)(key % BLOCK) < hone_read(data, SIZES, &block);
        for (int64_t column = 0; column < DEPTH; column++) {
            const int64_t index[] = {0, 0, key, column};
            hone_write(data, K, index, real ? 1 : NAN);
            hone_write(data, V, index, real ? (double)block + 1 : NAN);
        }
    }
}

static const struct {
    double blocks[3], sizes[KEY_BLOCKS], mean;
} list_cases[] = {
    {{0, 1, 2}, {64, 64, 64, 64}, 2},
    {{3, 0, 0}, {64, 64, 64, 64}, 2},                 /* a repeat counts twice */
    {{-1, 2, 4}, {64, 64, 64, 64}, 3},                /* out of range */
    {{INT32_MIN, INT32_MAX, 4}, {64, 64, 64, 64}, 0}, /* nothing is left */
    {{0, 1, 3}, {3, 0, 64, 1}, 1.75},                 /* partial and empty */
    {{0, 1, 2}, {-5, 1000, 64, 64}, 2.5},             /* clamped */
    {{1, 1, 1}, {64, 0, 64, 64}, 0},
};

START_TEST(a_list_counts_the_real_keys_of_its_valid_entries)
{
    const inputs given = make_inputs(1, BLOCK, 1, 3);
    double expected[BLOCK * DEPTH];
    for (int i = 0; i < COUNT_OF(expected); i++)
        expected[i] = list_cases[_i].mean;

    variant_test test = make_test(&given, BLOCK);
    test.inputs[BLOCKS] = list_cases[_i].blocks;
    test.inputs[SIZES] = list_cases[_i].sizes;
    test.fill = number_the_blocks;
    test.expected = expected;
    test.tolerance = 1e-5;
    check_every_variant(&test);
}
END_TEST

static const int64_t block_sizes[] = {64, 128, 256, 5};

START_TEST(random_lists_are_right_in_a_strided_y)
{
    const int64_t block = block_sizes[_i];
    const inputs given = make_inputs(2, block, 2, 2);
    const hone_tensor stored = hone_dense(NULL, HONE_F16, SHAPE(1, 2 * block, 2, DEPTH + 8));
    const hone_tensor narrowed = hone_slice(&stored, 3, 0, DEPTH);
    const hone_tensor y = hone_transpose(&narrowed, 1, 2);
    variant_test test = make_test(&given, block);
    test.operands[Y] = &y;
    check_every_variant(&test);
    test.operands[SIZES] = NULL;
    check_every_variant(&test);
}
END_TEST

START_TEST(an_empty_list_gives_zeros)
{
    const inputs given = make_inputs(1, BLOCK, 1, 0);
    const double zeros[BLOCK * DEPTH] = {0};
    variant_test test = make_test(&given, BLOCK);
    test.expected = zeros;
    check_every_variant(&test);
}
END_TEST

/* With enough heads that a group which stays on its multiprocessor takes several tiles. */
START_TEST(video_head_sizes_are_right)
{
    const int64_t block = block_sizes[_i % 3];
    const int64_t heads = test_persona(0)->device.info.kind == HONE_DEVICE_GPU ? 100 : 1;
    inputs given = make_inputs(heads, block, 3, 3);
    given.q = hone_dense(NULL, HONE_BF16, SHAPE(1, heads, 3 * block, _i < 3 ? 128 : 64));
    given.k = hone_dense(NULL, HONE_BF16, SHAPE(1, heads, KEY_BLOCKS * block, given.q.shape[3]));
    variant_test test = make_test(&given, block);
    test.seed = _i;
    check_every_variant(&test);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("block_sparse_attention");
    TCase *tests = test_case(suite, "sparse");
    tcase_add_loop_test(tests, a_list_counts_the_real_keys_of_its_valid_entries, 0,
                        COUNT_OF(list_cases));
    tcase_add_loop_test(tests, random_lists_are_right_in_a_strided_y, 0, COUNT_OF(block_sizes));
    tcase_add_test(tests, an_empty_list_gives_zeros);
    if (test_is_full())
        tcase_add_loop_test(test_case(suite, "sizes"), video_head_sizes_are_right, 0, 6);
    return suite;
}
