/* How a view lies along the axis that a kernel's vectors follow. For the host and for kernels. */
#ifndef HN_ACCESS_H
#define HN_ACCESS_H

typedef enum hn_access {
    ACCESS_STRIDED,
    ACCESS_CONSTANT,  /* stride 0 */
    ACCESS_UNALIGNED, /* stride 1 */
    ACCESS_ALIGNED,   /* stride 1, and aligned to a vector */
    ACCESS_TURNED,    /* strided, with stride 1 from row to row, as in a transposed matrix */
    ACCESS_ABSENT
} hn_access;

#endif
