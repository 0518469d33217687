/* Several ropes and scatters as one launch. Each member takes the next run of work-items, and does
 * as item.cl says; one that only scatters has no pairs to turn. With `rows`, a token goes to the
 * row that they give. */
#include "lib/members.cl"

#define X_TYPE OF_MEMBER(X_TYPE)
#define Y_TYPE OF_MEMBER(Y_TYPE)
#include "ops/rope/item.cl"
#instantiate "ops/rope/item.cl"

/* Gives the item's token, and where its entry in `rows` lies. */
INLINE long2 locate(position item, const hn_rope_shape *shape, const hn_rope_rows *list)
{
    peel(&item, shape->parts);
    position token = peel(&item, shape->tokens);
    position head = peel(&item, shape->blocks) * shape->block_heads;
    return (long2)(token,
                   item * list->strides[0] + head * list->strides[1] + token * list->strides[2]);
}

#define PARAMETERS(i)                                                                              \
    , const global element_of(X_TYPE_OF_##i) * x##i, long x_offset##i,                             \
        const global element_of(ROWS_TYPE_OF_##i) * rows##i, long rows_offset##i,                  \
        global element_of(Y_TYPE_OF_##i) * y##i, long y_offset##i, hn_rope_shape shape##i,         \
        hn_rope_rows list##i

#define TURN(i, to, stores)                                                                        \
    INSTANCE(turn_item, i)(item, x##i, x_offset##i, PLACES, y##i, to, &shape##i, stores)
#define PLACES places, places_offset, frequencies, frequencies_offset

#define RUN(i)                                                                                     \
    if (item < shape##i.items) {                                                                   \
        long2 at = locate(item, &shape##i, &list##i);                                              \
        long row = list##i.count < 0 ? at.x : rows##i[rows_offset##i + at.y];                      \
        bool stores = list##i.count < 0 || (row >= 0 && row < list##i.count);                      \
        TURN(i, y_offset##i + (row - at.x) * shape##i.y_strides[2], stores);                       \
        return;                                                                                    \
    }                                                                                              \
    item -= shape##i.items;

kernel void fused_rope(const global int *places, long places_offset,
                       const global float *frequencies,
                       long frequencies_offset FOR_MEMBERS(PARAMETERS))
{
    long item = get_global_id(0);
    FOR_MEMBERS(RUN)
}
