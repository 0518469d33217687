/* How tiles of a and b reach local memory, and then a lane's registers.
 *
 * The two operands are treated alike: each has an outer axis (m or n) and k. A tile keeps the order
 * that its operand has in memory, so it is copied asynchronously and never transposed. Instead the
 * rows of the matrix instruction are dealt out so that every read is a vector. */
#include "engines/contraction/dmma_primitives.cl"

/* Terms that a warp reads at once: a vector for each lane of a row. */
#define CHUNK 16

/* Loops that fill registers have bounds that are constant before inlining: compilers unroll others
 * too early, and leave their arrays in memory. */
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define MOST_PASSES (LARGER(TILE_M / A_WIDTH, TILE_N / B_WIDTH) * TILE_K / GROUP)
#define MOST_READS 12

/* All constants. */
typedef struct {
    int outer;    /* of the tile */
    int run;      /* neighbours along the outer axis that one lane reads: 2 or 4 */
    bool k_inner; /* whether lines run along k */
    int width;    /* of a copy, in floats: 4 or 1 */
} tile_format;

/* Both paddings put the eight lanes that read together in different banks. */
#define TILE_FLOATS(outer, run, k_inner) ((outer)*TILE_K + ((k_inner) ? (outer) / (run)*4 : TILE_K))

INLINE int line_offset(tile_format format, int line)
{
    if (format.k_inner)
        return line * TILE_K + line / (4 * format.run) * 16;
    return line * format.outer + line / 4 * 4;
}

/* One work-item's share of the copies: a piece of every few lines. */
typedef struct {
    const global uchar *next;
    long pass_stride;
    long step_stride;
    int offset; /* in the tile */
    int outer_left;
    int depth_left;
} tile_copier;

INLINE int lines_in_pass(tile_format format)
{
    return GROUP * format.width / (format.k_inner ? TILE_K : format.outer);
}

INLINE tile_copier start_copier(tile_format format, cursor corner, int outer_left, int depth)
{
    uint pieces = GROUP / lines_in_pass(format);
    int line = (uint)get_local_id(0) / pieces;
    int along = (uint)get_local_id(0) % pieces * format.width;
    int outer = format.k_inner ? line : along;
    int k = format.k_inner ? along : line;

    tile_copier copier;
    copier.next = moved(corner, outer, k).at;
    copier.pass_stride =
        lines_in_pass(format) * (format.k_inner ? corner.outer_stride : corner.k_stride);
    copier.step_stride = TILE_K * corner.k_stride;
    copier.offset = line_offset(format, line) + along;
    copier.outer_left = outer_left - outer;
    copier.depth_left = depth - k;
    return copier;
}

/* Starts to copy the next tile. What lies outside the operand becomes zero. */
INLINE void copy_tile(tile_format format, tile_copier *copier, local float *tile)
{
    int lines = format.k_inner ? format.outer : TILE_K;
    int lines_left = format.k_inner ? copier->outer_left : copier->depth_left;
    int along_left = format.k_inner ? copier->depth_left : copier->outer_left;
    int limit = along_left > 0 ? lines_left : 0;
    const global uchar *source = copier->next;
    UNROLLED
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        int line = pass * lines_in_pass(format);
        if (line < lines)
            copy_floats_async(tile + copier->offset + line_offset(format, line),
                              (const global float *)source, format.width, line < limit);
        source += copier->pass_stride;
    }
    copier->next += copier->step_stride;
    copier->depth_left -= TILE_K;
}

/* A warp's rows come in blocks of eight, and `run` blocks are interleaved. This is where row `row`
 * of a block lies. Even rows come first, so that a lane's results adjoin the next lane's. */
INLINE int outer_position(tile_format format, int block, int row)
{
    int interleaved = block / format.run * 8 + row / 2 + row % 2 * 4;
    return interleaved * format.run + block % format.run;
}

/* The offsets of a lane's own place and of a constant one add up to that of their sum. */
INLINE int tile_offset(tile_format format, int outer, int k)
{
    return format.k_inner ? line_offset(format, outer) + k : line_offset(format, k) + outer;
}

INLINE int first_read_offset(tile_format format, int warp_outer, int warp_k)
{
    int lane = lane_index();
    return tile_offset(format, warp_outer + outer_position(format, 0, lane / 4),
                       warp_k + lane % 4 * 4);
}

INLINE void read_run(int run, const local float *from, float *values, int stride)
{
    float4 vector = 0.0f;
    if (run == 4)
        vector = *(const local float4 *)from;
    else
        vector.lo = *(const local float2 *)from;
    values[0] = vector.x;
    values[stride] = vector.y;
    if (run == 4) {
        values[2 * stride] = vector.z;
        values[3 * stride] = vector.w;
    }
}

/* Gives the lane's four terms of each block, in the chunk at `k`. */
INLINE void read_terms(tile_format format, const local float *first, int k, int blocks,
                       float *terms)
{
    UNROLLED
    for (int i = 0; i < MOST_READS; i++) {
        if (format.k_inner && i < blocks) {
            int outer = outer_position(format, i, 0);
            read_run(4, first + tile_offset(format, outer, k), terms + 4 * i, 1);
        }
        int block = i / 4 * format.run;
        if (!format.k_inner && block < blocks) {
            int outer = outer_position(format, block, 0);
            read_run(format.run, first + tile_offset(format, outer, k + i % 4),
                     terms + 4 * block + i % 4, 4);
        }
    }
}
