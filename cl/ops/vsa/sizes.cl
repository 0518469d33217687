#include "lib/types.cl"

/* The rows of a block that are not padding. `sizes` may be null. */
INLINE int real_rows(const global int *sizes, long offset, int block)
{
    return sizes ? clamp(sizes[offset], 0, block) : block;
}
