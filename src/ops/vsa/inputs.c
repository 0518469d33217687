/* Inputs that make mistakes in video sparse attention visible, and random problems for tests. */
#include "vsa.h"

enum { SMALL_ELEMENTS = 1 << 22 }; /* larger tensors would take too long to rewrite */

/* Means of uniform rows are all near zero, so that their scores are flat and close together. A
 * shift for each block and column sets the scores far apart, compared with their rounding. */
static void shift_blocks(const hone_problem *problem, hone_data *data, int operand, double reach,
                         uint64_t *seed)
{
    const hone_tensor *tensor = hone_operand(problem, operand);
    const int64_t *shape = tensor->shape;
    int64_t block = hone_attr_int(problem, HN_VSA_BLOCK);
    int64_t count = hone_element_count(tensor);
    for (int64_t line = 0; count <= SMALL_ELEMENTS && line < count / block; line++) {
        int64_t row = line / shape[3] * block;
        int64_t index[] = {row / shape[2] / shape[1], row / shape[2] % shape[1], row % shape[2],
                           line % shape[3]};
        int64_t shift = hone_draw(seed, -4096, 4096);
        for (int64_t within = 0; within < block; within++, index[HN_AXIS_ROW]++) {
            double value = (double)hone_draw(seed, -4096, 4096) + reach * (double)shift;
            hone_write(data, operand, index, value / 4099);
        }
    }
}

void hn_vsa_generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed)
{
    int64_t block = hone_attr_int(problem, HN_VSA_BLOCK);
    shift_blocks(problem, data, HN_ATTENTION_Q, 3, &seed);
    shift_blocks(problem, data, HN_ATTENTION_K, 1, &seed);
    shift_blocks(problem, data, HN_ATTENTION_V, 1, &seed);
    hn_generate_sizes(problem, data, HN_VSA_Q_SIZES, block, &seed);
    hn_generate_sizes(problem, data, HN_VSA_KV_SIZES, block, &seed);
    hn_spoil_padding(problem, data, HN_ATTENTION_Q, HN_VSA_Q_SIZES, block);
    hn_spoil_padding(problem, data, HN_VSA_GATE, HN_VSA_Q_SIZES, block);
    hn_spoil_padding(problem, data, HN_ATTENTION_K, HN_VSA_KV_SIZES, block);
    hn_spoil_padding(problem, data, HN_ATTENTION_V, HN_VSA_KV_SIZES, block);
}

void hn_vsa_example(void *user, hone_problem *problem, uint64_t seed)
{
    hone_dtype dtype = (hone_dtype)hone_draw(&seed, HONE_F32, HONE_BF16);
    int64_t block = hone_draw(&seed, 0, 3) ? 64 : 128;
    int64_t query_blocks = hone_draw(&seed, 1, 2);
    int64_t key_blocks = hone_draw(&seed, 1, 4);
    int64_t depth = hone_draw(&seed, 0, 1) ? 16 : hone_draw(&seed, 1, 20);
    int64_t queries[] = {1, hone_draw(&seed, 1, 2), query_blocks * block, depth};
    int64_t keys[] = {1, hone_draw(&seed, 1, queries[1]), key_blocks * block, depth};

    hone_set_operand(problem, HN_ATTENTION_Q, dtype, 4, queries);
    hone_set_operand(problem, HN_ATTENTION_K, dtype, 4, keys);
    hone_set_operand(problem, HN_ATTENTION_V, dtype, 4, keys);
    if (hone_draw(&seed, 0, 1))
        hone_set_operand(problem, HN_VSA_GATE, dtype, 4, queries);
    if (hone_draw(&seed, 0, 1))
        hone_set_operand(problem, HN_VSA_Q_SIZES, HONE_I32, 1, &query_blocks);
    if (hone_draw(&seed, 0, 1))
        hone_set_operand(problem, HN_VSA_KV_SIZES, HONE_I32, 1, &key_blocks);
    hone_set_attr(problem, hone_int("block", block));
    hone_set_attr(problem, hone_int("topk", hone_draw(&seed, 1, 3)));
}
