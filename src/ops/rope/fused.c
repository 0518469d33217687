/* fused_rope: a layer's ropes and scatters as one launch, as graphs make them.
 *
 * Each member takes an x [B, H, S, D] to a y. It turns x if its bit in `turned` is set. With
 * `rows`, which broadcasts to [B, H, S], it scatters the tokens into a y of [B, H, R, D]. */
#include "ops/common/fused.h"
#include "base/error.h"
#include "ops/common/launch.h"
#include "ops/common/rows.h"
#include "ops/common/sizes.h"
#include "ops/common/views.h"
#include "turn.h"

#include <hone/ops.h>
#include <math.h>
#include <string.h>

extern const char hn_cl_ops_rope_fused[];

enum { TURNED = SCALE + 1 };

#define MEMBER(number, flags)                                                                      \
    HN_VALUES("x" number, HONE_OPERAND_OVERWRITABLE | (flags), HONE_FLOAT_TYPES),                  \
        HONE_OPERAND("rows" number, HONE_OPERAND_IN | HONE_OPERAND_OPTIONAL,                       \
                     HONE_TYPE(HONE_I32) | HONE_TYPE(HONE_I64)),                                   \
        HONE_OPERAND("y" number, HONE_OPERAND_IN | HONE_OPERAND_OUT | (flags), HONE_FLOAT_TYPES)

static const hone_operand_def operands[] = {
    HONE_OPERAND("positions", HONE_OPERAND_IN | HONE_OPERAND_OPTIONAL, HONE_TYPE(HONE_I32)),
    HONE_OPERAND("frequencies", HONE_OPERAND_IN | HONE_OPERAND_OPTIONAL, HONE_TYPE(HONE_F32)),
    MEMBER("0", 0),
    MEMBER("1", HONE_OPERAND_OPTIONAL),
    MEMBER("2", HONE_OPERAND_OPTIONAL),
    HONE_END,
};

static const hone_attr_def attrs[] = {HN_ROPE_ATTRS, HONE_ATTR("turned", HONE_ATTR_INT, 0, 0),
                                      HONE_END};

typedef struct member {
    hn_turn turn;
    const hone_tensor *x, *rows, *y;
} member;

static member member_of(const hone_problem *problem, int number)
{
    const hn_turn turn = {hn_of_member(number, TURN_X), TURN_POSITIONS, TURN_FREQUENCIES,
                          hn_of_member(number, TURN_Y),
                          !((uint64_t)hone_attr_int(problem, TURNED) >> number & 1)};
    return (member){turn, hone_operand(problem, turn.x),
                    hone_operand(problem, hn_of_member(number, TURN_ROWS)),
                    hone_operand(problem, turn.y)};
}

static int count_members(const hone_problem *problem)
{
    int count = 1;
    while (count < HN_MEMBERS && member_of(problem, count).x)
        count++;
    return count;
}

static hone_status check_member(const hone_problem *problem, int number)
{
    const member own = member_of(problem, number);
    if (number >= count_members(problem) && !own.x && !own.rows && !own.y)
        return HONE_OK;
    if (number >= count_members(problem) || !own.x || !own.y ||
        !(own.turn.only_copies || hone_operand(problem, TURN_POSITIONS)))
        return hone_reject(problem, "member %d lacks an operand, or the member before it", number);
    if (own.rows && hone_in_place(problem, own.turn.y, own.turn.x))
        return hone_reject(problem, "y%d overwrites the tokens that it scatters", number);
    HN_TRY(hn_check_turn(problem, own.turn));
    hone_tensor rows;
    bool fits =
        own.y->rank == 4 && hone_element_count(own.x) > 0 &&
        (!own.rows || (own.rows->rank > 0 && hone_broadcast(own.rows, 3, own.x->shape, &rows)));
    for (int axis = B; fits && axis <= D; axis++)
        fits = own.y->shape[axis] == own.x->shape[axis] || (own.rows && axis == S);
    return fits ? HONE_OK
                : hone_reject(problem,
                              "x%d is %s and y%d is %s; they must be [B, H, S, D], or with rows "
                              "[B, H, R, D], and not empty",
                              number, hone_shape_text(own.x).text, number,
                              hone_shape_text(own.y).text);
}

static hone_status check(void *user, hone_problem *problem)
{
    for (int number = 0; number < HN_MEMBERS; number++)
        HN_TRY(check_member(problem, number));
    return hn_check_members_apart(problem, TURN_X, TURN_Y);
}

/* What all members have in common. */
typedef struct layout {
    int count;
    int32_t vector;
    bool wide;
    int64_t elements;
} layout;

static layout layout_of(const hone_problem *problem)
{
    layout all = {count_members(problem), INT32_MAX, false, 0};
    for (int number = 0; number < all.count; number++) {
        const member own = member_of(problem, number);
        all.vector = (int32_t)hn_min(all.vector, hn_turn_vector(problem, own.turn));
        all.wide |= hn_is_wide(own.x) || hn_is_wide(own.y);
        all.elements += hone_element_count(own.x);
    }
    return all;
}

/* Each member's names in the bucket and in the kernel. */
static const struct {
    const char *fields[HN_MEMBER_OPERANDS], *macros[HN_MEMBER_OPERANDS];
} names[HN_MEMBERS] = {
    {{"x0", "rows0", "y0"}, {"X_TYPE_OF_0", "ROWS_TYPE_OF_0", "Y_TYPE_OF_0"}},
    {{"x1", "rows1", "y1"}, {"X_TYPE_OF_1", "ROWS_TYPE_OF_1", "Y_TYPE_OF_1"}},
    {{"x2", "rows2", "y2"}, {"X_TYPE_OF_2", "ROWS_TYPE_OF_2", "Y_TYPE_OF_2"}},
};

static void bucket(void *user, const hone_problem *problem, hone_bucket *bucket)
{
    const layout all = layout_of(problem);
    for (int at = 0; at < HN_MEMBERS * HN_MEMBER_OPERANDS; at++)
        if (hone_operand(problem, TURN_X + at))
            hone_bucket_word(bucket, names[at / HN_MEMBER_OPERANDS].fields[at % HN_MEMBER_OPERANDS],
                             hone_dtype_name(hone_operand(problem, TURN_X + at)->dtype));
    hone_bucket_extent(bucket, "elements", hone_round_extent(all.elements, 1));
    hone_bucket_int(bucket, "vector", all.vector);
    hone_bucket_int(bucket, "frequencies", hone_operand(problem, TURN_FREQUENCIES) != NULL);
    if (all.wide)
        hone_bucket_int(bucket, "wide", 1);
}

/* A table's other rows stay where they are. */
static void count_work(void *user, const hone_problem *problem, hone_work *work)
{
    *work = (hone_work){0};
    for (int number = 0; number < count_members(problem); number++) {
        const member own = member_of(problem, number);
        const double elements = (double)hone_element_count(own.x);
        work->operations += elements;
        work->bytes +=
            elements * (double)(hone_dtype_size(own.x->dtype) + hone_dtype_size(own.y->dtype));
    }
}

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    const layout all = layout_of(problem);
    hn_rope_shape shapes[HN_MEMBERS];
    hn_rope_rows lists[HN_MEMBERS];
    int64_t items = 0;
    for (int number = 0; number < all.count; number++) {
        const member own = member_of(problem, number);
        hone_tensor rows = {0};
        if (own.rows)
            hone_broadcast(own.rows, 3, own.x->shape, &rows);
        lists[number].count = own.rows ? own.y->shape[S] : -1;
        memcpy(lists[number].strides, rows.strides, sizeof lists[number].strides);
        /* A work-item's heads go to one row. */
        shapes[number] =
            hn_turn_shape(problem, own.turn, all.vector, rows.strides[H] ? 1 : knobs[HEADS]);
        items += shapes[number].items;
    }

    hone_define(recipe, "MEMBERS", all.count);
    hone_define(recipe, "VECTOR", all.vector);
    hone_define(recipe, "WIDE", all.wide);
    hone_define(recipe, "IS_PAIRS", hone_attr_int(problem, STYLE) == HONE_ROPE_PAIRS);
    hone_define(recipe, "HAS_FREQUENCIES", hone_operand(problem, TURN_FREQUENCIES) != NULL);
    hone_launch_1d(recipe, "fused_rope", items,
                   hn_fit_group(hone_recipe_device(recipe), knobs[GROUP]));
    hone_arg_tensor(recipe, hone_operand(problem, TURN_POSITIONS));
    hone_arg_tensor(recipe, hone_operand(problem, TURN_FREQUENCIES));
    for (int number = 0; number < all.count; number++) {
        for (int at = 0; at < HN_MEMBER_OPERANDS; at++) {
            const hone_tensor *tensor = hone_operand(problem, hn_of_member(number, TURN_X + at));
            hone_define(recipe, names[number].macros[at], tensor ? tensor->dtype : HONE_I32);
            hone_arg_tensor(recipe, tensor);
        }
        hone_arg_raw(recipe, &shapes[number], sizeof shapes[number]);
        hone_arg_raw(recipe, &lists[number], sizeof lists[number]);
    }
    return true;
}

static bool suggest(void *user, const hone_problem *problem, const hone_device_info *device,
                    int32_t rank, int32_t *knobs)
{
    const layout all = layout_of(problem);
    knobs[HEADS] = hn_turn_heads(device, all.elements / (2 * all.vector));
    return rank == 0;
}

enum { NO_TOKEN = -1, SEVERAL_TOKENS = -2 };

/* The one that goes to a row of y. */
static int64_t token_for(const hone_problem *problem, const hone_data *data, int number,
                         const int64_t *index)
{
    const member own = member_of(problem, number);
    if (!own.rows)
        return index[S];
    int64_t entry[] = {index[B], index[H], 0}, token = NO_TOKEN;
    for (; entry[S] < own.x->shape[S]; entry[S]++)
        if (hone_read(data, hn_of_member(number, TURN_ROWS), entry + 3 - own.rows->rank) ==
            (double)index[S])
            token = token == NO_TOKEN ? entry[S] : SEVERAL_TOKENS;
    return token;
}

static bool reference(void *user, const hone_problem *problem, hone_data *data)
{
    for (int number = 0; number < count_members(problem); number++) {
        const hn_turn turn = member_of(problem, number).turn;
        int64_t index[HONE_MAX_RANK], token = NO_TOKEN;
        hone_want_lines(data, turn.y, D);
        while (hone_next_output(data, turn.y, index)) {
            token = index[D] == 0 ? token_for(problem, data, number, index) : token;
            if (token >= 0)
                hn_expect_turned(problem, data, turn,
                                 (int64_t[]){index[B], index[H], token, index[D]});
            else
                hone_expect(data, hone_read(data, turn.y, index), token == NO_TOKEN ? 0 : INFINITY);
        }
    }
    return true;
}

static void generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed)
{
    hone_fill_uniform(data, TURN_POSITIONS, -100, 4000);
    for (int number = 0; number < count_members(problem); number++) {
        const member own = member_of(problem, number);
        if (own.rows)
            hn_generate_rows(problem, data, hn_of_member(number, TURN_ROWS), own.y->shape[S], true,
                             seed + number);
    }
}

static void example(void *user, hone_problem *problem, uint64_t seed)
{
    const int64_t columns = hone_draw(&seed, 1, 3) * 2 << hone_draw(&seed, 0, 3);
    int64_t shape[] = {hone_draw(&seed, 1, 2), 0, hone_draw(&seed, 1, 6), columns};
    hone_set_operand(problem, TURN_POSITIONS, HONE_I32, 1, &shape[S]);
    if (hone_draw(&seed, 0, 1))
        hone_set_operand(problem, TURN_FREQUENCIES, HONE_F32, 1, (int64_t[]){columns / 2});
    for (int number = 0, count = (int)hone_draw(&seed, 1, HN_MEMBERS); number < count; number++) {
        const int32_t rows_rank = (int32_t)hone_draw(&seed, 0, 3);
        shape[H] = hone_draw(&seed, 1, 5);
        const int64_t table[] = {shape[B], shape[H], rows_rank ? hone_draw(&seed, 1, 12) : shape[S],
                                 columns};
        hone_set_operand(problem, hn_of_member(number, TURN_X),
                         hone_draw(&seed, 0, 3) ? HONE_F32 : HONE_BF16, 4, shape);
        hone_set_operand(problem, hn_of_member(number, TURN_Y),
                         hone_draw(&seed, 0, 1) ? HONE_F32 : HONE_F16, 4, table);
        if (rows_rank)
            hone_set_operand(problem, hn_of_member(number, TURN_ROWS),
                             hone_draw(&seed, 0, 1) ? HONE_I32 : HONE_I64, rows_rank,
                             shape + 3 - rows_rank);
    }
    hone_set_attr(problem, hone_choice("style", hn_rope_styles[hone_draw(&seed, 0, 1)]));
    hone_set_attr(problem, hone_int("turned", hone_draw(&seed, 0, 7)));
}

static const hone_variant heads = {
    .size = sizeof(hone_variant),
    .name = "heads",
    .source = hn_cl_ops_rope_fused,
    .knobs = hn_rope_knobs,
    .describe = describe,
    .suggest = suggest,
};
static const hone_variant *const variants[] = {&heads, NULL};

const hone_operator hn_op_fused_rope = {
    .size = sizeof(hone_operator),
    .name = "fused_rope",
    .operands = operands,
    .attrs = attrs,
    .variants = variants,
    .check = check,
    .reference = reference,
    .bucket = bucket,
    .work = count_work,
    .generate = generate,
    .example = example,
};
