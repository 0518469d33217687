/* Moves quantised lines of b to local memory, a step of k at a time, as they are.
 *
 * Blocks have odd sizes, so a work-item that read its own would make many narrow loads. Here a team
 * reads aligned pieces of 16 bytes, and the next step's wait in registers while this one is used.
 * The including file defines STEP, in weights, TEAM_LINES and TEAM_ITEMS. */
#define CODE_WORDS 4
#define LOCAL_BLOCKS 1
#include "engines/contraction/product.cl"
#include "lib/streaming.cl"

#define STEP_BYTES (STEP / BLOCK_WEIGHTS * BLOCK_BYTES)
#define IS_SKEWED (BLOCK_ACCESS != ACCESS_ALIGNED || STEP_BYTES % 16 != 0)
#define LINE_PIECES ((STEP_BYTES + (IS_SKEWED ? 30 : 0)) / 16)
#define LINE_PITCH (LINE_PIECES | 1) /* puts neighbouring lines in different banks */
#define TEAM_PIECES (TEAM_LINES * LINE_PIECES)
#define ITEM_PIECES ((TEAM_PIECES + TEAM_ITEMS - 1) / TEAM_ITEMS)

typedef struct {
    uint4 pieces[TEAM_LINES * LINE_PITCH + 1];
} line_tile;

typedef struct {
    const global uchar *first; /* line's start */
    uint pitch;                /* in bytes */
    uint last;                 /* lines past it repeat it */
    uint line_bytes;
    uint item;
    ulong policy;
    uint4 pieces[ITEM_PIECES];
} line_reader;

INLINE line_reader read_lines(const product *p, cursor b, int first, uint item, bool streamed)
{
    line_reader reader;
    first = min(first, (int)p->n - 1);
    reader.first = moved(b, first, 0).at;
    reader.pitch = b.outer_stride;
    reader.last = min((int)p->n - first, TEAM_LINES) - 1;
    reader.line_bytes = (uint)p->k / BLOCK_WEIGHTS * BLOCK_BYTES;
    reader.item = item;
    reader.policy = cache_policy(streamed);
    return reader;
}

/* How far into its first piece a line's step starts. */
INLINE uint skew_of(const line_reader *reader, uint line, uint step)
{
    uint start = (uint)(size_t)reader->first + min(line, reader->last) * reader->pitch;
    return IS_SKEWED ? ((BLOCK_ACCESS == ACCESS_ALIGNED ? 0 : start) + step * STEP_BYTES) % 16 : 0;
}

/* `count` of its bytes lie before the end of the line. Aligned lines end on whole pieces, and so do
 * NVIDIA's buffers. */
INLINE uint4 load_line_piece(const line_reader *reader, const global uchar *from, uint count)
{
    if (HAS_PTX || BLOCK_ACCESS == ACCESS_ALIGNED || count >= 16)
        return load_as_policy(reader->policy, from);
    uint4 piece = 0;
    while (count--)
        piece = piece << 8 | (uint4)(from[count], piece.xyz >> 24);
    return piece;
}

/* Where a line has enough work-items to read whole sectors, each keeps to one line. */
#define LINE_SHARERS (TEAM_ITEMS >= 8 * TEAM_LINES ? TEAM_ITEMS / TEAM_LINES : 0)

/* As (line, piece). */
INLINE uint2 place_of_piece(const line_reader *reader, uint i)
{
#if LINE_SHARERS
    return (uint2)(reader->item / LINE_SHARERS, reader->item % LINE_SHARERS + i * LINE_SHARERS);
#else
    uint index = reader->item + i * TEAM_ITEMS;
    return (uint2)(index / LINE_PIECES, index % LINE_PIECES);
#endif
}

/* Pieces past the end repeat the last: a load under a condition would be waited for at once. */
INLINE void fetch_lines(line_reader *reader, uint step)
{
    uint done = step * STEP_BYTES;
#pragma unroll
    for (uint i = 0; i < ITEM_PIECES; i++) {
        uint2 at = place_of_piece(reader, i);
        uint line = min(at.x, reader->last), skew = skew_of(reader, line, step);
        uint left = reader->line_bytes - done + skew;
        uint byte = min(16 * at.y, (min(left, STEP_BYTES + skew) - 1) / 16 * 16);
        uint offset = line * reader->pitch + done + 16 - skew + byte;
        reader->pieces[i] = load_line_piece(reader, reader->first - 16 + offset, left - byte);
    }
}

INLINE void store_lines(const line_reader *reader, local line_tile *tile)
{
#pragma unroll
    for (uint i = 0; i < ITEM_PIECES; i++) {
        uint2 at = place_of_piece(reader, i), first = place_of_piece(reader, 0);
        /* Constant offsets from one address need no registers. */
        local uint4 *to = LINE_SHARERS || LINE_PITCH == LINE_PIECES
                              ? tile->pieces + (first.x * LINE_PITCH + first.y) +
                                    i * (LINE_SHARERS ? LINE_SHARERS : TEAM_ITEMS)
                              : tile->pieces + (at.x * LINE_PITCH + at.y);
        if ((i + 1) * TEAM_ITEMS <= TEAM_PIECES || (at.x < TEAM_LINES && at.y < LINE_PIECES))
            *to = reader->pieces[i];
    }
}

/* Line `first` plus a constant, for decode_run. Runs count from the step's first, and those past k
 * hold anything. */
INLINE raw_block staged_line(const line_reader *reader, const local line_tile *tile, uint first,
                             uint further, uint step)
{
    return (raw_block){
        (const local uchar *)(tile->pieces + first * LINE_PITCH + further * LINE_PITCH),
        skew_of(reader, first + further, step)};
}

/* For kernels so short that the divisions of task_at would show. The launch's dimensions are the
 * tiles across, the tiles down times the parts of k, and the batches. */
INLINE tile_task task_of_group(const product *p, uint tile_m, bool splits_k)
{
    tile_task task;
    uint down = splits_k ? (uint)get_group_id(1) / (uint)p->parts : get_group_id(1);
    task.batch = get_group_id(2);
    task.part = splits_k ? get_group_id(1) - down * (uint)p->parts : 0;
    task.row = down * tile_m;
    task.column = (uint)get_group_id(0) * TEAM_LINES;
    task.k_start = task.part * (int)p->part_depth;
    task.depth = min((int)p->part_depth, (int)p->k - task.k_start);
    return task;
}

/* The steps of a task. There are none if its batch has no b. */
INLINE uint2 steps_of(tile_task task, const matrices *at)
{
    uint first = (uint)task.k_start / STEP;
    return (uint2)(first, first + (at->out.has_no_b ? 0 : ((uint)task.depth + STEP - 1) / STEP));
}
