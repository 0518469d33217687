#include "products.h"

static hone_tensor matrix(storage how, line_order order, int64_t rows, int64_t columns)
{
    const int64_t strides[][2] = {
        [BY_ROWS] = {columns + how.shift, 1},
        [BY_COLUMNS] = {1, rows + how.shift},
        [SCATTERED] = {3 * columns + how.shift, 3},
    };
    return hone_strided(NULL, how.dtype, SHAPE(rows, columns), strides[order], how.shift);
}

void make_product(storage how, int64_t m, int64_t n, int64_t k, product_test *product)
{
    hone_tensor *tensors = product->tensors;
    tensors[A] = matrix(how, how.a, m, k);
    tensors[B] = matrix(how, how.b, k, n);
    tensors[C] = matrix(how, how.y, m, n);
    tensors[Y] = tensors[C];
    product->test = (variant_test){
        .op = "matmul",
        .operands = {&tensors[A], &tensors[B], how.with_c ? &tensors[C] : NULL, &tensors[Y]},
        .attrs = {hone_real("alpha", how.with_c ? 0.75 : 1), hone_real("beta", -1.5)},
    };
}

void check_product(storage how, int64_t m, int64_t n, int64_t k)
{
    product_test product;
    make_product(how, m, n, k, &product);
    check_every_variant(&product.test);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("matmul");
    add_operator_tests(suite);
    add_epilogue_tests(suite);
    add_variant_tests(suite);
    return suite;
}
