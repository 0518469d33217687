/* A matmul problem as the BLAS peers take it. */
#ifndef HN_PEERS_PRODUCT_H
#define HN_PEERS_PRODUCT_H

#include <hone/extend.h>

enum { PEER_A, PEER_B, PEER_C, PEER_Y, PEER_OPERANDS };

/* In elements, within the operand's buffer. */
typedef struct peer_matrix {
    bool transposed;
    size_t offset;
    size_t leading;
    size_t batch_stride;
} peer_matrix;

typedef struct peer_product {
    size_t batches;
    size_t m;
    size_t n;
    size_t k;
    float alpha;
    float beta;
    bool copies_c; /* BLAS adds to y, so c, which is dense like it, must be copied there first */
    peer_matrix matrices[PEER_OPERANDS];
} peer_product;

/* False unless it is f32, with at most one batch axis, BLAS's layouts and sizes that fit an int. */
bool hn_peer_product(const hone_problem *problem, peer_product *product);

#endif
