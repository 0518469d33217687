/* The map engine: y is an expression of up to six inputs, element by element.
 *
 * An operator says how to view its operands at one shape, and gives the expression. The engine
 * merges the axes, finds how each view lies along y's innermost axis (a row), and chooses vectors.
 *
 *     layout.c   that analysis, the bucket, and what all kernels are given
 *     linear.c   the variants that go through y in memory order
 *     tiled.c    the variants for transposed inputs
 */
#ifndef HN_MAP_H
#define HN_MAP_H

#include "../../../cl/lib/access.h"
#include "problem/builtin.h"

enum { HN_MAP_INPUTS = 6, HN_MAP_SCALARS = 3, HN_MAP_VIEWS = 1 + HN_MAP_INPUTS };

/* a to f, and then s, t and u. */
extern const char *const hn_map_names[];

typedef struct hn_map {
    /* The operator fills these. */
    hone_tensor views[HN_MAP_VIEWS]; /* y, then a and so on, with stride 0 where they broadcast */
    int count;
    const char *formula;             /* a constant; or else: */
    const hn_expression *expression; /* of hn_map_names */
    float scalars[HN_MAP_SCALARS];

    /* hn_map_analyse fills the rest. */
    int32_t rank;
    int64_t elements;
    int32_t vector; /* the widest that y allows, up to 16 bytes of any view */
    hn_access access[HN_MAP_VIEWS];
    bool turned;         /* some input is */
    bool turned_aligned; /* all of those are aligned to `vector` from row to row */
    bool wide;
} hn_map;

/* The `user` of an operator on this engine. */
typedef struct hn_map_operator {
    void (*view)(const hone_problem *problem, hn_map *map);
} hn_map_operator;

/* An operator's `bucket` and `variants`. */
void hn_map_bucket(void *user, const hone_problem *problem, hone_bucket *bucket);
extern const hone_variant hn_map_squares, hn_map_shared, hn_map_rows, hn_map_vector;
#define HN_MAP_VARIANTS &hn_map_squares, &hn_map_shared, &hn_map_rows, &hn_map_vector

/* True if a copy between these types must not pass through f32. */
bool hn_map_copies_exactly(hone_dtype from, hone_dtype to);

/* ---- For variants ---- */

/* Merges the operator's axes. If an input is turned, its contiguous axis becomes second to last. */
void hn_map_analyse(const hone_problem *problem, hn_map *map);
/* For kernels that treat two accesses alike, so that they share a build. */
void hn_map_replace_access(hn_map *map, hn_access from, hn_access to);
/* Makes the defines that operands.cl needs, starts the launch, and adds MAP_PARAMETERS. */
void hn_map_launch(hone_recipe *recipe, const hn_map *map, const char *kernel, int64_t items,
                   int64_t group);

#endif
