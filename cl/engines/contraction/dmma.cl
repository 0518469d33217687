/* The product in f32, on NVIDIA's double-precision tensor cores. Products are exact and
 * sums have 53 bits, so nothing is lost against f32 arithmetic. On data-centre GPUs these cores
 * have the peak rate of the f32 units, and need so few instructions that they come closer to it.
 *
 * A work-group owns a tile of y, for one part of k. A warp owns a piece of that tile, for one slice
 * of each step's terms.
 *
 * WARP_M            the rows of a warp's piece, which has 32 columns
 * WARPS_M, WARPS_N  pieces down and across a tile
 * SLICES            warps that share a piece, and add their sums at the end
 * CHUNKS            of 16 terms, that a warp takes from each step
 * STAGES            steps that local memory holds
 * SPLIT             parts of k */
#define WARP_N 32
#define A_WIDTH (A_ACCESS == ACCESS_ALIGNED ? 4 : 1)
#define B_WIDTH (B_ACCESS == ACCESS_ALIGNED ? 4 : 1)
#define TILE_M (WARP_M * WARPS_M)
#define TILE_N (WARP_N * WARPS_N)
#define TILE_K (CHUNK * CHUNKS * SLICES)
#define PIECES (WARPS_M * WARPS_N)
#define GROUP (32 * PIECES * SLICES)
#define QUADS (WARP_M * WARP_N / 128)

#include "engines/contraction/finish.cl"
#include "engines/contraction/store_quads.cl"

#include "engines/contraction/dmma_tiles.cl"

#define BAND (1024 / TILE_M)
#define A_RUN (WARP_M % 32 ? 2 : 4)
#define A_FORMAT ((tile_format){TILE_M, A_RUN, A_K_INNER, A_WIDTH})
#define B_FORMAT ((tile_format){TILE_N, 4, B_K_INNER, B_WIDTH})
#define A_FLOATS TILE_FLOATS(TILE_M, A_RUN, A_K_INNER)
#define STAGE_FLOATS (A_FLOATS + TILE_FLOATS(TILE_N, 4, B_K_INNER))

typedef struct {
    int row;
    int column;
    int piece;
    int slice;
} warp_seat;

typedef struct {
    local float *stages;
    tile_copier a, b;
    int a_read, b_read; /* this lane's first offsets in a stage */
    int reading;        /* the stage's offset */
} pipeline;

typedef struct {
    float a[4 * BLOCKS_M];
    float b[4 * BLOCKS_N];
} chunk_terms;

INLINE warp_seat my_seat(void)
{
    uint warp = (uint)get_local_id(0) / 32;
    warp_seat seat;
    seat.piece = warp % PIECES;
    seat.slice = warp / PIECES % SLICES;
    seat.row = warp % WARPS_M * WARP_M;
    seat.column = warp / WARPS_M % WARPS_N * WARP_N;
    return seat;
}

/* Past the end of k it reads nothing. With no branch, the copies mingle with the arithmetic. */
INLINE void fill_stage(pipeline *line, int offset)
{
    copy_tile(A_FORMAT, &line->a, line->stages + offset);
    copy_tile(B_FORMAT, &line->b, line->stages + offset + A_FLOATS);
    COMMIT_COPIES();
}

INLINE pipeline start_pipeline(const product *p, const matrices *at, tile_task task,
                               local float *stages)
{
    warp_seat seat = my_seat();
    pipeline line = {stages};
    line.a = start_copier(A_FORMAT, moved(at->a, task.row, task.k_start), (int)p->m - task.row,
                          task.depth);
    line.b = start_copier(B_FORMAT, moved(at->b, task.column, task.k_start),
                          (int)p->n - task.column, task.depth);
    line.a_read = first_read_offset(A_FORMAT, seat.row, seat.slice * CHUNK);
    line.b_read = first_read_offset(B_FORMAT, seat.column, seat.slice * CHUNK) + A_FLOATS;
#pragma unroll 1
    for (int stage = 0; stage < STAGES; stage++)
        fill_stage(&line, stage * STAGE_FLOATS);
    AWAIT_COPIES(STAGES - 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    return line;
}

/* Waits for the next stage. Returns the one that everyone has now finished reading. */
INLINE int advance(pipeline *line)
{
    int finished = line->reading;
    line->reading = finished == (STAGES - 1) * STAGE_FLOATS ? 0 : finished + STAGE_FLOATS;
    AWAIT_COPIES(STAGES - 2);
    barrier(CLK_LOCAL_MEM_FENCE);
    return finished;
}

INLINE void read_chunk(const pipeline *line, int chunk, chunk_terms *terms)
{
    const local float *stage = line->stages + line->reading;
    read_terms(A_FORMAT, stage + line->a_read, chunk * SLICES * CHUNK, BLOCKS_M, terms->a);
    read_terms(B_FORMAT, stage + line->b_read, chunk * SLICES * CHUNK, BLOCKS_N, terms->b);
}

/* One of a lane's four terms of each block. */
typedef struct {
    wide a[BLOCKS_M];
    wide b[BLOCKS_N];
} wide_terms;

INLINE void widen(const chunk_terms *terms, int term, wide_terms *widened)
{
    UNROLLED
    for (int block = 0; block < BLOCKS_N; block++)
        widened->b[block] = terms->b[4 * block + term];
    UNROLLED
    for (int block = 0; block < BLOCKS_M; block++)
        widened->a[block] = terms->a[4 * block + term];
}

INLINE void multiply_and_widen(warp_exchange exchange, const chunk_terms *terms, int next_term,
                               wide_terms *ready, wide *sums)
{
    wide_terms next;
    widen(terms, next_term, &next);
    multiply_blocks(exchange, ready->a, ready->b, sums);
    *ready = next;
}

/* Each round's operands are read and widened during the round before, even across the barrier, so
 * that the tensor cores never wait for them. */
INLINE void accumulate(warp_exchange exchange, pipeline *line, int depth, wide *sums)
{
    chunk_terms terms;
    wide_terms ready;
    read_chunk(line, 0, &terms);
    widen(&terms, 0, &ready);
    for (int left = depth; left > 0; left -= TILE_K) {
        UNROLLED
        for (int round = 1; round < 4 * CHUNKS; round++) {
            if (round % 4 == 0)
                read_chunk(line, round / 4, &terms);
            multiply_and_widen(exchange, &terms, round % 4, &ready, sums);
        }
        int finished = advance(line);
        read_chunk(line, 0, &terms);
        fill_stage(line, finished);
        multiply_and_widen(exchange, &terms, 0, &ready, sums);
    }
    AWAIT_COPIES(0);
}

/* A quad is four neighbours in a row: one from each of b's four interleaved blocks. */
INLINE float4 quad_of(const wide *sums, int quad)
{
    const wide *first = sums + SUM_PAIR(quad / 2, 0) + quad % 2;
    return (float4)((float)first[0], (float)first[SUM_PAIR(0, 1)], (float)first[SUM_PAIR(0, 2)],
                    (float)first[SUM_PAIR(0, 3)]);
}

INLINE int2 place_of_quad(tile_task task, int quad)
{
    warp_seat seat = my_seat();
    int lane = lane_index();
    int row = outer_position(A_FORMAT, quad / 2, lane / 4);
    int column = outer_position(B_FORMAT, 0, lane % 4 * 2 + quad % 2);
    return (int2)(task.row + seat.row + row, task.column + seat.column + column);
}

INLINE local float4 *shared_quad(local float4 *space, int slice, int quad)
{
    return space + ((slice * PIECES + my_seat().piece) * QUADS + quad) * 32 + lane_index();
}

/* Each slice finishes some of the quads. */
INLINE void store_sliced(const product *p, const matrices *at, tile_task task, const wide *sums,
                         local float4 *space)
{
    int slice = my_seat().slice;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED
    for (int quad = 0; quad < QUADS; quad++)
        *shared_quad(space, slice, quad) = quad_of(sums, quad);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int quad = slice; quad < QUADS; quad += SLICES) {
        float4 total = 0.0f;
        UNROLLED
        for (int other = 0; other < SLICES; other++)
            total += *shared_quad(space, other, quad);
        int2 place = place_of_quad(task, quad);
        store_quad(p, at, place.x, place.y, total);
    }
}

INLINE void store_whole(const product *p, const matrices *at, tile_task task, const wide *sums)
{
    int2 places[QUADS];
    float4 quads[QUADS];
    UNROLLED
    for (int quad = 0; quad < QUADS; quad++) {
        places[quad] = place_of_quad(task, quad);
        quads[quad] = quad_of(sums, quad);
    }
    store_quads(p, at, places, quads);
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void matmul_dmma(PRODUCT_PARAMETERS)
{
    local float4 space[LOCAL_FLOATS / 4];
    DMMA_EXCHANGE(exchange, GROUP);
    tile_task task = task_at(&p, get_group_id(0), TILE_M, TILE_N, BAND);
    matrices at = MATRICES_OF(task.batch, task.part);
    pipeline line = start_pipeline(&p, &at, task, (local float *)space);

    wide totals[4 * QUADS];
    UNROLLED
    for (int i = 0; i < 4 * QUADS; i++)
        totals[i] = 0;
    accumulate(exchange, &line, task.depth, totals);
    if (SLICES > 1)
        store_sliced(&p, &at, task, totals, space);
    else
        store_whole(&p, &at, task, totals);
}
