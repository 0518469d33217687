#include "draw.h"

#include "base/error.h"
#include "base/random.h"
#include "problem/tensor.h"

#include <string.h>

typedef enum layout {
    KEEP,
    SWAP_AXES,
    PERMUTE,
    PAD_ALIGNED,
    PAD_ODD,
    SPREAD,
    REPEAT,
    LAYOUT_COUNT
} layout;

enum { ALIGNED_ELEMENTS = 16 };

static void swap(int *one, int *other)
{
    int kept = *one;
    *one = *other;
    *other = kept;
}

static void reorder(int *order, int rank, layout style, uint64_t *seed)
{
    if (style == SWAP_AXES && rank > 1) {
        int place = (int)hone_draw(seed, rank > 2 ? rank - 3 : 0, rank - 2);
        swap(&order[place], &order[place + 1]);
    } else if (style == PERMUTE && rank > 2 && hone_draw(seed, 0, 1)) {
        /* Channels last. */
        for (int place = 1; place < rank - 1; place++)
            swap(&order[place], &order[place + 1]);
    } else if (style == PERMUTE) {
        for (int place = rank - 1; place > 0; place--)
            swap(&order[place], &order[hone_draw(seed, 0, place)]);
    }
}

static int64_t padded(int64_t stride, layout style, uint64_t *seed)
{
    if (style == PAD_ALIGNED)
        return (hone_ceil_div(stride, ALIGNED_ELEMENTS) + hone_draw(seed, 0, 1)) * ALIGNED_ELEMENTS;
    return style == PAD_ODD ? stride + hone_draw(seed, 0, 3) : stride;
}

static void lay_out(hone_tensor *tensor, layout style, bool is_output, uint64_t seed)
{
    if (style == KEEP)
        return;
    int order[HONE_MAX_RANK];
    hn_memory_order(tensor, order);
    reorder(order, tensor->rank, style, &seed);
    int64_t stride = style == SPREAD ? hone_draw(&seed, 2, 3) : 1;
    for (int place = tensor->rank - 1; place >= 0; place--) {
        int64_t extent = tensor->shape[order[place]];
        tensor->strides[order[place]] = stride;
        stride = extent > 1 ? padded(stride * extent, style, &seed) : stride;
    }
    if (style == PAD_ALIGNED)
        tensor->offset = hone_draw(&seed, 0, 3) * ALIGNED_ELEMENTS;
    if (style == PAD_ODD || style == SPREAD)
        tensor->offset = hone_draw(&seed, 0, 3);
    if (style == REPEAT && !is_output && tensor->rank > 0)
        tensor->strides[hone_draw(&seed, 0, tensor->rank - 1)] = 0;
}

static hone_status draw_example(const hn_operator *op, uint64_t *seed, hone_problem *problem)
{
    hone_problem example;
    memset(&example, 0, sizeof example);
    example.op = op;
    if (!op->def.example)
        return hn_fail(HONE_ERROR_DEFINITION, "%s has no example", op->def.name);
    op->def.example(op->def.user, &example, hn_random_bits(seed));
    hn_owned_call owned;
    hn_problem_to_call(&example, NULL, &owned);
    return hn_problem_infer(problem, op, &owned.call);
}

/* Half of the problems have one layout throughout, since fast variants accept little else. */
static void draw_layouts(const hone_problem *problem, hn_owned_call *owned, uint64_t *seed)
{
    bool uniform = hone_draw(seed, 0, 1);
    layout common = hone_draw(seed, 0, 1) ? KEEP : (layout)hone_draw(seed, KEEP, PAD_ALIGNED);
    uint64_t common_seed = hn_random_bits(seed);
    for (int operand = 0; operand < problem->op->operand_count; operand++) {
        layout own = hone_draw(seed, 0, 2) ? (layout)hone_draw(seed, KEEP, LAYOUT_COUNT - 1) : KEEP;
        if (hone_operand(problem, operand))
            lay_out(&owned->tensors[operand], uniform ? common : own,
                    hn_is_output(problem, operand), uniform ? common_seed : hn_random_bits(seed));
    }
}

static void try_in_place(const hone_problem *problem, hn_owned_call *owned, uint64_t *seed)
{
    const hn_operator *op = problem->op;
    int input = (int)hone_draw(seed, 0, op->operand_count - 1);
    if (!hn_is_input(problem, input) ||
        !(op->def.operands[input].flags & HONE_OPERAND_OVERWRITABLE))
        return;
    for (int output = 0; output < op->operand_count; output++) {
        hone_problem tried;
        if (!hn_is_output(problem, output) ||
            owned->tensors[output].dtype != owned->tensors[input].dtype ||
            !hn_same_shape(&owned->tensors[output], &owned->tensors[input]))
            continue;
        owned->operands[input] = owned->operands[output];
        /* Only the fused operators have outputs that may not take every such input's place. */
        if (!strstr(op->def.name, "fused_") ||
            hn_problem_init(&tried, op, &owned->call, NULL) == HONE_OK)
            return;
        owned->operands[input] = &owned->tensors[input];
    }
}

hone_status hn_draw_problem(const hn_operator *op, bool dense, uint64_t *seed,
                            hone_problem *problem)
{
    HN_TRY(draw_example(op, seed, problem));
    if (dense)
        return HONE_OK;
    hn_owned_call owned;
    hn_problem_to_call(problem, NULL, &owned);
    draw_layouts(problem, &owned, seed);
    try_in_place(problem, &owned, seed);
    return hn_problem_init(problem, op, &owned.call, NULL);
}
