/* What the kernels of select_blocks share. For each row of scores: weights = softmax(scores), and
 * blocks = the places of the topk highest scores, in ascending order. Empty blocks are left out of
 * both, and a short list ends in -1s.
 *
 * A group owns a row. Each score has a rank, an integer in the same order, and the topk-th rank is
 * found one bit at a time, by counting the ranks that reach a guess.
 */
#include "lib/decay.cl"
#include "lib/group.cl"
#include "lib/index.cl"

#define LEFT_OUT 0u /* below every score's rank */
#define SIGN 0x80000000u

/* The path's views are the four tensors, and its innermost axis is the row. */
#define SELECT_PARAMETERS                                                                          \
    const global float *restrict scores, long scores_offset, const global int *restrict sizes,     \
        long sizes_offset, global int *restrict blocks, long blocks_offset,                        \
        global element *restrict weights, long weights_offset, int topk, walk path
#define OWN_ROW                                                                                    \
    find_row(scores + scores_offset, sizes ? sizes + sizes_offset : sizes, blocks + blocks_offset, \
             weights + weights_offset, &path)

typedef struct {
    const global float *scores;
    const global int *sizes;
    global int *blocks;
    global element *weights;
    position4 step; /* along the row, in the four above */
    int length;
} score_row;

INLINE score_row find_row(const global float *scores, const global int *sizes, global int *blocks,
                          global element *weights, const walk *path)
{
    position4 at = walk_offsets(path, 1, path->rank, get_group_id(0));
    score_row row = {scores + at.s0,     sizes,
                     blocks + at.s2,     weights + at.s3,
                     walk_step(path, 0), path->axes[0].extent.value};
    return row;
}

/* NaN is highest, and the two zeros are equal. */
INLINE uint rank_of(float score)
{
    uint bits = score == 0 ? 0 : as_uint(score);
    if (isnan(score))
        return UINT_MAX;
    return bits & SIGN ? ~bits : bits | SIGN;
}

INLINE float score_of(uint rank)
{
    return rank == LEFT_OUT ? -INFINITY : as_float(rank & SIGN ? rank ^ SIGN : ~rank);
}

INLINE bool is_empty(const score_row *row, int at)
{
    return row->sizes && row->sizes[at * row->step.s1] <= 0;
}

INLINE void end_list(const score_row *row, int listed, int topk)
{
    for (int slot = listed + get_local_id(0); slot < topk; slot += get_local_size(0))
        row->blocks[slot * row->step.s2] = -1;
}
