/* Rotary position embedding: see item.cl. */
#include "ops/rope/item.cl"

kernel void rope(const global element_of(X_TYPE) * x, long x_offset, const global int *places,
                 long places_offset, const global float *frequencies, long frequencies_offset,
                 global element_of(Y_TYPE) * y, long y_offset, hn_rope_shape shape)
{
    if (get_global_id(0) < shape.items)
        turn_item(get_global_id(0), x, x_offset, places, places_offset, frequencies,
                  frequencies_offset, y, y_offset, &shape, true);
}
