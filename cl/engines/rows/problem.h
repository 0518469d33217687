/* What the rows engine's kernels are given. For the host and for kernels. */
#ifndef HN_ROWS_PROBLEM_H
#define HN_ROWS_PROBLEM_H

/* Formulas, as macros so that kernels can test FORMULA with #if. These reduce each line: */
#define ROWS_SUM 0
#define ROWS_MEAN 1
#define ROWS_MAX 2
#define ROWS_MIN 3
#define ROWS_ARGMAX 4
#define ROWS_ARGMIN 5
/* These normalise it: */
#define ROWS_SOFTMAX 6
#define ROWS_LOG_SOFTMAX 7
#define ROWS_RMS 8
#define ROWS_STANDARDISE 9

/* The walks' views are x, y, weight and bias. */
typedef struct hn_rows_problem {
    int64_t lines;
    int64_t length;
    float count; /* what a sum is divided by */
    float eps;
    hn_walk along; /* through the elements of a line */
    hn_walk kept;  /* from line to line */
} hn_rows_problem;

#endif
