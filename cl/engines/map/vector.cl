/* y = EXPRESSION, for any views.
 *
 * y is cut into vectors of VECTOR elements, in memory order. A group owns a run of them, and its
 * work-items take turns, so that neighbours touch neighbouring memory. With RANK 1, the first
 * work-items also own the elements after the last whole vector.
 *
 * PER_ITEM: vectors for each work-item, all loaded before the first is stored.
 */
#include "engines/map/operands.cl"

/* The path's innermost extent counts vectors. */
INLINE positions locate(const walk *path, position vector)
{
    position column = RANK == 1 ? vector : peel(&vector, path->axes[0].extent);
    return walk_offsets(path, 1, RANK, vector) + column * VECTOR * row_step(path);
}

INLINE void finish_vectors(operands views, const walk *path, position first, int count)
{
    positions step = row_step(path);
    position places[PER_ITEM];
    values results[PER_ITEM];
#pragma unroll
    for (int turn = 0; turn < count; turn++) {
        positions at = locate(path, first + turn * (position)get_local_size(0));
        places[turn] = at.s0;
        results[turn] = compute_vector(views, at, step);
    }
#pragma unroll
    for (int turn = 0; turn < count; turn++)
        put(views.y + places[turn], step.s0, results[turn]);
}

kernel void map_vector(MAP_PARAMETERS, long vector_count, int leftovers, walk path)
{
    operands views = MAP_ARGUMENTS;
    position vectors = vector_count;
    position group = get_local_size(0);
    position first = (position)get_group_id(0) * group * PER_ITEM + (position)get_local_id(0);

    if (first + (PER_ITEM - 1) * group < vectors) {
        finish_vectors(views, &path, first, PER_ITEM);
    } else if (PER_ITEM > 1) {
#pragma unroll 1
        for (position vector = first; vector < vectors; vector += group)
            finish_vectors(views, &path, vector, 1);
    }

#if RANK == 1 && VECTOR > 1
    if (first < (position)leftovers)
        finish_element(views, (vectors * VECTOR + first) * row_step(&path));
#endif
}
