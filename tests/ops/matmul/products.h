/* Ways to state a matmul problem in a line or two. */
#ifndef HONE_TESTS_PRODUCTS_H
#define HONE_TESTS_PRODUCTS_H

#include "support/variants.h"

enum { A, B, C, Y, D, E };

typedef enum line_order { BY_ROWS, BY_COLUMNS, SCATTERED } line_order;

/* Each mix of type, order and alignment costs a build of every variant, so tests share a few. */
typedef struct storage {
    hone_dtype dtype;
    line_order a;
    line_order b;
    line_order y;  /* and c */
    int64_t shift; /* the offset, and the gap after each line: 8 keeps vectors aligned */
    bool with_c;
} storage;

/* The test points into its own tensors, so it cannot be copied. */
typedef struct product_test {
    variant_test test;
    hone_tensor tensors[4];
} product_test;

void make_product(storage how, int64_t m, int64_t n, int64_t k, product_test *product);
void check_product(storage how, int64_t m, int64_t n, int64_t k);

/* Each adds its cases to the suite. */
void add_operator_tests(Suite *suite);
void add_epilogue_tests(Suite *suite);
void add_variant_tests(Suite *suite);

#endif
