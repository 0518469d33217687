/* The product of a few rows and quantised lines, reading b once and in order. For CPUs.
 *
 * A work-item, alone in its group, owns a strip of lines. It first copies ROWS rows of a to local
 * memory, in the order of b's runs: as floats, or with INT8 quantised.
 *
 * LANES   floats in a vector. With INT8, each four lanes sum the products of one side.
 * TILE_N  the widest strip */
#define CODE_WORDS 4
#include "engines/contraction/cpu_rows.cl"
#include "engines/contraction/members.cl"
#include "engines/contraction/stream/int8.cl"

#include "engines/contraction/stream/cpu_strip.cl"

#include "engines/contraction/stream/formats.cl"
#instantiate "lib/formats/blocks.cl"                                                               \
             "lib/formats/decode.cl"                                                               \
             "engines/contraction/stream/cpu_strip.cl"

#define MULTIPLY(i)                                                                                \
    INSTANCE(multiply_strip, i)                                                                    \
    (&p, &at, task, tile_n, (local INSTANCE(staged_terms, i) *)staged, (local float *)strip_sums)

/* `strip_sums` has ROWS rows of `tile_n` floats. */
kernel void matmul_cpu_stream(PRODUCT_PARAMETERS MEMBER_PARAMETERS, int tile_n,
                              local float16 *staged, local float16 *strip_sums)
{
    tile_task task = task_at(&p, get_group_id(0), ROWS, tile_n, 16);
    MULTIPLY_TILE(tile_n, strip_sums)
}
