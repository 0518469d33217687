/* What the product operators share: the rules for an epilogue's operands, and for their references
 * a dot product with its error bound. In each of them, d and e follow y. */
#ifndef HN_MATMUL_DOT_H
#define HN_MATMUL_DOT_H

#include "engines/contraction/contraction.h"

#define HN_EXTRA(name)                                                                             \
    HN_VALUES(name, HONE_OPERAND_OPTIONAL | HONE_OPERAND_OVERWRITABLE, HONE_FLOAT_TYPES)

/* For `check`: gives y's batch axes, with room for two more. False if they do not broadcast. */
bool hn_broadcast_batches(const hone_tensor *a, const hone_tensor *b, hone_tensor *y);
/* For `check`: d and e must broadcast to y, and be those that the epilogue reads. */
hone_status hn_check_epilogue(const hone_problem *problem, int attr, int y_operand,
                              const hone_tensor *y);

/* For typed calls. */
hone_status hn_precision_attr(const char *op, hone_precision precision, hone_attr *attr);

typedef struct hn_dot {
    double terms;
    double sum;
    double magnitudes; /* the sum of the terms' magnitudes */
    double peak;       /* the largest magnitude of a running sum */
    double narrowing;  /* the sum of the errors that rounding the inputs may cause */
    double narrowing_squares;
    double drift; /* the sum of those errors if they all round one way */
} hn_dot;

void hn_add_terms(const double *row, const double *column, int64_t count, hn_dot *dot);
/* Allows for rounding one side of the terms to a 16-bit type. */
void hn_add_narrowing(hone_dtype half, const double *narrowed, const double *other, int64_t count,
                      hn_dot *dot);
/* Allows for one more independent error, of at most this size. */
void hn_add_error(double error, hn_dot *dot);
double hn_dot_error(const hn_dot *dot, bool on_tensor_cores);

/* The dot product of a row of operand 0 and a row of weights, which may be quantised. */
typedef struct hn_weights_terms {
    int w;
    hone_format format;
    hone_precision precision;
    /* If not NULL, it changes `count` of the row's terms, and gives the errors that they then have.
     * They may also be rounded to the row's type. */
    void (*transform)(const void *user, int64_t first, int64_t count, double *row, double *errors);
    const void *user;
} hn_weights_terms;

/* The last of each index is ignored, and changed. */
hn_bounded hn_weights_dot(const hone_problem *problem, const hone_data *data,
                          const hn_weights_terms *terms, int64_t *a_index, int64_t *w_index);

/* Calls hone_expect for y's element, whose value before the epilogue, if any, is x. */
void hn_expect_epilogue(const hone_problem *problem, hone_data *data, const hn_expression *epilogue,
                        int y_operand, const int64_t *index, hn_bounded x);

/* For `example`, with a y that ends in [m, n]. `dtypes` has those of d and e. */
void hn_draw_extra(hone_problem *problem, int extra, hone_dtype dtype, int64_t m, int64_t n,
                   uint64_t *seed);
void hn_draw_epilogue(hone_problem *problem, int y_operand, const hone_dtype *dtypes, int64_t m,
                      int64_t n, uint64_t *seed);

#endif
