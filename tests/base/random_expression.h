/* Seeded expressions, for property tests. */
#ifndef HONE_TESTS_RANDOM_EXPRESSION_H
#define HONE_TESTS_RANDOM_EXPRESSION_H

#include <hone/extend.h>
#include <stdio.h>
#include <string.h>

#define DRAW_FROM(seed, list) (list)[hone_draw(seed, 0, sizeof(list) / sizeof(list)[0] - 1)]

/* Appends an expression of a, b and s that nests at most `depth` deep. $ stands for a smaller one.
 */
static inline void draw_expression(uint64_t *seed, int depth, char *text, size_t size)
{
    static const char *const leaves[] = {"a", "b",   "a",  "b",  "s",    "0",    "1",
                                         "2", "0.1", ".5", "3.", "1e-3", "25E+1"};
    static const char *const forms[] = {
        "$ + $",        "$-$",     "$ * $",     "($) / ($)",  "$ % $",       "-$",
        "+$",           "!($)",    "($ < $)",   "$<=$",       "($ > $)",     "($ >= $)",
        "($ == $)",     "$ != $",  "($ && $)",  "$ || $",     "($ ? $ : $)", "$ ? $ : $",
        "( $ )",        "abs($)",  "min($, $)", "max($,$)",   "floor($)",    "ceil_div($, $)",
        "exp($)",       "log($)",  "sqrt($)",   "rsqrt($)",   "pow($, $)",   "sin($)",
        "cos($)",       "tanh($)", "erf($)",    "sigmoid($)", "relu($)",     "gelu($)",
        "gelu_tanh($)", "silu ($)"};
    bool stops = depth == 0 || hone_draw(seed, 0, 7) == 0;
    for (const char *form = stops ? DRAW_FROM(seed, leaves) : DRAW_FROM(seed, forms); *form;
         form++) {
        size_t length = strlen(text);
        if (*form == '$')
            draw_expression(seed, depth - 1, text, size);
        else
            snprintf(text + length, size - length, "%c", *form);
    }
}

#endif
