/* The operands of the fused operators, which only graphs call. */
#ifndef HN_OPS_FUSED_H
#define HN_OPS_FUSED_H

#include <hone/extend.h>

/* fused_norm has the operands x, d, e and y. Its names are the first three, s, t, u and `after`. */
extern const char *const hn_fused_norm_names[];

/* The other two run this many members side by side, and each member has three operands. */
enum { HN_MEMBERS = 3, HN_MEMBER_OPERANDS = 3 };

/* Of fused_projection's epilogue: x, d, and `second` and `third`, which are 1 in those members. */
extern const char *const hn_projection_names[];

/* Of fused_projection: those that the members share, and then those of the first member. */
enum { PROJECT_A, PROJECT_WEIGHT, PROJECT_BIAS, PROJECT_W, PROJECT_D, PROJECT_Y };
/* The same of fused_rope. */
enum { TURN_POSITIONS, TURN_FREQUENCIES, TURN_X, TURN_ROWS, TURN_Y };

static inline int hn_of_member(int member, int operand)
{
    return operand + member * HN_MEMBER_OPERANDS;
}

/* For `check`: rejects a member's output that is the very view of another member's input. Their
 * work-items run in no order. `input` and `output` are the first member's. */
hone_status hn_check_members_apart(const hone_problem *problem, int input, int output);

#endif
