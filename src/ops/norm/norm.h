/* What the norms share. They differ in their checks, and in how they view x as lines. */
#ifndef HN_NORM_H
#define HN_NORM_H

#include "engines/rows/rows.h"
#include "ops/common/call.h"

enum { X, WEIGHT, BIAS, Y };

extern const hone_operand_def hn_norm_operands[];
#define HN_NORM_EPS_ATTR HONE_ATTR("eps", HONE_ATTR_REAL, HONE_ATTR_KEY_NONE, 1e-5)
enum { EPS };

hone_status hn_norm_check_eps(const hone_problem *problem);
/* Checks eps and y, and that the weight and the bias have an element for each along x's `axis`. */
hone_status hn_norm_check(hone_problem *problem, int32_t axis);
/* Views the weight and the bias along x's `axis`, and leaves rows->axes to the caller. */
void hn_norm_view(const hone_problem *problem, int32_t axis, hn_rows *rows);
hone_status hn_check_groups(const hone_problem *problem, int64_t groups);
/* Views [N, C, ...] as [N, groups, C / groups, ...], whose lines are all but the first two axes. */
void hn_view_groups(hn_rows *rows, int64_t groups);
/* Sets the operands around an x, and eps. */
void hn_norm_example(hone_problem *problem, int32_t rank, const int64_t *shape, int32_t axis,
                     uint64_t seed);

bool hn_norm_reference(void *user, const hone_problem *problem, hone_data *data);
void hn_norm_generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed);

#endif
