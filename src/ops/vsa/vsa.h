/* Video sparse attention, and the two operators that exist for its sake. */
#ifndef HN_VSA_H
#define HN_VSA_H

#include "../attention/attention.h"

/* ---- sizes.c: how many rows of each block are real ---- */

/* For `check`. `sizes` may be NULL. */
hone_status hn_check_sizes(const hone_problem *problem, const char *name, const hone_tensor *sizes,
                           int64_t blocks);
/* Clamped to the block; all of it if the operand is absent. */
int64_t hn_real_rows(const hone_problem *problem, const hone_data *data, int sizes, int64_t block,
                     int64_t block_rows);
/* For `generate`: full, partial and empty blocks, and sizes out of range. Absent is fine. */
void hn_generate_sizes(const hone_problem *problem, hone_data *data, int sizes, int64_t block_rows,
                       uint64_t *seed);
/* For `generate`: writes NaN into the padding of a [B, H, S, D] operand. Absent is fine. */
void hn_spoil_padding(const hone_problem *problem, hone_data *data, int operand, int sizes,
                      int64_t block_rows);
/* A view of the sizes at the shape of `like`, along one of its axes. `sizes` may be NULL. */
hone_tensor hn_sizes_along(const hone_tensor *sizes, const hone_tensor *like, int32_t axis);

/* ---- select_blocks ---- */

enum { HN_SELECT_SCORES, HN_SELECT_SIZES, HN_SELECT_BLOCKS, HN_SELECT_WEIGHTS };
enum { HN_SELECT_TOPK, HN_SELECT_WEIGHT_TYPE };

typedef struct hn_scored_block {
    double score;
    int64_t block;
} hn_scored_block;

/* Best first: NaN, then by falling score, with ties in the order of their blocks. */
void hn_sort_by_score(hn_scored_block *blocks, int64_t count);
/* Replaces the scores with their softmax, or with zeros if all are -infinity. */
void hn_scores_to_weights(hn_scored_block *blocks, int64_t count);

bool hn_select_reference(void *user, const hone_problem *problem, hone_data *data);
void hn_select_generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed);
void hn_select_example(void *user, hone_problem *problem, uint64_t seed);

/* ---- video_sparse_attention ---- */

/* The first three operands are attention's. */
enum { HN_VSA_GATE = HN_ATTENTION_V + 1, HN_VSA_Q_SIZES, HN_VSA_KV_SIZES, HN_VSA_Y };
enum { HN_VSA_BLOCK, HN_VSA_TOPK };

typedef struct hn_vsa {
    const hone_tensor *q, *k, *v, *y, *gate, *q_sizes, *kv_sizes;
    int64_t block;
    int64_t query_blocks;
    int64_t key_blocks;
    int64_t topk;  /* at most key_blocks */
    int64_t group; /* query heads for each key head */
    double scale;
} hn_vsa;

hn_vsa hn_vsa_of(const hone_problem *problem);

bool hn_vsa_reference(void *user, const hone_problem *problem, hone_data *data);
void hn_vsa_generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed);
void hn_vsa_example(void *user, hone_problem *problem, uint64_t seed);

extern const hone_variant hn_vsa_stages;

#endif
