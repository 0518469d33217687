/* A sub-group's product of 16 x 16 tiles of DTYPE, with sums in f32, on any matrix unit.
 *
 * A *strip* is 16 rows of sums, one tile after another. A lane has one row of it, or two that lie
 * eight apart: its *sides*. Along a row, ROW_LANES lanes take turns to hold a RUN of neighbours.
 * Its value i is in the row lane_row() + 8 side_of(i), at first_lane_column() + column_of(i).
 *
 * AMD's and Intel's instructions give a lane part of a column. So they get their operands the other
 * way round, and compute the transpose. A row's reductions are then short on every unit, and one
 * product's results are where the next one's left operand needs them.
 *
 * The host defines MATRIX_UNIT as a hone_matrix_unit, and HONE_MATRIX_LANES, unless it is NVIDIA's
 * from compute capability 8.0. Declare the kernel with MATRIX_KERNEL_OF, and start it with
 * WARP_EXCHANGE.
 */
#include "lib/ptx/lanes.cl"

#define UNIT_MMA 1
#define UNIT_TURING 3
#define UNIT_WMMA_11 4
#define UNIT_WMMA_12 5
#define UNIT_MFMA 6
#define UNIT_DPAS_8 7
#define UNIT_DPAS_16 8

#ifndef MATRIX_UNIT
#define MATRIX_UNIT UNIT_MMA
#endif

#include "lib/matrix/emulated.cl"
#include "lib/matrix/instructions.cl"

#define IS_MMA_SYNC (MATRIX_UNIT <= UNIT_TURING)
#define IS_DPAS (MATRIX_UNIT >= UNIT_DPAS_8)

#define RUN (IS_MMA_SYNC ? 2 : MATRIX_UNIT == UNIT_MFMA ? 4 : 8)
#define SIDES (IS_MMA_SYNC || MATRIX_UNIT == UNIT_DPAS_8 ? 2 : 1)
#define ROW_LANES (SUBGROUP_SIZE * SIDES / 16)
#define ROW_SPACING (IS_MMA_SYNC ? 1 : 16) /* between those lanes */

/* A lane's share of a strip, and of an operand. gfx11 wants all of an operand in each half. */
#define STRIP_FLOATS(columns) ((columns)*16 / SUBGROUP_SIZE)
#if MATRIX_UNIT == UNIT_MFMA
#define OPERAND_WORDS 2
#elif MATRIX_UNIT == UNIT_WMMA_11 || MATRIX_UNIT == UNIT_DPAS_16
#define OPERAND_WORDS 8
#elif MATRIX_UNIT == UNIT_DPAS_8
#define OPERAND_WORDS 16
#else
#define OPERAND_WORDS 4
#endif

/* Half as many threads get twice the registers. */
#if IS_DPAS && !defined(HONE_EMULATED)
#define MATRIX_KERNEL_OF(group) KERNEL_OF(group) __attribute__((annotate("num-thread-per-eu 4")))
#else
#define MATRIX_KERNEL_OF KERNEL_OF
#endif

/* ---- Sums ---- */

INLINE int lane_row(void)
{
    return IS_MMA_SYNC ? lane_index() / ROW_LANES : lane_index() % 16;
}

INLINE int side_of(int i)
{
    return i / RUN % SIDES;
}

INLINE int first_lane_column(void)
{
    return lane_index() / ROW_SPACING % ROW_LANES * RUN;
}

INLINE int column_of(int i)
{
    return i / (RUN * SIDES) * (RUN * ROW_LANES) + i % RUN;
}

/* These give each of a row's lanes the result for them all. */
INLINE float row_max(warp_exchange exchange, float value)
{
    UNROLLED
    for (int lanes = 1; lanes < ROW_LANES; lanes *= 2)
        value = fmax(value, subgroup_shuffle_xor_float(exchange, value, lanes * ROW_SPACING));
    return value;
}

INLINE float row_sum(warp_exchange exchange, float value)
{
    UNROLLED
    for (int lanes = 1; lanes < ROW_LANES; lanes *= 2)
        value += subgroup_shuffle_xor_float(exchange, value, lanes * ROW_SPACING);
    return value;
}

/* ---- Operands ---- */

/* The k of a left operand's element i. Its row is that of a sum i. */
INLINE int left_term_of(int i)
{
    return MATRIX_UNIT == UNIT_WMMA_11 ? i : first_lane_column() + column_of(i);
}

/* From a tile of sums, packed in pairs. */
INLINE void make_left_operand(warp_exchange exchange, const uint *pairs, uint *words)
{
    UNROLLED
    for (int i = 0; i < STRIP_FLOATS(16) / 2; i++) {
#if MATRIX_UNIT == UNIT_WMMA_11
        uint other = subgroup_shuffle_xor(exchange, pairs[i], 16);
        words[i] = lane_index() < 16 ? pairs[i] : other;
        words[4 + i] = lane_index() < 16 ? other : pairs[i];
#else
        words[i] = pairs[i];
#endif
    }
}

/* An operand in local memory has lines along k, or along its other axis. They are contiguous in
 * aligned eights. A lane reads it in operand_loads() steps: for each, it finds the address of
 * place_of_operand_load(), and gives that to load_operand_part(). Both fields are constants. */
typedef struct {
    bool is_left;
    bool along_k;
} operand_form;

/* Of one load. */
INLINE int loaded_elements(operand_form form)
{
    if (IS_MMA_SYNC)
        return 8;
    if (IS_DPAS && !form.is_left)
        return MATRIX_UNIT == UNIT_DPAS_8 ? (form.along_k ? 2 : 1) : (form.along_k ? 1 : 8);
    return form.along_k ? RUN : 1;
}

INLINE int operand_loads(operand_form form)
{
    return 2 * OPERAND_WORDS / loaded_elements(form);
}

/* As (row of a left operand or column of a right one, k). */
INLINE int2 place_in_operand(bool is_left, int i)
{
    int lane = lane_index();
    if (is_left)
        return (int2)(lane_row() + 8 * side_of(i), left_term_of(i));
    if (IS_DPAS)
        return MATRIX_UNIT == UNIT_DPAS_8 ? (int2)(i / 2, 2 * lane + i % 2) : (int2)(i, lane);
    /* gfx11 deals its results to the two halves in turn, which this order undoes. */
    return (int2)(MATRIX_UNIT == UNIT_WMMA_11 ? lane % 2 * 8 + lane % 16 / 2 : lane % 16,
                  left_term_of(i));
}

/* As (place in the line, line). */
INLINE int2 place_of_operand_load(operand_form form, int step)
{
    if (!IS_MMA_SYNC) {
        int2 at = place_in_operand(form.is_left, step * loaded_elements(form));
        return form.along_k ? at.yx : at;
    }
    uint lane = lane_index();
    int2 eights = (int2)(lane / 8 % 2 * 8, lane / 16 * 8);
    return (form.is_left == form.along_k ? eights.yx : eights) + (int2)(0, lane % 8);
}

INLINE void load_operand_part(warp_exchange exchange, operand_form form, int step,
                              const local void *from, uint *words)
{
#if IS_MMA_SYNC
    if (form.along_k)
        load_matrices(exchange, words, from);
    else
        load_matrices_transposed(exchange, words, from);
#else
    int count = loaded_elements(form);
    words += step * count / 2;
    if (count == 8)
        vstore4(*(const local uint4 *)from, 0, words);
    else if (count == 4)
        vstore2(*(const local uint2 *)from, 0, words);
    else if (count == 2)
        *words = *(const local uint *)from;
    else
        *words = (step % 2 ? *words : 0) | (uint) * (const local ushort *)from << step % 2 * 16;
#endif
}

/* ---- The product ---- */

INLINE void multiply_16x16(warp_exchange exchange, float *sums, const uint *left, const uint *right)
{
#if IS_MMA_SYNC
    UNROLLED
    for (int i = 0; i < 2; i++)
        mma_16x8x16(exchange, sums + 4 * i, left, right[2 * i], right[2 * i + 1]);
#elif MATRIX_UNIT == UNIT_WMMA_11
    vstore8(wmma_11(exchange, vload8(0, right), vload8(0, left), vload8(0, sums)), 0, sums);
#elif MATRIX_UNIT == UNIT_WMMA_12
    vstore8(wmma_12(exchange, vload4(0, right), vload4(0, left), vload8(0, sums)), 0, sums);
#elif MATRIX_UNIT == UNIT_MFMA
    vstore4(mfma(exchange, vload2(0, right), vload2(0, left), vload4(0, sums)), 0, sums);
#elif MATRIX_UNIT == UNIT_DPAS_8
    UNROLLED
    for (int i = 0; i < 4; i++) {
        uint8 row = (uint8)(vload4(i % 2, left), vload4(2 + i % 2, left));
        vstore8(dpas_8(exchange, vload8(i / 2, right), row, vload8(i, sums)), i, sums);
    }
#else
    UNROLLED
    for (int i = 0; i < 2; i++)
        vstore8(dpas_16(exchange, vload4(i, right), vload8(0, left), vload8(i, sums)), i, sums);
#endif
}
