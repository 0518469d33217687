/* What the convolution's own kernels share: their parameters, and the contraction engine's epilogue
 * for VECTOR channels of a pixel. The accesses are along the channels. */
#include "engines/contraction/epilogue.cl"
#include "lib/fetch.cl"
#include "ops/conv/grid.cl"

#define CONV_PARAMETERS                                                                            \
    hn_conv_shape shape, const global element_of(X_TYPE) * x, long x_offset,                       \
        const global element_of(W_TYPE) * w, long w_offset,                                        \
        FOR_C(EXTRA_PARAMETER) global element_of(Y_TYPE) * y, long y_offset,                       \
        FOR_D(EXTRA_PARAMETER) FOR_E(EXTRA_PARAMETER) hn_conv_grid grid
#define CONV_OUTPUTS ((outputs){y + y_offset, FOR_EXTRAS(EXTRA_ARGUMENT) 0, false})

#define DEFINE_EXTRA(name, NAME) DEFINE_FETCH(fetch_##name, NAME##_TYPE, VECTOR)
DEFINE_EXTRA(x, X)
FOR_EXTRAS(DEFINE_EXTRA)
DEFINE_EPILOGUE(epilogue, VECTOR)

INLINE bool lies_inside(coordinate at, const hn_conv_axis *axis)
{
    return (position)at < (position)axis->input;
}

#define EXTRA_OF_PIXEL(name, NAME)                                                                 \
    , fetch_##name(NAME##_ACCESS, out.name + offset_of(&shape->name, at), shape->name.channel)
INLINE void finish_pixel(const hn_conv_shape *shape, outputs out, place at, floats sums)
{
    LANES_OF(float, VECTOR) results = {epilogue(1, 1, sums FOR_EXTRAS(EXTRA_OF_PIXEL))};
    global element_of(Y_TYPE) *to = out.y + offset_of(&shape->y, at);
    if (Y_ACCESS == ACCESS_ALIGNED) {
        store_as(Y_TYPE, VECTOR, to, results.all);
        return;
    }
#pragma unroll
    for (int lane = 0; lane < VECTOR; lane++)
        store_as(Y_TYPE, 1, to + lane * (position)shape->y.channel, results.of[lane]);
}
