/* The functions of mma.cl in portable OpenCL C, so that a kernel's indexing can be tested on a CPU.
 */
#include "lib/ptx/common.cl"

#define EXCHANGE_WORDS (HONE_NVIDIA_SM ? 6 : 16)
#define WARP_EXCHANGE(name, items) local uint name[(items)*EXCHANGE_WORDS]

static local uint *words_of_lane(warp_exchange exchange, uint lane)
{
    return exchange + (warp_index() * SUBGROUP_SIZE + lane) * EXCHANGE_WORDS;
}

static void share_row(warp_exchange exchange, const local void *row)
{
    local uint *mine = words_of_lane(exchange, lane_index());
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < 4; i++)
        mine[i] = ((const local uint *)row)[i];
    barrier(CLK_LOCAL_MEM_FENCE);
}

static void load_matrices(warp_exchange exchange, uint *matrices, const local void *row)
{
    uint lane = lane_index();
    share_row(exchange, row);
    for (int i = 0; i < 4; i++)
        matrices[i] = words_of_lane(exchange, 8 * i + lane / 4)[lane % 4];
}

static void load_matrices_transposed(warp_exchange exchange, uint *matrices, const local void *row)
{
    uint lane = lane_index();
    uint column = lane / 4;
    uint shift = column % 2 * 16;
    share_row(exchange, row);
    for (int i = 0; i < 4; i++) {
        uint first_row = 8 * i + lane % 4 * 2;
        uint first = words_of_lane(exchange, first_row)[column / 2] >> shift & 0xFFFF;
        uint second = words_of_lane(exchange, first_row + 1)[column / 2] >> shift & 0xFFFF;
        matrices[i] = first | second << 16;
    }
}

static float shared_product(warp_exchange exchange, uint row, uint column)
{
    float sum = 0;
    for (uint pair = 0; pair < 8; pair++) {
        uint a = words_of_lane(exchange, row % 8 * 4 + pair % 4)[row / 8 + pair / 4 * 2];
        uint b = words_of_lane(exchange, column * 4 + pair % 4)[4 + pair / 4];
        float2 terms = unpack_pair(a) * unpack_pair(b);
        sum += terms.x + terms.y;
    }
    return sum;
}

static void mma_16x8x16(warp_exchange exchange, float *d, const uint *a, uint b0, uint b1)
{
    uint lane = lane_index();
    local uint *mine = words_of_lane(exchange, lane);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < 4; i++)
        mine[i] = a[i];
    mine[4] = b0;
    mine[5] = b1;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < 4; i++)
        d[i] += shared_product(exchange, lane / 4 + i / 2 * 8, lane % 4 * 2 + i % 2);
}
