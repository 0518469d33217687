/* The epilogue for a strip of 16 rows by STRIP_WIDTH columns that one warp holds as
 * lib/matrix.cl's sums. A strip of a 16-bit y passes through local memory, so that y gets whole
 * rows. The including file defines WARP_STRIPS, the number that a warp has. */
#include "engines/contraction/tensor/tiling.cl"
#include "lib/matrix.cl"

#define STRIP_ROW_BYTES (2 * STRIP_WIDTH)
#define STRIP_BYTES (16 * STRIP_ROW_BYTES)
#define STRIP_PAIRS (STRIP_FLOATS(STRIP_WIDTH) / 2)

#define Y_STAGED (Y_TYPE != F32)
#define Y_VECTORS (Y_ACCESS == ACCESS_ALIGNED)

/* A quad of lanes reads 32 columns of a row of such an extra at once, and then shares them out. */
#define IS_TRADED(NAME)                                                                            \
    (IS_MMA_SYNC && NAME##_ACCESS == ACCESS_ALIGNED && NAME##_TYPE != F32 && !NAME##_REPEATS &&    \
     STRIP_WIDTH >= 32)

/* The registers that a strip's extras take. Where those of all a warp's strips fit, and come in few
 * loads, they are fetched early. */
#define ADD_WORDS(name, NAME)                                                                      \
    +(NAME##_REPEATS & 2 ? 2 : STRIP_PAIRS * bytes_of(NAME##_TYPE) / (NAME##_REPEATS ? 4 : 2))
#define EXTRAS_FIT ((0 FOR_EXTRAS(ADD_WORDS)) * WARP_STRIPS <= 64)
#define AND_FEW_LOADS(name, NAME) &&(NAME##_ACCESS == ACCESS_ALIGNED || NAME##_REPEATS & 2)
#define EXTRAS_ARE_VECTORS (1 FOR_EXTRAS(AND_FEW_LOADS))

/* As (column, row). */
INLINE int2 place_of_pair(int i)
{
    return (int2)(first_lane_column() + column_of(2 * i), lane_row() + 8 * side_of(2 * i));
}

/* As they lie in memory: a pair takes one word, or two of f32. */
#define EXTRA_WORDS(name, NAME) uint name[2 * STRIP_PAIRS];
typedef struct {
    FOR_EXTRAS(EXTRA_WORDS)
    int unused; /* a struct may not be empty */
} strip_extras;

/* Past the edges it reads the last elements again, and the results are never stored. The strides
 * are in elements of `bytes`. */
INLINE void load_extra(const tiling *p, const global uchar *extra, long row_stride,
                       long column_stride, const int bytes, bool is_aligned, bool is_traded,
                       int2 corner, uint *words)
{
    uint lane = lane_index();
    UNROLLED
    for (int i = 0; is_traded && i < STRIP_PAIRS / 4; i++) {
        int row = min(corner.y + (int)lane / 4 + i % 2 * 8, p->m - 1);
        int column = min(corner.x + (int)lane % 4 * 8 + i / 2 * 32, p->n - 8);
        uint4 vector = *(const global uint4 *)(extra + (row * row_stride + column) * bytes);
        words[4 * i] = vector.x;
        words[4 * i + 1] = vector.y;
        words[4 * i + 2] = vector.z;
        words[4 * i + 3] = vector.w;
    }
    UNROLLED
    for (int i = 0; !is_traded && i < STRIP_PAIRS; i++) {
        int2 at = corner + place_of_pair(i);
        const global uchar *line = extra + min(at.y, p->m - 1) * row_stride * bytes;
        const global uchar *first = line + min(at.x, p->n - 1 - is_aligned) * column_stride * bytes;
        const global uchar *second = line + min(at.x + 1, p->n - 1) * column_stride * bytes;
        if (bytes == 2) {
            words[i] = is_aligned ? *(const global uint *)first
                                  : *(const global ushort *)first |
                                        (uint) * (const global ushort *)second << 16;
        } else {
            uint2 pair = is_aligned
                             ? *(const global uint2 *)first
                             : (uint2)(*(const global uint *)first, *(const global uint *)second);
            words[i] = pair.x;
            words[STRIP_PAIRS + i] = pair.y;
        }
    }
}

#define LOAD_EXTRA(name, NAME)                                                                     \
    load_extra(p, (const global uchar *)out->name, ROW_STRIDE(p, name, NAME),                      \
               COLUMN_STRIDE(p, name, NAME), bytes_of(NAME##_TYPE),                                \
               NAME##_ACCESS == ACCESS_ALIGNED, IS_TRADED(NAME), corner, extras->name);
INLINE void load_strip_extras(const tiling *p, const outputs *out, int2 corner,
                              strip_extras *extras){FOR_EXTRAS(LOAD_EXTRA)}

INLINE float2 extra_pair(const uint *words, int type, bool is_traded, int i)
{
    uint word = words[is_traded ? i / 8 * 8 + i % 2 * 4 + i / 2 % 4 : i];
    if (type == F32)
        return as_float2((uint2)(word, words[STRIP_PAIRS + i]));
    return type == F16 ? unpack_halves(word) : unpack_bfloats(word);
}

/* A quad's row of f32 already fills a sector, so it needs no staging. */
INLINE void store_pair(const tiling *p, global float *y, int2 at, float2 pair)
{
    y += at.y * p->y.row + at.x * (Y_VECTORS ? 1 : p->y.column);
    if (at.y >= p->m || at.x >= p->n)
        return;
    if (Y_VECTORS) {
        *(global float2 *)y = pair;
        return;
    }
    y[0] = pair.x;
    if (at.x + 1 < p->n)
        y[p->y.column] = pair.y;
}

DEFINE_EPILOGUE(epilogue2, 2)

#define TRADE(name, NAME)                                                                          \
    UNROLLED                                                                                       \
    for (int i = 0; IS_TRADED(NAME) && i < STRIP_PAIRS; i += 4)                                    \
        quad_transpose(exchange, extras->name + i);
#define EXTRA_PAIR(name, NAME) , extra_pair(extras->name, NAME##_TYPE, IS_TRADED(NAME), i)

/* Leaves the results in `pairs` if Y_STAGED, and otherwise stores them. */
INLINE void finish_strip(warp_exchange exchange, const tiling *p, const outputs *out, int2 corner,
                         const float *sums, strip_extras *extras, uint *pairs)
{
    FOR_EXTRAS(TRADE)
    UNROLLED
    for (int i = 0; i < STRIP_PAIRS; i++) {
        float2 result = epilogue2(ALPHA_OF(p, *out), p->beta,
                                  (float2)(sums[2 * i], sums[2 * i + 1]) FOR_EXTRAS(EXTRA_PAIR));
#if Y_STAGED
        pairs[i] = as_uint(from_floats(Y_TYPE, 2, result));
#else
        store_pair(p, out->y, corner + place_of_pair(i), result);
#endif
    }
}

#define ACCESS_WIDTH (Y_VECTORS ? 8 : 1)
#define LANES_IN_ROW                                                                               \
    (STRIP_WIDTH / ACCESS_WIDTH < SUBGROUP_SIZE ? STRIP_WIDTH / ACCESS_WIDTH : SUBGROUP_SIZE)

/* One column of accesses, from the row `down` of the strip to the last that is inside y. */
INLINE void store_staged_column(const tiling *p, global element *target, int down, int across,
                                int rows, const local uchar *strip)
{
    UNROLLED
    for (int skipped = 0; skipped < 16; skipped += SUBGROUP_SIZE / LANES_IN_ROW) {
        const local uchar *source = strip + swizzled(down + skipped, 2 * across, STRIP_ROW_BYTES);
        if (Y_VECTORS) {
            uint4 vector = *(const local uint4 *)source;
            if (down + skipped < rows)
                *(global uint4 *)target = vector;
        } else {
            element bits = *(const local element *)source;
            if (down + skipped < rows)
                *target = bits;
        }
        target += SUBGROUP_SIZE / LANES_IN_ROW * p->y.row;
    }
}

INLINE void store_staged_strip(const tiling *p, global element *y, int2 corner,
                               const local uchar *strip)
{
    int down = lane_index() / LANES_IN_ROW;
    global element *line = y + (corner.y + down) * p->y.row;
#pragma unroll 1
    for (int first = 0; first < STRIP_WIDTH; first += LANES_IN_ROW * ACCESS_WIDTH) {
        int across = first + lane_index() % LANES_IN_ROW * ACCESS_WIDTH;
        int column = corner.x + across;
        int rows = column < p->n ? p->m - corner.y : 0;
        store_staged_column(p, line + column * (Y_VECTORS ? 1 : p->y.column), down, across, rows,
                            strip);
    }
}

INLINE long parts_pitch(const tiling *p)
{
    return (p->n + 3) / 4 * 4;
}

/* `parts` is [parts of k, batches, m, pitch]. */
INLINE global float *matrix_of_part(const tiling *p, global float *parts, tile_place place)
{
    long batches = divide(p->tiles, p->batch_tiles);
    long batch = place.outer_batch * p->inner_batches.value + place.inner_batch;
    return parts + (get_group_id(1) * batches + batch) * p->m * parts_pitch(p);
}

/* For 16 rows by `width` columns. */
INLINE void store_partial_sums(const tiling *p, global float *matrix, int2 corner, int width,
                               const float *sums)
{
    UNROLLED
    for (int i = 0; i < STRIP_FLOATS(width) / 2; i++) {
        int2 at = corner + place_of_pair(i);
        if (at.y < p->m && at.x < parts_pitch(p))
            *(global float2 *)(matrix + at.y * parts_pitch(p) + at.x) =
                (float2)(sums[2 * i], sums[2 * i + 1]);
    }
}
