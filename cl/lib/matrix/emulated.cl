/* The functions of instructions.cl in portable OpenCL C, for tests. The layouts are those of AMD's
 * Matrix Instruction Calculator, and of cl_intel_subgroup_matrix_multiply_accumulate. They share no
 * code with matrix.cl, so that a mistake there gives wrong results here. */
#if defined(HONE_EMULATED) && MATRIX_UNIT > UNIT_TURING

/* A place is (lane, 16-bit element of its registers). `own` is the lane that asks. */
static uint2 place_in_b(uint k, uint column, uint own)
{
    switch (MATRIX_UNIT) {
    case UNIT_WMMA_11: /* Each half has a copy. Read the other's for some k, so both must agree. */
        return (uint2)(column + (own / 16 + k) % 2 * 16, k);
    case UNIT_WMMA_12:
        return (uint2)(column + k / 4 % 2 * 16, k / 8 * 4 + k % 4);
    case UNIT_MFMA:
        return (uint2)(column + k / 4 * 16, k % 4);
    default:
        return (uint2)(column, k);
    }
}

static uint2 place_in_a(uint row, uint k, uint own)
{
    return MATRIX_UNIT == UNIT_DPAS_8    ? (uint2)(k / 2, 2 * row + k % 2)
           : MATRIX_UNIT == UNIT_DPAS_16 ? (uint2)(k, row)
                                         : place_in_b(k, row, own);
}

static uint row_of_result(uint lane, uint i)
{
    return MATRIX_UNIT == UNIT_WMMA_11   ? 2 * i + lane / 16
           : MATRIX_UNIT == UNIT_WMMA_12 ? lane / 16 * 8 + i
           : MATRIX_UNIT == UNIT_MFMA    ? lane / 16 * 4 + i
                                         : i;
}

static float shared_element(warp_exchange exchange, uint first_word, uint2 place)
{
    uint word = words_of_lane(exchange, place.x)[first_word + place.y / 2];
    return to_float1((element)(word >> place.y % 2 * 16));
}

static float8 emulate_product(warp_exchange exchange, uint8 a, uint8 b, float8 c, uint results)
{
    uint lane = lane_index();
    LANES_OF(float, 8) d = {c};
    barrier(CLK_LOCAL_MEM_FENCE);
    vstore16((uint16)(a, b), 0, words_of_lane(exchange, lane));
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = 0; i < results; i++) {
        float sum = 0;
        for (uint k = 0; k < 16; k++)
            sum += shared_element(exchange, 0, place_in_a(row_of_result(lane, i), k, lane)) *
                   shared_element(exchange, 8, place_in_b(k, lane % 16, lane));
        d.of[i] += sum;
    }
    return d.all;
}

#define wmma_11(exchange, a, b, c) emulate_product(exchange, a, b, c, 8)
#define wmma_12(exchange, a, b, c) emulate_product(exchange, (a).s01230123, (b).s01230123, c, 8)
#define mfma(exchange, a, b, c)                                                                    \
    emulate_product(exchange, (a).s01010101, (b).s01010101, (c).s01230123, 4).lo
#define dpas_8(exchange, a, b, c) emulate_product(exchange, a, b, c, 8)
#define dpas_16(exchange, a, b, c) emulate_product(exchange, (a).s01230123, b, c, 8)

#endif
