#include "product.h"

#include <limits.h>

enum { ALPHA, BETA };

static bool read_matrix(const hone_tensor *tensor, size_t batches, size_t rows, size_t columns,
                        peer_matrix *matrix)
{
    const int64_t shape[] = {(int64_t)batches, (int64_t)rows, (int64_t)columns};
    hone_tensor view;
    if (tensor->dtype != HONE_F32 || hone_buffer_bytes(tensor) > INT_MAX ||
        !hone_broadcast(tensor, 3, shape, &view))
        return false;
    const bool transposed = columns > 1 && view.strides[2] != 1;
    const int outer = transposed ? 2 : 1;
    const int inner = transposed ? 1 : 2;
    const int64_t leading = shape[outer] == 1 ? shape[inner] : view.strides[outer];
    *matrix =
        (peer_matrix){transposed, (size_t)view.offset, (size_t)leading, (size_t)view.strides[0]};
    return (shape[inner] == 1 || view.strides[inner] == 1) && leading >= shape[inner];
}

static bool read_dense(const hone_tensor *tensor, const peer_product *product, peer_matrix *matrix)
{
    return read_matrix(tensor, product->batches, product->m, product->n, matrix) &&
           !matrix->transposed && matrix->leading == product->n &&
           (product->batches == 1 || matrix->batch_stride == product->m * product->n);
}

bool hn_peer_product(const hone_problem *problem, peer_product *product)
{
    const hone_tensor *a = hone_operand(problem, PEER_A);
    const hone_tensor *b = hone_operand(problem, PEER_B);
    const hone_tensor *c = hone_operand(problem, PEER_C);
    const hone_tensor *y = hone_operand(problem, PEER_Y);
    *product = (peer_product){.batches = y->rank == 3 ? (size_t)y->shape[0] : 1,
                              .m = (size_t)y->shape[y->rank - 2],
                              .n = (size_t)y->shape[y->rank - 1],
                              .k = (size_t)a->shape[a->rank - 1],
                              .alpha = (float)hone_attr_real(problem, ALPHA),
                              .beta = c ? (float)hone_attr_real(problem, BETA) : 0};
    product->copies_c = product->beta != 0 && !hone_in_place(problem, PEER_Y, PEER_C);
    peer_matrix *matrices = product->matrices;
    return product->k > 0 &&
           read_matrix(a, product->batches, product->m, product->k, &matrices[PEER_A]) &&
           read_matrix(b, product->batches, product->k, product->n, &matrices[PEER_B]) &&
           read_dense(y, product, &matrices[PEER_Y]) &&
           (!product->copies_c || read_dense(c, product, &matrices[PEER_C]));
}
