#include "../common/sizes.h"
#include "vsa.h"

#include <inttypes.h>
#include <math.h>

enum { SMALL_ELEMENTS = 1 << 22 }; /* in larger tensors only the padding's ends are spoiled */

hone_status hn_check_sizes(const hone_problem *problem, const char *name, const hone_tensor *sizes,
                           int64_t blocks)
{
    if (sizes && (sizes->rank != 1 || sizes->shape[0] != blocks))
        return hone_reject(problem, "%s is %s; it must be [%" PRId64 "], one for each block", name,
                           hone_shape_text(sizes).text, blocks);
    return HONE_OK;
}

int64_t hn_real_rows(const hone_problem *problem, const hone_data *data, int sizes, int64_t block,
                     int64_t block_rows)
{
    if (!hone_operand(problem, sizes))
        return block_rows;
    return hn_clamp((int64_t)hone_read(data, sizes, &block), 0, block_rows);
}

void hn_generate_sizes(const hone_problem *problem, hone_data *data, int sizes, int64_t block_rows,
                       uint64_t *seed)
{
    const hone_tensor *tensor = hone_operand(problem, sizes);
    for (int64_t block = 0; tensor && block < tensor->shape[0]; block++) {
        int64_t some = hone_draw(seed, 1, block_rows);
        int64_t choices[] = {block_rows, block_rows, block_rows + 5, some, some, some, some, 1,
                             0,          -3};
        hone_write(data, sizes, &block, (double)choices[hone_draw(seed, 0, 9)]);
    }
}

static void spoil_row(hone_data *data, int operand, const hone_tensor *tensor, int64_t row)
{
    int64_t index[] = {0, 0, row, 0};
    for (index[0] = 0; index[0] < tensor->shape[0]; index[0]++) {
        for (index[1] = 0; index[1] < tensor->shape[1]; index[1]++) {
            for (index[3] = 0; index[3] < tensor->shape[3]; index[3]++)
                hone_write(data, operand, index, NAN);
        }
    }
}

void hn_spoil_padding(const hone_problem *problem, hone_data *data, int operand, int sizes,
                      int64_t block_rows)
{
    const hone_tensor *tensor = hone_operand(problem, operand);
    if (!tensor || tensor->strides[HN_AXIS_ROW] == 0)
        return;
    bool small = hone_element_count(tensor) <= SMALL_ELEMENTS;
    for (int64_t block = 0; block < tensor->shape[HN_AXIS_ROW] / block_rows; block++) {
        int64_t rows = hn_real_rows(problem, data, sizes, block, block_rows);
        for (int64_t row = rows; row < block_rows; row++) {
            if (small || row == rows || row == block_rows - 1)
                spoil_row(data, operand, tensor, block * block_rows + row);
        }
    }
}

hone_tensor hn_sizes_along(const hone_tensor *sizes, const hone_tensor *like, int32_t axis)
{
    hone_tensor view = *like;
    for (int32_t other = 0; other < view.rank; other++)
        view.strides[other] = sizes && other == axis ? sizes->strides[0] : 0;
    return view;
}

hn_vsa hn_vsa_of(const hone_problem *problem)
{
    hn_vsa vsa = {.q = hone_operand(problem, HN_ATTENTION_Q),
                  .k = hone_operand(problem, HN_ATTENTION_K),
                  .v = hone_operand(problem, HN_ATTENTION_V),
                  .y = hone_operand(problem, HN_VSA_Y),
                  .gate = hone_operand(problem, HN_VSA_GATE),
                  .q_sizes = hone_operand(problem, HN_VSA_Q_SIZES),
                  .kv_sizes = hone_operand(problem, HN_VSA_KV_SIZES),
                  .block = hone_attr_int(problem, HN_VSA_BLOCK)};
    vsa.query_blocks = vsa.q->shape[HN_AXIS_ROW] / vsa.block;
    vsa.key_blocks = vsa.k->shape[HN_AXIS_ROW] / vsa.block;
    vsa.topk = hn_min(hone_attr_int(problem, HN_VSA_TOPK), vsa.key_blocks);
    vsa.group = vsa.q->shape[HN_AXIS_HEAD] / hn_max(vsa.k->shape[HN_AXIS_HEAD], 1);
    vsa.scale = 1 / sqrt((double)hn_max(vsa.q->shape[HN_AXIS_COLUMN], 1));
    return vsa;
}
