/* The product of a few rows and quantised lines, where the time is that of reading b once. For any
 * GPU.
 *
 * A group owns some lines, in ROWS rows. In each step it puts their bytes in local memory, beside
 * the terms of a: as floats, or with INT8 quantised. A work-item then multiplies one run of each of
 * its lines, and the runs are added up at the end.
 *
 * ACROSS    work-items along a line, and so runs in a step
 * LINES     for each work-item
 * GROUP     work-items in all
 * STREAMED  whether the cache should drop b first */
#define STEP (32 * ACROSS)
#define TEAM_ITEMS GROUP
#define TEAM_LINES (GROUP / ACROSS * LINES)

#include "lib/without_subgroups.cl"

#include "engines/contraction/stream/lines.cl"

#include "engines/contraction/members.cl"
#include "engines/contraction/stream/tile.cl"

#include "engines/contraction/stream/formats.cl"
#instantiate "lib/formats/blocks.cl"                                                               \
             "lib/formats/decode.cl"                                                               \
             "engines/contraction/stream/lines.cl"                                                 \
             "engines/contraction/stream/tile.cl"

#define WORKSPACE(i) INSTANCE(workspace, i) of_##i;
#define MULTIPLY(i) INSTANCE(multiply_tile, i)(&p, &at, task, &space.of_##i, streamed)

KERNEL_OF(GROUP) void matmul_stream(PRODUCT_PARAMETERS MEMBER_PARAMETERS, int streamed)
{
    local union {
        FOR_MEMBERS(WORKSPACE)
    } space;
    tile_task task = task_of_group(&p, ROWS, false);
    MULTIPLY_TILE(TEAM_LINES, &space)
}
