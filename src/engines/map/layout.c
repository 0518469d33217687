#include "base/element.h"
#include "map.h"
#include "ops/common/index.h"
#include "ops/common/sizes.h"

const char *const hn_map_names[] = {"a", "b", "c", "d", "e", "f", "s", "t", "u", NULL};

enum {
    VECTOR_BYTES = 16,
    SHORTEST_TURNED_AXIS = 8 /* below it, most of a tile would be empty */
};

/* The axis on which an input is contiguous, if that is not the row's. Otherwise -1. */
static int32_t turned_axis(const hone_tensor *view)
{
    int32_t last = view->rank - 1;
    if (view->strides[last] <= 1 || view->shape[last] < SHORTEST_TURNED_AXIS)
        return -1;
    for (int32_t axis = last - 1; axis >= 0; axis--) {
        if (view->strides[axis] == 1 && view->shape[axis] >= SHORTEST_TURNED_AXIS)
            return axis;
    }
    return -1;
}

static void bring_turned_axis_inward(hn_map *map)
{
    int32_t axis = -1;
    for (int at = 1; at < map->count && axis < 0; at++)
        axis = turned_axis(&map->views[at]);
    if (axis < 0)
        return;
    for (int at = 0; at < map->count; at++)
        map->views[at] = hone_transpose(&map->views[at], axis, -2);
}

/* True if every line along the axis starts at a multiple of `width`, a power of two. */
static bool lines_are_aligned(const hone_tensor *view, int32_t along, int32_t width)
{
    int64_t bits = view->offset;
    for (int32_t axis = 0; axis < view->rank; axis++)
        bits |= axis == along ? 0 : view->strides[axis];
    return (bits & (width - 1)) == 0;
}

static hn_access classify(const hone_tensor *view, int32_t vector)
{
    int32_t last = view->rank - 1;
    if (view->strides[last] == 0)
        return ACCESS_CONSTANT;
    if (view->strides[last] > 1)
        return last > 0 && turned_axis(view) == last - 1 ? ACCESS_TURNED : ACCESS_STRIDED;
    return lines_are_aligned(view, last, vector) ? ACCESS_ALIGNED : ACCESS_UNALIGNED;
}

static int32_t widest_vector(const hn_map *map)
{
    const hone_tensor *y = &map->views[0];
    int64_t largest = (int64_t)hone_dtype_size(y->dtype);
    for (const hone_tensor *input = y + 1; input < y + map->count; input++)
        if (input->dtype != y->dtype && input->strides[y->rank - 1] != 0)
            largest = hn_max(largest, (int64_t)hone_dtype_size(input->dtype));
    int32_t limit = (int32_t)(VECTOR_BYTES / largest);
    /* A single row may end in part of a vector. */
    if (y->rank == 1 && y->strides[0] == 1 && lines_are_aligned(y, 0, limit))
        return limit;
    return hone_vector_width(y, y->rank - 1, limit);
}

void hn_map_analyse(const hone_problem *problem, hn_map *map)
{
    const hn_map_operator *op = hn_operator_user(problem);
    map->formula = NULL;
    map->scalars[0] = map->scalars[1] = map->scalars[2] = 0;
    op->view(problem, map);
    hone_collapse(map->views, map->count);
    bring_turned_axis_inward(map);

    const hone_tensor *y = &map->views[0];
    map->rank = y->rank;
    map->elements = hone_element_count(y);
    map->vector = widest_vector(map);
    map->turned = false;
    map->turned_aligned = true;
    map->wide = false;
    for (int at = 0; at < map->count; at++) {
        const hone_tensor *view = &map->views[at];
        map->access[at] = classify(view, map->vector);
        map->wide |= hn_is_wide(view);
        if (map->access[at] == ACCESS_TURNED) {
            map->turned = true;
            map->turned_aligned &= lines_are_aligned(view, y->rank - 2, map->vector);
        }
    }
}

/* Each view's names in the bucket and in kernels. */
static const struct {
    const char *access_field, *type_field, *access_macro, *type_macro;
} names[HN_MAP_VIEWS] = {
    {"y", "y.type", "Y_ACCESS", "Y_TYPE"}, {"a", "a.type", "A_ACCESS", "A_TYPE"},
    {"b", "b.type", "B_ACCESS", "B_TYPE"}, {"c", "c.type", "C_ACCESS", "C_TYPE"},
    {"d", "d.type", "D_ACCESS", "D_TYPE"}, {"e", "e.type", "E_ACCESS", "E_TYPE"},
    {"f", "f.type", "F_ACCESS", "F_TYPE"},
};

void hn_map_bucket(void *user, const hone_problem *problem, hone_bucket *bucket)
{
    hn_map map;
    hn_map_analyse(problem, &map);
    const hone_tensor *y = &map.views[0];

    hone_bucket_word(bucket, "dtype", hone_dtype_name(y->dtype));
    hone_bucket_extent(bucket, "elements", hone_round_extent(map.elements, 1));
    hone_bucket_extent(bucket, "row", hone_round_extent(y->shape[map.rank - 1], 1));
    hone_bucket_int(bucket, "rank", map.rank);
    hone_bucket_int(bucket, "vector", map.vector);
    for (int at = 0; at < map.count && at < HN_MAP_VIEWS; at++) {
        hone_bucket_word(bucket, names[at].access_field, hn_access_name(map.access[at]));
        if (map.views[at].dtype != y->dtype)
            hone_bucket_word(bucket, names[at].type_field, hone_dtype_name(map.views[at].dtype));
    }
    if (!map.turned_aligned)
        hone_bucket_word(bucket, "turned", "unaligned");
    if (map.wide)
        hone_bucket_int(bucket, "wide", 1);
}

void hn_map_replace_access(hn_map *map, hn_access from, hn_access to)
{
    for (int at = 0; at < map->count; at++)
        if (map->access[at] == from)
            map->access[at] = to;
}

bool hn_map_copies_exactly(hone_dtype from, hone_dtype to)
{
    return from == to || (!hn_dtype_is_float(from) && !hn_dtype_is_float(to));
}

static void define_expression(hone_recipe *recipe, const hn_map *map)
{
    hn_expression parsed;
    if (map->formula && hn_parse_expression(map->formula, hn_map_names, &parsed) != HONE_OK) {
        hone_refuse(recipe, "its operator's formula does not parse");
        return;
    }
    const hn_expression *expression = map->formula ? &parsed : map->expression;
    int copied = hn_expression_only_name(expression);
    hn_define_expression(recipe, expression);
    hone_define(recipe, "EXACT",
                copied >= 0 && copied < HN_MAP_INPUTS &&
                    hn_map_copies_exactly(map->views[1 + copied].dtype, map->views[0].dtype));
}

void hn_map_launch(hone_recipe *recipe, const hn_map *map, const char *kernel, int64_t items,
                   int64_t group)
{
    define_expression(recipe, map);
    hone_define(recipe, "INPUTS", map->count - 1);
    hone_define(recipe, "VECTOR", map->vector);
    hone_define(recipe, "WIDE", map->wide);
    if (map->count > HN_WALK_VIEWS)
        hone_define(recipe, "WALK_VIEWS", HN_MOST_WALK_VIEWS);

    hone_launch_1d(recipe, kernel, items, group);
    for (int at = 0; at < map->count && at < HN_MAP_VIEWS; at++) {
        hone_define(recipe, names[at].type_macro, map->views[at].dtype);
        hone_define(recipe, names[at].access_macro, map->access[at]);
        hone_arg_tensor(recipe, &map->views[at]);
    }
    const float scalars[4] = {map->scalars[0], map->scalars[1], map->scalars[2]};
    hone_arg_raw(recipe, scalars, sizeof scalars);
}
