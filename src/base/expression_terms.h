/* The kinds of term in an expression, and how each is written. */
#ifndef HN_EXPRESSION_TERMS_H
#define HN_EXPRESSION_TERMS_H

#include "expression.h"

/* Hashes hold these numbers, so append only. */
typedef enum hn_term_kind {
    TERM_NAME,
    TERM_NUMBER,
    TERM_CHOICE,
    TERM_NEGATE,
    TERM_NOT,
    TERM_OR,
    TERM_AND,
    TERM_EQUAL,
    TERM_UNEQUAL,
    TERM_AT_MOST,
    TERM_AT_LEAST,
    TERM_LESS,
    TERM_GREATER,
    TERM_ADD,
    TERM_SUBTRACT,
    TERM_MULTIPLY,
    TERM_DIVIDE,
    TERM_REMAINDER,
    TERM_ABS,
    TERM_MIN,
    TERM_MAX,
    TERM_FLOOR,
    TERM_CEIL_DIV,
    TERM_EXP,
    TERM_LOG,
    TERM_SQRT,
    TERM_RSQRT,
    TERM_POW,
    TERM_SIN,
    TERM_COS,
    TERM_TANH,
    TERM_ERF,
    TERM_SIGMOID,
    TERM_RELU,
    TERM_GELU,
    TERM_GELU_TANH,
    TERM_SILU,
    TERM_KIND_COUNT,
    FIRST_INFIX = TERM_OR,
    FIRST_FUNCTION = TERM_ABS
} hn_term_kind;

/* As in C, loosest first. */
typedef enum hn_precedence {
    BINDS_CHOICE,
    BINDS_OR,
    BINDS_AND,
    BINDS_EQUALITY,
    BINDS_ORDER,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_PREFIX,
    BINDS_WHOLE
} hn_precedence;

typedef struct hn_term_syntax {
    const char *symbol;
    int arity;
    hn_precedence precedence;
    const char *kernel; /* OpenCL C for cl/lib/expression.cl, with $ for each argument in turn */
} hn_term_syntax;

extern const hn_term_syntax hn_term_syntaxes[TERM_KIND_COUNT];

double hn_decimal_value(hn_decimal number);

#endif
