/* How a view lies along a row, which is y's innermost axis. For the host and for kernels. */
#ifndef HN_MAP_ACCESS_H
#define HN_MAP_ACCESS_H

typedef enum hn_map_access {
    MAP_STRIDED,
    MAP_CONSTANT,  /* stride 0 */
    MAP_UNALIGNED, /* stride 1 */
    MAP_ALIGNED,   /* stride 1, and aligned to a vector */
    MAP_TURNED     /* strided, with stride 1 from row to row, as in a transposed matrix */
} hn_map_access;

#endif
