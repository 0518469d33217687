/* Ropes and scatters become the members of a fused_rope. */
#include "fusion.h"

#include "ops/common/fused.h"
#include "problem/attrs.h"

#include <string.h>

enum { B, H, S, D, AXES };
enum { ROPE_X, ROPE_POSITIONS, ROPE_FREQUENCIES, ROPE_Y };
enum { SCATTER_X, SCATTER_ROWS, SCATTER_Y };
/* Of rope. fused_rope has the same, and then `turned`. */
enum { STYLE, DIMS, BASE, SCALE, TURNED };

typedef struct member {
    hn_view x, rows, y;
    bool is_turned;
    int output; /* in the call that it came from */
} member;

typedef struct group {
    const hn_graph_call *turner; /* whose attributes hold; NULL if no member is turned */
    hn_view positions, frequencies;
    int count;
    member members[HN_MEMBERS];
} group;

static bool read_scatter(const hn_graph_call *call, member *own)
{
    const hone_tensor *x = &call->tensors[SCATTER_X], *y = &call->tensors[SCATTER_Y];
    int64_t shape[AXES] = {1, 1, 1, 1};
    if (y->rank > AXES)
        return false;
    *own = (member){hn_view_of(call, SCATTER_X), hn_view_of(call, SCATTER_ROWS),
                    hn_view_of(call, SCATTER_Y), false, SCATTER_Y};
    memcpy(shape + AXES - y->rank, y->shape, (size_t)y->rank * sizeof *shape);
    hone_broadcast(y, AXES, shape, &own->y.tensor);
    shape[S] = x->shape[x->rank - 2];
    return hone_broadcast(x, AXES, shape, &own->x.tensor);
}

static bool read_group(const hn_graph_call *call, group *all)
{
    const bool is_rope = hn_is_call_of(call, "rope");
    all->turner = NULL;
    all->count = 1;
    if (hn_is_call_of(call, "scatter"))
        return read_scatter(call, all->members);
    const uint64_t turned = is_rope ? 1 : (uint64_t)hone_attr_int(&call->problem, TURNED);
    all->turner = turned ? call : NULL;
    all->positions = hn_view_of(call, is_rope ? ROPE_POSITIONS : TURN_POSITIONS);
    all->frequencies = hn_view_of(call, is_rope ? ROPE_FREQUENCIES : TURN_FREQUENCIES);
    all->members[0] = (member){.x = hn_view_of(call, ROPE_X),
                               .y = hn_view_of(call, ROPE_Y),
                               .is_turned = true,
                               .output = ROPE_Y};
    for (int at = 0;
         !is_rope && at < HN_MEMBERS && hone_operand(&call->problem, hn_of_member(at, TURN_X));
         at++) {
        const int output = hn_of_member(at, TURN_Y);
        all->members[at] = (member){hn_view_of(call, hn_of_member(at, TURN_X)),
                                    hn_view_of(call, hn_of_member(at, TURN_ROWS)),
                                    hn_view_of(call, output), turned >> at & 1, output};
        all->count = at + 1;
    }
    return true;
}

static bool finish_group(hn_draft *draft, const group *all)
{
    int64_t turned = 0;
    hn_start_draft(draft);
    for (int at = 0; at < all->count; at++) {
        draft->views[hn_of_member(at, TURN_X)] = all->members[at].x;
        draft->views[hn_of_member(at, TURN_ROWS)] = all->members[at].rows;
        draft->views[hn_of_member(at, TURN_Y)] = all->members[at].y;
        turned |= (int64_t)all->members[at].is_turned << at;
    }
    if (all->turner) {
        draft->views[TURN_POSITIONS] = all->positions;
        draft->views[TURN_FREQUENCIES] = all->frequencies;
        for (int attr = STYLE; attr < TURNED; attr++)
            if (hone_has_attr(&all->turner->problem, attr))
                hn_draft_attr(draft, hn_given_attr(&all->turner->problem, attr, NULL));
    }
    hn_draft_attr(draft, hone_int("turned", turned));
    return hn_finish_draft(draft, "fused_rope");
}

static bool turn_alike(const group *one, const group *other)
{
    const hone_problem *its = &one->turner->problem, *others = &other->turner->problem;
    return hn_views_match(&one->positions, &other->positions) &&
           (hn_views_match(&one->frequencies, &other->frequencies) ||
            (!one->frequencies.tensor.dtype && !other->frequencies.tensor.dtype)) &&
           hone_attr_int(its, STYLE) == hone_attr_int(others, STYLE) &&
           hone_has_attr(its, DIMS) == hone_has_attr(others, DIMS) &&
           hone_attr_int(its, DIMS) == hone_attr_int(others, DIMS) &&
           hone_attr_real(its, BASE) == hone_attr_real(others, BASE) &&
           hone_attr_real(its, SCALE) == hone_attr_real(others, SCALE);
}

bool hn_ropes_side_by_side(const hn_pair *pair, hn_draft *draft)
{
    group first, second;
    if (!read_group(pair->first, &first) || !read_group(pair->second, &second) ||
        first.count + second.count > HN_MEMBERS ||
        (first.turner && second.turner && !turn_alike(&first, &second)) ||
        (!hn_can_move(pair, pair->first) && !hn_can_move(pair, pair->second)))
        return false;
    group *all = first.turner ? &first : &second, *other = first.turner ? &second : &first;
    for (int at = 0; at < other->count; at++)
        all->members[all->count++] = other->members[at];
    return finish_group(draft, all);
}

/* A cache often keeps all of a token's heads in one row. */
static void split_rows(hone_tensor *view, int64_t columns)
{
    if (view->shape[H] != 1 || columns == 0 || view->shape[D] % columns != 0)
        return;
    view->shape[H] = view->shape[D] / columns;
    view->strides[H] = view->strides[D] * columns;
    view->shape[D] = columns;
}

bool hn_rope_then_scatter(const hn_pair *pair, hn_draft *draft)
{
    group all;
    member scatter;
    if (!hn_is_call_of(pair->second, "scatter") || !read_scatter(pair->second, &scatter) ||
        !read_group(pair->first, &all))
        return false;
    for (member *own = all.members; own < all.members + all.count; own++) {
        member split = scatter;
        split_rows(&split.x.tensor, own->y.tensor.shape[D]);
        split_rows(&split.y.tensor, own->y.tensor.shape[D]);
        if (own->rows.tensor.dtype || !hn_views_match(&own->y, &split.x) ||
            !hn_feeds_only(pair, own->output, 1U << SCATTER_X))
            continue;
        own->rows = split.rows;
        own->y = split.y;
        return finish_group(draft, &all);
    }
    return false;
}
