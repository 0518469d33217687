/* How the gemv kernel shares out the lines of b. For the host and for kernels. */
#ifndef HN_CONTRACTION_GEMV_PLAN_H
#define HN_CONTRACTION_GEMV_PLAN_H

/* The terms of a line that one warp takes. */
#define GEMV_STEP 1024

typedef struct hn_gemv_share {
    int32_t first_group;
    int32_t group_lines, team_lines;
} hn_gemv_share;

typedef struct hn_gemv_plan {
    hn_divisor team_warps;
    hn_gemv_share shares[3]; /* of each member */
    int32_t streamed;
} hn_gemv_plan;

#endif
