#include "reshape.h"

#include "problem/tensor.h"

#include <math.h>
#include <string.h>

enum {
    MOST_EXTENTS = HONE_MAX_OPERANDS * HONE_MAX_RANK,
    WIDEST_VECTOR = 64,
    WIDEST_BLOCK = 256,
    TAIL = 5
};

/* Up to two extents, and what becomes of them. */
typedef struct change {
    int64_t from[2];
    int64_t to[2];
    int only_axis; /* counted from the last, which is 1; 0 for all */
    int first_operand;
} change;

typedef struct extents {
    int count;
    int64_t at[MOST_EXTENTS]; /* the longest first */
} extents;

double hn_problem_size(const hone_problem *problem)
{
    const hone_work work = hn_problem_work(problem);
    return work.operations + 4 * work.bytes;
}

static void add_extent(extents *list, int64_t extent)
{
    int place = 0;
    while (place < list->count && list->at[place] > extent)
        place++;
    if (extent < 2 || (place < list->count && list->at[place] == extent))
        return;
    memmove(&list->at[place + 1], &list->at[place],
            (size_t)(list->count++ - place) * sizeof extent);
    list->at[place] = extent;
}

static extents list_extents(const hone_problem *problem)
{
    extents list = {0};
    for (int operand = 0; operand < problem->op->operand_count; operand++) {
        const hone_tensor *tensor = hone_operand(problem, operand);
        for (int axis = 0; hn_is_input(problem, operand) && axis < tensor->rank; axis++)
            add_extent(&list, tensor->shape[axis]);
    }
    return list;
}

/* Keeps the order of the axes, the broadcasts, and the padding of each axis up to an alignment. */
static void resize(hone_tensor *tensor, const int64_t *shape)
{
    int order[HONE_MAX_RANK];
    hn_memory_order(tensor, order);
    int64_t old_span = 1, span = 1;
    for (int place = tensor->rank - 1; place >= 0; place--) {
        const int axis = order[place];
        const int64_t stride = tensor->strides[axis];
        if (stride > 0 && tensor->shape[axis] > 1) {
            const int64_t padding = stride > old_span ? stride - old_span : 0;
            tensor->strides[axis] = span + (padding ? (padding - 1) % WIDEST_VECTOR + 1 : 0);
            old_span = stride * tensor->shape[axis];
            span = tensor->strides[axis] * shape[axis];
        } else if (stride > 0) {
            tensor->strides[axis] = span;
        }
        tensor->shape[axis] = shape[axis];
    }
}

static void apply(const change *wanted, hone_tensor *tensor)
{
    int64_t shape[HONE_MAX_RANK];
    for (int axis = 0; axis < tensor->rank; axis++) {
        shape[axis] = tensor->shape[axis];
        for (int at = 0; at < 2; at++)
            if (tensor->shape[axis] == wanted->from[at] &&
                (!wanted->only_axis || axis == tensor->rank - wanted->only_axis))
                shape[axis] = wanted->to[at];
    }
    resize(tensor, shape);
}

/* For outputs whose extents are none of the inputs', as in pooling. */
static bool infer_outputs(const hone_problem *problem, hn_owned_call *owned)
{
    const hone_tensor *operands[HONE_MAX_OPERANDS] = {0};
    for (int operand = 0; operand < problem->op->operand_count; operand++)
        operands[operand] = hn_is_input(problem, operand) ? owned->operands[operand] : NULL;
    hone_call call = owned->call;
    call.operands = operands;
    hone_problem inferred;
    if (hn_problem_infer(&inferred, problem->op, &call) != HONE_OK)
        return false;
    for (int operand = 0; operand < problem->op->operand_count; operand++) {
        const hone_tensor *output = hone_operand(&inferred, operand);
        if (!operands[operand] && output && owned->operands[operand] == &owned->tensors[operand] &&
            output->rank == owned->tensors[operand].rank)
            resize(&owned->tensors[operand], output->shape);
    }
    return true;
}

static bool try_change(hone_problem *problem, change wanted, double size,
                       const hn_shape_filter *filter)
{
    hn_owned_call owned;
    hn_problem_to_call(problem, NULL, &owned);
    for (int operand = wanted.first_operand; operand < problem->op->operand_count; operand++)
        if (hone_operand(problem, operand))
            apply(&wanted, &owned.tensors[operand]);
    hone_problem changed;
    if (hn_problem_init(&changed, problem->op, &owned.call, NULL) != HONE_OK &&
        !(infer_outputs(problem, &owned) &&
          hn_problem_init(&changed, problem->op, &owned.call, NULL) == HONE_OK))
        return false;
    if (hn_problem_has_no_output(&changed) || hn_problem_size(&changed) > size ||
        !filter->accepts(filter->user, &changed))
        return false;
    *problem = changed;
    return true;
}

/* Equal extents may be so by chance, as in a square of lines whose length the program fixes. And
 * another may have to keep in proportion, as a quantised row's bytes do with its weights. */
static bool try_extent(hone_problem *problem, int64_t from, int64_t to,
                       const hn_shape_filter *filter)
{
    const double size = hn_problem_size(problem);
    for (int axis = 0; axis <= HONE_MAX_RANK; axis++)
        if (try_change(problem, (change){{from, -1}, {to}, .only_axis = axis},
                       axis ? size - 1 : size, filter))
            return true;
    if (try_change(problem, (change){{from, -1}, {to}, .only_axis = 1, .first_operand = 1},
                   size - 1, filter))
        return true;
    const extents list = list_extents(problem);
    for (const int64_t *other = list.at; other < list.at + list.count; other++) {
        const double scaled = (double)*other * (double)to / (double)from;
        if (*other != from && scaled == floor(scaled) &&
            try_change(problem, (change){{from, *other}, {to, (int64_t)scaled}, 0, 0}, size,
                       filter))
            return true;
    }
    return false;
}

/* Half, or a little more if that keeps the rest after dividing by a vector's width. */
static int64_t halved(int64_t extent, int64_t width)
{
    return (extent / width + 1) / 2 * width + extent % width;
}

/* Two at once, where one is a multiple of the other: tokens and their blocks, or the heads of
 * queries and of keys. */
static bool halve_one(hone_problem *problem, const hn_shape_filter *filter)
{
    const extents list = list_extents(problem);
    const double size = hn_problem_size(problem);
    for (const int64_t *one = list.at; one < list.at + list.count; one++) {
        for (int64_t width = 1; halved(*one, width) < *one; width *= 16)
            if (try_extent(problem, *one, halved(*one, width), filter))
                return true;
        for (const int64_t *other = one + 1; other < list.at + list.count; other++) {
            const int64_t half = halved(*other, 1);
            if (*one % *other == 0 &&
                try_change(problem, (change){{*one, *other}, {*one / *other * half, half}, 0, 0},
                           size, filter))
                return true;
        }
    }
    return false;
}

bool hn_shrink(hone_problem *problem, double size, const hn_shape_filter *filter)
{
    bool changed = false;
    while (hn_problem_size(problem) > size && halve_one(problem, filter))
        changed = true;
    return changed;
}

/* The narrower the last piece, the better; and then the shorter, which is cheaper to check. */
static bool fray(hone_problem *problem, int64_t extent, const hn_shape_filter *filter)
{
    for (int64_t width = 1; width <= WIDEST_BLOCK; width *= 2) {
        const int64_t starts[] = {extent / 2, extent / 4 * 3, extent - (TAIL + 1) * width};
        for (int at = 0; at < 3; at++) {
            const int64_t to = starts[at] / (2 * width) * (2 * width) + TAIL * width;
            if (to < extent && 2 * to > extent && try_extent(problem, extent, to, filter))
                return true;
        }
    }
    return false;
}

bool hn_make_ragged(hone_problem *problem, const hn_shape_filter *filter)
{
    const extents list = list_extents(problem);
    bool changed = false;
    /* The shortest first, so that no new extent is taken for one that is still to come. */
    for (int at = list.count - 1; at >= 0; at--)
        changed |= fray(problem, list.at[at], filter);
    return changed;
}

void hn_make_random(hone_problem *problem, uint64_t *seed, const hn_shape_filter *filter)
{
    const extents list = list_extents(problem);
    for (int at = list.count - 1; at >= 0; at--) {
        const int64_t from = list.at[at], drawn = hone_draw(seed, from / 2 + 1, from);
        for (int64_t width = 1; width <= WIDEST_BLOCK; width *= 2) {
            const int64_t to = hone_ceil_div(drawn, width) * width;
            if (to >= from || try_extent(problem, from, to, filter))
                break;
        }
    }
}

bool hn_make_round(hone_problem *problem, double size, const hn_shape_filter *filter)
{
    const extents list = list_extents(problem);
    bool changed = false;
    for (int at = 0; at < list.count; at++) {
        bool is_done = false;
        for (int32_t steps = 1; !is_done && steps <= 4; steps *= 2) {
            const int64_t to = hone_round_extent(list.at[at], steps);
            is_done = to != list.at[at] &&
                      try_change(problem, (change){{list.at[at], -1}, {to}, 0, 0}, size, filter);
        }
        changed |= is_done;
    }
    return changed;
}
