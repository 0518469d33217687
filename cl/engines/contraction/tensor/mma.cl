/* The product in f16 or bf16, on any matrix unit of lib/matrix.cl.
 *
 * A group computes a tile of TILE_M x TILE_N, which its WARPS_M x WARPS_N warps share out. All of
 * them copy slices of TILE_K into a ring of STAGES. Without asynchronous copies there are two, and
 * the next slice waits in registers while this one is used.
 * DIRECT acts on the host, and gives A_DIRECT, B_DIRECT and GATHERS. With SPLITS_K, the launch's
 * second dimension picks a part of k. */
#define JOINS_PARTS 0

#include "engines/contraction/tensor/other_launches.cl"
#include "engines/contraction/tensor/tiling.cl"
#include "lib/matrix.cl"

#define GROUP_ITEMS (SUBGROUP_SIZE * WARPS_M * WARPS_N)
#define WARP_M (TILE_M / WARPS_M)
#define WARP_N (TILE_N / WARPS_N)
#define STRIP_WIDTH WARP_N
#define WARP_STRIPS (WARP_M / 16)
#define HOLDS_SLICES (MATRIX_UNIT != UNIT_MMA)
#define MOST_HELD                                                                                  \
    (((TILE_M > TILE_N ? TILE_M : TILE_N) * TILE_K / 8 + GROUP_ITEMS - 1) / GROUP_ITEMS)

#include "engines/contraction/tensor/strips.cl"
#if GATHERS
#define GATHERING_ITEMS GROUP_ITEMS
#define KEEPS_WINDOWS 0
#include "engines/contraction/tensor/windows.cl"
#endif

/* A work-item's place in an operand: it copies the same 16-byte column of every so-manyth row. */
typedef struct {
    const global element *next;
    long pitch;
    int rows_left;
    int columns_left;
    const global void *matrix;
    int2 start, end; /* of what is left of a direct operand */
#if HOLDS_SLICES
    uint4 held[MOST_HELD];
    long held_rows; /* the rest of those pieces stand for zeros */
#endif
} tile_reader;

typedef struct {
    tile_reader a, b;
#if GATHERS
    window_reader windows;
#endif
} readers;

INLINE int2 first_piece(tile_form form)
{
    uint item = get_local_id(0);
    return (int2)(item % pieces_in_row(form) * 8, item / pieces_in_row(form));
}

/* `start` and `end` are (index along m or n, index along k). */
INLINE tile_reader start_reading(tile_form form, const global void *matrix, long pitch, int2 start,
                                 int2 end)
{
    int2 at = (form.along_k ? start.yx : start) + first_piece(form);
    int2 left = (form.along_k ? end.yx : end) - at;
    return (tile_reader){(const global element *)matrix + at.y * pitch + at.x,
                         pitch,
                         left.y,
                         left.x,
                         matrix,
                         start,
                         end};
}

/* Past the end of k it gives zeros, so the last steps need no code of their own. */
INLINE void read_slice(loader how, tile_form form, const tiling *p, tile_reader *reader,
                       local uchar *tile)
{
    if (how.is_a ? A_DIRECT : B_DIRECT) {
        cursor first = first_of_matrix(how, reader->matrix, p);
        load_tile(how, form, moved(first, reader->start.x, reader->start.y),
                  reader->end - reader->start, tile, get_local_id(0), GROUP_ITEMS);
        reader->start.y += TILE_K;
        return;
    }
    uint rows_at_once = GROUP_ITEMS / pieces_in_row(form);
    int2 piece = first_piece(form);
    int rows_left = reader->columns_left > 0 ? reader->rows_left : 0;
    const global element *source = reader->next;
    UNROLLED
    for (int row = 0; row < (int)form.rows; row += rows_at_once) {
        bool is_in_tile = rows_at_once <= form.rows || piece.y < (int)form.rows;
#if HOLDS_SLICES
        /* A load under a condition would be waited for before the next one starts. */
        reader->held[row / rows_at_once] = load_early(
            is_in_tile && row < rows_left ? source : (const global element *)reader->matrix);
        reader->held_rows = rows_left;
#else
        if (is_in_tile)
            copy_async(tile + byte_in_tile(form, piece.y + row, piece.x), source,
                       row < rows_left ? 16 : 0);
#endif
        source += rows_at_once * reader->pitch;
    }
    if (form.along_k) {
        reader->next += TILE_K;
        reader->columns_left -= TILE_K;
    } else {
        reader->next += TILE_K * reader->pitch;
        reader->rows_left -= TILE_K;
    }
}

INLINE void fill_stage(const tiling *p, readers *from, local uchar *stage)
{
#if GATHERS
    gather_slice(&from->windows, p, stage);
#endif
    if (!(GATHERS && A_DIRECT))
        read_slice(A_LOADER, A_FORM, p, &from->a, stage);
    if (!(GATHERS && B_DIRECT))
        read_slice(B_LOADER, B_FORM, p, &from->b, stage + A_BYTES);
    copy_commit();
}

/* Loads the 16 x 16 block at `index` along m or n. */
INLINE void load_block(warp_exchange exchange, tile_form form, const local uchar *tile, uint index,
                       uint k, bool is_left, uint *block)
{
    operand_form operand = {is_left, form.along_k};
    int2 corner = form.along_k ? (int2)(k, index) : (int2)(index, k);
#pragma unroll
    for (int step = 0; step < operand_loads(operand); step++) {
        int2 at = corner + place_of_operand_load(operand, step);
        load_operand_part(exchange, operand, step, tile + byte_in_tile(form, at.y, at.x), block);
    }
}

/* A warp's operands for 16 values of k. */
typedef struct {
    uint a[WARP_M / 16][OPERAND_WORDS];
    uint b[WARP_N / 16][OPERAND_WORDS];
} fragments;

INLINE int2 warp_corner(void)
{
    uint warp = get_local_id(0) / SUBGROUP_SIZE;
    return (int2)(warp / WARPS_M * WARP_N, warp % WARPS_M * WARP_M);
}

INLINE void load_fragments(warp_exchange exchange, const local uchar *stage, uint k, fragments *to)
{
    int2 corner = warp_corner();
    UNROLLED
    for (int i = 0; i < WARP_M / 16; i++)
        load_block(exchange, A_FORM, stage, corner.y + 16 * i, k, true, to->a[i]);
    UNROLLED
    for (int j = 0; j < WARP_N / 16; j++)
        load_block(exchange, B_FORM, stage + A_BYTES, corner.x + 16 * j, k, false, to->b[j]);
}

typedef float warp_sums[WARP_M / 16][STRIP_FLOATS(WARP_N)];

INLINE void multiply_fragments(warp_exchange exchange, const fragments *from, warp_sums sums)
{
    UNROLLED
    for (int i = 0; i < WARP_M / 16; i++) {
        UNROLLED
        for (int j = 0; j < WARP_N / 16; j++)
            multiply_16x16(exchange, sums[i] + STRIP_FLOATS(16 * j), from->a[i], from->b[j]);
    }
}

#if HOLDS_SLICES

INLINE void store_held(tile_form form, const tile_reader *reader, local uchar *tile)
{
    uint rows_at_once = GROUP_ITEMS / pieces_in_row(form);
    int2 piece = first_piece(form);
    UNROLLED
    for (int row = 0; row < (int)form.rows; row += rows_at_once)
        if (rows_at_once <= form.rows || piece.y < (int)form.rows)
            *(local uint4 *)(tile + byte_in_tile(form, piece.y + row, piece.x)) =
                row < (int)reader->held_rows ? reader->held[row / rows_at_once] : 0;
}

INLINE void complete_stage(const readers *from, local uchar *stage)
{
    if (!A_DIRECT)
        store_held(A_FORM, &from->a, stage);
    if (!B_DIRECT)
        store_held(B_FORM, &from->b, stage + A_BYTES);
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void multiply_tile(warp_exchange exchange, const tiling *p, local uchar *stages,
                          readers *from, warp_sums sums)
{
    fill_stage(p, from, stages);
    complete_stage(from, stages);
#pragma unroll 1
    for (int step = 0; step < p->steps; step++) {
        local uchar *filling = stages + (step + 1) % 2 * SLICE_BYTES;
        fill_stage(p, from, filling);
        UNROLLED
        for (int k = 0; k < TILE_K; k += 16) {
            fragments ready;
            load_fragments(exchange, stages + step % 2 * SLICE_BYTES, k, &ready);
            multiply_fragments(exchange, &ready, sums);
        }
        complete_stage(from, filling);
    }
}

#else

/* Fragments are read one step ahead of their use. */
INLINE void multiply_tile(warp_exchange exchange, const tiling *p, local uchar *stages,
                          readers *from, warp_sums sums)
{
    fragments ready[2];
    uint reading = 0;
    uint filling = (STAGES - 1) * SLICE_BYTES;
#ifdef WINDOWED
#pragma unroll 1
#else
    UNROLLED
#endif
    for (int i = 0; i < STAGES - 1; i++)
        fill_stage(p, from, stages + i * SLICE_BYTES);
    COPY_WAIT(STAGES - 2);
    barrier(CLK_LOCAL_MEM_FENCE);
    load_fragments(exchange, stages, 0, &ready[0]);
#pragma unroll 1
    for (int step = 0; step < p->steps; step++) {
        UNROLLED
        for (int i = 0; i < TILE_K / 16; i++) {
            if (i == TILE_K / 16 - 1) {
                COPY_WAIT(STAGES - 2);
                barrier(CLK_LOCAL_MEM_FENCE);
                filling = reading;
                reading = reading == (STAGES - 1) * SLICE_BYTES ? 0 : reading + SLICE_BYTES;
            }
            load_fragments(exchange, stages + reading, 16 * (i + 1) % TILE_K, &ready[(i + 1) % 2]);
            if (i == 0)
                fill_stage(p, from, stages + filling);
            multiply_fragments(exchange, &ready[i % 2], sums);
        }
    }
    COPY_WAIT(0);
    barrier(CLK_LOCAL_MEM_FENCE);
}

#endif

INLINE void stage_strip(local uchar *strip, const uint *pairs)
{
    UNROLLED
    for (int i = 0; i < STRIP_PAIRS; i++) {
        int2 at = place_of_pair(i);
        *(local uint *)(strip + swizzled(at.y, 2 * at.x, STRIP_ROW_BYTES)) = pairs[i];
    }
}

/* A warp's share of the tile is one strip wide. */
INLINE void store_sums(warp_exchange exchange, const tiling *p, outputs out, int2 corner,
                       local uchar *strip, warp_sums sums)
{
    strip_extras extras[WARP_STRIPS];
    UNROLLED
    for (int i = 0; EXTRAS_FIT && i < WARP_STRIPS; i++)
        load_strip_extras(p, &out, corner + (int2)(0, 16 * i), &extras[i]);
    UNROLLED
    for (int i = 0; i < WARP_STRIPS; i++, corner.y += 16) {
        uint pairs[STRIP_PAIRS];
        if (!EXTRAS_FIT)
            load_strip_extras(p, &out, corner, &extras[i]);
        finish_strip(exchange, p, &out, corner, sums[i], &extras[i], pairs);
#if Y_STAGED
        warp_sync();
        stage_strip(strip, pairs);
        warp_sync();
        store_staged_strip(p, out.y, corner, strip);
#endif
    }
}

MATRIX_KERNEL_OF(GROUP_ITEMS) void matmul_mma(TILING_PARAMETERS)
{
    local uchar stages[STAGES * SLICE_BYTES] __attribute__((aligned(128)));
    WARP_EXCHANGE(exchange, GROUP_ITEMS);
    tile_place place = place_of_tile(&p, get_group_id(0));
    a += a_offset + batch_offset(p.a, place);
    b += b_offset + operand_offset(&p, false, OUTPUT_ARGUMENTS, place);
    int k_start = (int)get_group_id(1) * p.steps * TILE_K;
    int k_end = min(p.k, k_start + p.steps * TILE_K);
    readers from;
    from.a = start_reading(A_FORM, a, A_K_INNER ? p.a.row : p.a.column, (int2)(place.row, k_start),
                           (int2)(p.m, k_end));
    from.b = start_reading(B_FORM, b, B_K_INNER ? p.b.column : p.b.row,
                           (int2)(place.column, k_start), (int2)(p.n, k_end));
#if GATHERS
    find_windows(&from.windows, &p, A_DIRECT ? from.a.matrix : from.b.matrix, place, k_start,
                 k_end);
#endif
    warp_sums totals = {{0}};
    multiply_tile(exchange, &p, stages, &from, totals);

    int2 corner = (int2)(place.column, place.row) + warp_corner();
#if SPLITS_K
    global float *matrix = matrix_of_part(&p, sums + sums_offset, place);
    UNROLLED
    for (int i = 0; i < WARP_STRIPS; i++)
        store_partial_sums(&p, matrix, corner + (int2)(0, 16 * i), WARP_N, totals[i]);
#else
    store_sums(exchange, &p, outputs_of_batch(&p, OUTPUT_ARGUMENTS, place), corner,
               stages + get_local_id(0) / SUBGROUP_SIZE * STRIP_BYTES, totals);
#endif
}
