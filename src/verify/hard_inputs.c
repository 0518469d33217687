/* Inputs on which plausible kernels go wrong: a maximum that starts from 0, an exponential of
 * unshifted values, a variance from raw squares, a comparison that drops NaN. */
#include "data_layout.h"

#include "base/element.h"
#include "problem/tensor.h"

#include <math.h>
#include <string.h>

enum { PLANTS = 4, HUGE_BYTE = 0x7B, SIGN_BIT = 0x80 };

static const double SCALE = 64;      /* past where exp overflows, and sums still fit in f16 */
static const double LARGEST = 32768; /* fits every floating-point type */

static double hardened(double value, hn_hardship hardship, bool is_float)
{
    /* A generator's own NaN and infinities mean something. */
    if (!isfinite(value))
        return value;
    if (!is_float)
        return hardship == HN_NEGATIVE   ? -fabs(value)
               : hardship == HN_POSITIVE ? fabs(value)
                                         : value;
    if (hardship == HN_NEGATIVE)
        return -fmin(SCALE * (fabs(value) + 2), LARGEST);
    if (hardship == HN_POSITIVE)
        return fmin(fabs(value) + SCALE, LARGEST);
    return copysign(fmin(SCALE * fabs(value), LARGEST), value);
}

static void rewrite(void *memory, const hone_tensor *view, hn_hardship hardship)
{
    int64_t index[HONE_MAX_RANK] = {0};
    do {
        const int64_t position = hn_position(view, index);
        const double value = hn_load_element(memory, view->dtype, position);
        hn_store_element(memory, view->dtype, position,
                         hardened(value, hardship, hn_dtype_is_float(view->dtype)));
    } while (hn_next_index(view, -1, index));
}

/* A few, so that most outputs stay finite. One ends a line, where kernels have their tails. */
static void plant(void *memory, const hone_tensor *view, hn_hardship hardship, uint64_t *seed)
{
    for (int turn = 0; turn < PLANTS; turn++) {
        int64_t index[HONE_MAX_RANK];
        for (int axis = 0; axis < view->rank; axis++)
            index[axis] = hone_draw(seed, 0, view->shape[axis] - 1);
        if (turn == 0)
            index[view->rank - 1] = view->shape[view->rank - 1] - 1;
        const double infinity = turn % 2 ? INFINITY : -INFINITY;
        hn_store_element(memory, view->dtype, hn_position(view, index),
                         hardship == HN_NANS ? NAN : infinity);
    }
}

void hn_data_harden(hone_data *data, hn_hardship hardship)
{
    const hone_problem *problem = &data->problem;
    for (int operand = 0; hardship != HN_ORDINARY && operand < problem->op->operand_count;
         operand++) {
        const uint32_t flags = problem->op->def.operands[operand].flags;
        if (!hn_is_input(problem, operand) || !hone_element_count(hone_operand(problem, operand)))
            continue;
        const hone_tensor view = hn_distinct_elements(hone_operand(problem, operand));
        void *memory = data->inputs[problem->leaders[operand]];
        if (hardship < HN_INFINITIES &&
            (flags & (HONE_OPERAND_ANY_FINITE | HONE_OPERAND_ANY_VALUE)))
            rewrite(memory, &view, hardship);
        else if ((flags & HONE_OPERAND_ANY_VALUE) && hn_dtype_is_float(view.dtype))
            plant(memory, &view, hardship, &data->seed);
        data->is_hard = true;
    }
}

static bool is_overwritten(const hone_problem *problem, int leader)
{
    for (int operand = leader; operand < problem->op->operand_count; operand++)
        if (hn_is_output(problem, operand) && problem->leaders[operand] == leader)
            return true;
    return false;
}

void hn_data_surround(hone_data *data, int sign)
{
    const int byte = HUGE_BYTE | (sign < 0 ? SIGN_BIT : 0);
    for (int leader = 0; leader < data->problem.op->operand_count; leader++) {
        /* Around an output, only poison shows a stray write. */
        if (!data->inputs[leader] || is_overwritten(&data->problem, leader))
            continue;
        const hone_tensor *tensor = hone_operand(&data->problem, leader);
        const size_t end = hone_buffer_bytes(tensor);
        memset(data->inputs[leader], byte, (size_t)tensor->offset * hone_dtype_size(tensor->dtype));
        memset(data->inputs[leader] + end, byte, data->bytes[leader] - end);
    }
}
