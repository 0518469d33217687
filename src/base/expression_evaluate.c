/* An expression in double precision, with a bound on what a right f32 kernel may give.
 *
 * A term's error has two parts: how far its value moves when its arguments move by their errors,
 * which is found by trying the ends of their ranges, and the rounding of the operation itself.
 */
#include "expression_terms.h"

#include <float.h>
#include <hone/extend.h>
#include <math.h>

/* With the sign of the divisor, as in Python and PyTorch. */
static double floored_remainder(double a, double b)
{
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double exact_value(hn_term_kind kind, double a, double b)
{
    const double root_half = 0.7071067811865476;
    const double root_8_over_pi = 1.5957691216057308;
    /* clang-format off */
    switch (kind) {
    case TERM_NEGATE: return -a;
    case TERM_NOT: return a == 0;
    case TERM_OR: return a != 0 || b != 0;
    case TERM_AND: return a != 0 && b != 0;
    case TERM_EQUAL: return a == b;
    case TERM_UNEQUAL: return a != b;
    case TERM_AT_MOST: return a <= b;
    case TERM_AT_LEAST: return a >= b;
    case TERM_LESS: return a < b;
    case TERM_GREATER: return a > b;
    case TERM_ADD: return a + b;
    case TERM_SUBTRACT: return a - b;
    case TERM_MULTIPLY: return a * b;
    case TERM_DIVIDE: return a / b;
    case TERM_REMAINDER: return floored_remainder(a, b);
    case TERM_ABS: return fabs(a);
    case TERM_MIN: return a < b || isnan(a) ? a : b;
    case TERM_MAX: return a > b || isnan(a) ? a : b;
    case TERM_FLOOR: return floor(a);
    case TERM_CEIL_DIV: return ceil(a / b);
    case TERM_EXP: return exp(a);
    case TERM_LOG: return log(a);
    case TERM_SQRT: return sqrt(a);
    case TERM_RSQRT: return 1 / sqrt(a);
    case TERM_POW: return pow(a, b);
    case TERM_SIN: return sin(a);
    case TERM_COS: return cos(a);
    case TERM_TANH: return tanh(a);
    case TERM_ERF: return erf(a);
    case TERM_SIGMOID: return sigmoid(a);
    case TERM_RELU: return a < 0 ? 0 : a;
    case TERM_GELU: return a * erfc(-a * root_half) / 2;
    case TERM_GELU_TANH: return a * sigmoid(root_8_over_pi * (a + 0.044715 * a * a * a));
    default: return a * sigmoid(a);
    }
    /* clang-format on */
}

/* OpenCL's limits for its functions, and those of cl/lib/expression.cl for its own. A unit in the
 * last place is two HONE_EPSILON. */
static double own_error(hn_term_kind kind, double a, double value, bool exact_arguments)
{
    double unit = 2 * HONE_EPSILON * fabs(value);
    bool is_float = (float)value == value && (value == 0 || fabs(value) >= FLT_MIN);
    switch (kind) {
    case TERM_ADD:
    case TERM_SUBTRACT:
    case TERM_MULTIPLY:
    case TERM_REMAINDER:
        return exact_arguments && is_float ? 0 : unit / 2 + FLT_MIN;
    case TERM_CEIL_DIV:
        return fabs(value) < 0x1p20 ? 0 : 4 * unit + 1;
    case TERM_DIVIDE:
    case TERM_EXP:
    case TERM_LOG:
    case TERM_SQRT:
    case TERM_RSQRT:
    case TERM_SIN:
    case TERM_COS:
    case TERM_TANH:
        return 5 * unit + FLT_MIN;
    case TERM_POW:
    case TERM_ERF:
        return 16 * unit + FLT_MIN;
    case TERM_SIGMOID:
    case TERM_SILU:
        return (6 + (a < 0 ? fmin(-a, 200) : 0)) * unit + 0x1p-110;
    case TERM_GELU:
    case TERM_GELU_TANH:
        return 4 * unit + 8 * HONE_EPSILON * fmin(fabs(a), 8) + FLT_MIN;
    default:
        return 0;
    }
}

static bool may_be_zero(hn_bounded x)
{
    return x.error > 0 && !(fabs(x.value) > x.error);
}

/* Infinite if only one of them is a number. */
static double distance(double one, double other)
{
    if (one == other || (isnan(one) && isnan(other)))
        return 0;
    return isnan(one) || isnan(other) ? INFINITY : fabs(one - other);
}

static double moved_at_ends(hn_term_kind kind, hn_bounded a, hn_bounded b, double value)
{
    double most = 0;
    for (int end = 0; end < (b.error > 0 ? 4 : 2); end++) {
        double moved = exact_value(kind, a.value + (end & 1 ? a.error : -a.error),
                                   b.value + (end & 2 ? b.error : -b.error));
        most = fmax(most, distance(moved, value));
    }
    return most;
}

/* What the ends miss: a jump, a pole or a turn between them. */
static double moved_between_ends(hn_term_kind kind, hn_bounded a, hn_bounded b)
{
    switch (kind) {
    case TERM_NOT:
    case TERM_OR:
    case TERM_AND:
        return may_be_zero(a) || may_be_zero(b);
    case TERM_EQUAL:
    case TERM_UNEQUAL:
        return may_be_zero((hn_bounded){a.value - b.value, a.error + b.error});
    case TERM_DIVIDE:
    case TERM_CEIL_DIV:
        return may_be_zero(b) ? INFINITY : 0;
    case TERM_REMAINDER:
        if (may_be_zero(b))
            return INFINITY;
        a.value = -a.value;
        return moved_at_ends(TERM_CEIL_DIV, a, b, ceil(a.value / b.value)) > 0
                   ? fabs(b.value) + b.error
                   : 0;
    case TERM_POW:
        return (may_be_zero(a) && b.value <= b.error) || (a.value < a.error && b.error > 0)
                   ? INFINITY
                   : 0;
    case TERM_SIN:
    case TERM_COS:
        return fmin(a.error, 2);
    case TERM_GELU:
    case TERM_GELU_TANH:
    case TERM_SILU:
        return fabs(a.value + 1) < a.error + 1 ? fmin(a.error, 0.3) : 0;
    default:
        return 0;
    }
}

/* An f32 overflows where a double does not. */
static hn_bounded within_f32(hn_bounded x)
{
    if (!(fabs(x.value) + x.error > FLT_MAX) || isinf(x.value))
        return x;
    if (fabs(x.value) - x.error >= 0x1p128)
        return (hn_bounded){copysign(INFINITY, x.value), 0};
    return (hn_bounded){x.value, INFINITY};
}

static hn_bounded operate(hn_term_kind kind, hn_bounded a, hn_bounded b)
{
    hn_bounded result = {exact_value(kind, a.value, b.value), 0};
    bool exact_arguments = a.error == 0 && b.error == 0;
    if (isinf(a.error) || isinf(b.error))
        result.error = INFINITY;
    else if (!exact_arguments)
        result.error =
            fmax(moved_at_ends(kind, a, b, result.value), moved_between_ends(kind, a, b));
    if (isfinite(result.value) && isfinite(result.error))
        result.error += own_error(
            kind, a.value, exact_arguments ? result.value : fabs(result.value) + result.error,
            exact_arguments);
    return within_f32(result);
}

static hn_bounded choose(hn_bounded condition, hn_bounded yes, hn_bounded no)
{
    hn_bounded chosen = condition.value != 0 ? yes : no;
    if (may_be_zero(condition))
        chosen.error = distance(yes.value, no.value) + fmax(yes.error, no.error);
    return chosen;
}

/* A kernel holds every name and number as an f32, and may flush a tiny one to zero. */
static hn_bounded as_f32(hn_bounded x)
{
    if (!isfinite(x.value))
        return x;
    double magnitude = fabs(x.value);
    if (magnitude <= FLT_MAX)
        x.error += magnitude < FLT_MIN ? magnitude : fabs((float)x.value - x.value);
    else
        x.error += HONE_EPSILON * magnitude;
    return within_f32(x);
}

hn_bounded hn_evaluate(const hn_expression *expression, const hn_bounded *values)
{
    hn_bounded results[HN_EXPRESSION_TERMS];
    hn_bounded result = {NAN, 0};
    for (int position = 0; position < expression->term_count; position++) {
        hn_term_kind kind = expression->terms[position].kind;
        const uint8_t *args = expression->terms[position].args;
        if (kind == TERM_NAME)
            result = as_f32(values[args[0]]);
        else if (kind == TERM_NUMBER)
            result = as_f32((hn_bounded){hn_decimal_value(expression->numbers[args[0]]), 0});
        else if (kind == TERM_CHOICE)
            result = choose(results[args[0]], results[args[1]], results[args[2]]);
        else
            result =
                operate(kind, results[args[0]],
                        hn_term_syntaxes[kind].arity == 2 ? results[args[1]] : (hn_bounded){0, 0});
        results[position] = result;
    }
    return result;
}

double hn_calculate(const hn_expression *expression, const double *values, bool is_whole)
{
    double results[HN_EXPRESSION_TERMS];
    double result = NAN;
    for (int position = 0; position < expression->term_count; position++) {
        hn_term_kind kind = expression->terms[position].kind;
        const uint8_t *args = expression->terms[position].args;
        if (kind == TERM_NAME)
            result = values[args[0]];
        else if (kind == TERM_NUMBER)
            result = hn_decimal_value(expression->numbers[args[0]]);
        else if (kind == TERM_CHOICE)
            result = results[args[results[args[0]] != 0 ? 1 : 2]];
        else
            result = exact_value(kind, results[args[0]],
                                 hn_term_syntaxes[kind].arity == 2 ? results[args[1]] : 0);
        results[position] = result = is_whole && kind == TERM_DIVIDE ? floor(result) : result;
    }
    return result;
}

bool hn_expression_may_give_nan(const hn_expression *expression)
{
    const uint64_t partial = 1ULL << TERM_DIVIDE | 1ULL << TERM_REMAINDER | 1ULL << TERM_CEIL_DIV |
                             1ULL << TERM_EXP | 1ULL << TERM_LOG | 1ULL << TERM_SQRT |
                             1ULL << TERM_RSQRT | 1ULL << TERM_POW;
    for (int position = 0; position < expression->term_count; position++)
        if (partial >> expression->terms[position].kind & 1)
            return true;
    return false;
}
