/* The small language of `map`, epilogues and manifests, which docs/expressions.md defines.
 *
 * A user's text is parsed once, into a tree. Everything else comes from the tree: the canonical
 * text that keys and caches hold, the kernel's text, and the reference. So no text of a user's ever
 * reaches a compiler.
 *
 *     expression.c            the parser
 *     expression_text.c       the canonical text, and the kernel's
 *     expression_evaluate.c   the reference, with its error bound
 */
#ifndef HN_EXPRESSION_H
#define HN_EXPRESSION_H

#include <hone/hone.h>

enum {
    HN_EXPRESSION_NAMES = 16, /* that `used` covers; one for hn_calculate may have 255 */
    HN_EXPRESSION_TERMS = 255,
    HN_EXPRESSION_NUMBERS = 64,
    HN_EXPRESSION_DEPTH = 64,
    HN_EXPRESSION_TEXT_BYTES = 4096,
    HN_EXPRESSION_SOURCE_BYTES = 16384
};

/* A name, a number, or an operation on earlier terms. */
typedef struct hn_term {
    uint8_t kind;
    uint8_t args[3]; /* positions of terms; or the position of the name or the number */
} hn_term;

/* digits x 10^exponent. It stays decimal, so that no locale has a say in its text. */
typedef struct hn_decimal {
    uint64_t digits;
    int32_t exponent;
} hn_decimal;

/* A plain value. */
typedef struct hn_expression {
    const char *const *names;
    uint64_t hash; /* equal for equal canonical texts, and may be stored */
    uint32_t used; /* a bit for each name that appears */
    int term_count;
    int number_count;
    size_t columns[HN_EXPRESSION_NAMES]; /* where each name first appears, for messages */
    hn_term terms[HN_EXPRESSION_TERMS];  /* the root is last */
    hn_decimal numbers[HN_EXPRESSION_NUMBERS];
} hn_expression;

/* `names` are constants, and end in NULL. An error gives the column and what was expected there.
 * It does not allocate. */
hone_status hn_parse_expression(const char *text, const char *const *names,
                                hn_expression *expression);

static inline bool hn_expression_uses(const hn_expression *expression, int name)
{
    return expression->used >> name & 1;
}

/* The position of the name, if that is the whole expression. Otherwise -1. */
int hn_expression_only_name(const hn_expression *expression);

/* With no spaces and no needless brackets. It parses to the same tree. */
void hn_expression_text(const hn_expression *expression, char text[HN_EXPRESSION_TEXT_BYTES]);
/* The same, with each name that it uses replaced by a text, in brackets. Of a choice by a name that
 * becomes "0" or "1", only the branch is left. False if the result is too long. */
bool hn_expression_with(const hn_expression *expression, const char *const *replacements,
                        char text[HN_EXPRESSION_TEXT_BYTES]);
/* The definition of the macro EXPRESSION, which cl/lib/expression.cl explains. */
void hn_expression_source(const hn_expression *expression, char source[HN_EXPRESSION_SOURCE_BYTES]);

/* An exact value, and how far from it a right kernel's may be. */
typedef struct hn_bounded {
    double value;
    double error;
} hn_bounded;

/* `values` has an entry for each name. The error covers the inputs' errors and f32 arithmetic. It
 * is infinite where anything may result, even NaN: for sqrt(x), if x may be either side of 0. */
hn_bounded hn_evaluate(const hn_expression *expression, const hn_bounded *values);
/* For a manifest: in double precision, with no bound. With `is_whole`, `/` rounds down. What has no
 * value, such as a division by zero, is NaN or infinite. */
double hn_calculate(const hn_expression *expression, const double *values, bool is_whole);
/* True if ordinary finite inputs may, as in 0 / 0. */
bool hn_expression_may_give_nan(const hn_expression *expression);

#endif
