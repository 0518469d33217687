#include "expression_rules.h"
#include "random_expression.h"
#include "support/main.h"

#include <math.h>
#include <stdlib.h>

static hn_bounded evaluate(const char *text, hn_bounded a, hn_bounded b)
{
    hn_expression expression;
    assert_ok(hn_parse_expression(text, test_names, &expression));
    return hn_evaluate(&expression, (hn_bounded[]){a, b, {0, 0}});
}

static const struct {
    const char *text;
    double value;
} values[] = {
    {"1 / 2", 0.5},
    {"1 + 2 * 3 - 4", 3},
    {"8 / 4 / 2 - 1 - 1", -1},
    {"-a * -b", -6},
    {"7 % 3", 1},
    {"-7 % 3", 2},
    {"7.5 % -2", -0.5},
    {"1 < 2 == 2 > 1", 1},
    {"1 || 0 && 0", 1},
    {"!a + !0", 1},
    {"a <= 2 && b >= -2", 0},
    {"0 ? 1 : b != -3 ? 2 : 3", 3},
    {"1 ? 0 ? 4 : 5 : 6", 5},
    {"abs(b) + min(a, b) * max(a, b)", -3},
    {"floor(-0.5) + ceil_div(7, 2)", 3},
    {"pow(a, 10) + sqrt(16) + rsqrt(4)", 1028.5},
    {"log(exp(a))", 2},
    {"sin(1)", 0.8414709848},
    {"cos(1)", 0.5403023059},
    {"tanh(1)", 0.7615941560},
    {"erf(1)", 0.8427007929},
    {"sigmoid(1)", 0.7310585786},
    {"relu(a) + relu(b)", 2},
    {"gelu(1)", 0.8413447461},
    {"gelu_tanh(1)", 0.8411919906},
    {"silu(-1)", -0.2689414214},
    {"\t.5e1 +\r\n 00012.50 + 1E-1", 17.6},
    {"1e-999999999999999", 0},
    {"3.14159265358979323846264338327950288", 3.1415926536},
};

START_TEST(an_expression_has_the_usual_value)
{
    ck_assert_double_eq_tol(
        evaluate(values[_i].text, (hn_bounded){2, 0}, (hn_bounded){-3, 0}).value, values[_i].value,
        1e-9);
}
END_TEST

START_TEST(min_max_and_relu_keep_nan)
{
    static const char *const texts[] = {"min(a, b)", "min(b, a)", "max(a, b)", "max(b, a)",
                                        "relu(a)"};
    for (int at = 0; at < COUNT_OF(texts); at++)
        ck_assert_double_nan(evaluate(texts[at], (hn_bounded){NAN, 0}, (hn_bounded){1, 0}).value);
}
END_TEST

START_TEST(the_bound_is_tight_and_widens_only_near_a_jump_or_a_pole)
{
    const hn_bounded one = {1, 0};
    const hn_bounded near_zero = {1e-7, 1e-6};
    const hn_bounded near_half = {0.5, 1e-6};
    ck_assert_double_eq(evaluate("a + b > 2", one, one).error, 0);
    ck_assert_double_lt(evaluate("gelu(a) + silu(b) / 3", one, one).error, 2e-6);
    ck_assert_double_eq_tol(evaluate("4 * a", near_half, one).error, 4e-6, 2e-7);
    ck_assert_double_eq(evaluate("floor(a) + (a > 0)", near_half, one).value, 1);
    ck_assert_double_lt(evaluate("floor(a) + (a > 0)", near_half, one).error, 1e-7);
    ck_assert_double_eq(evaluate("a > 0", near_zero, one).error, 1);
    ck_assert_double_eq(evaluate("a == 0 ? 2 : 7", near_zero, one).error, 5);
    ck_assert_double_ge(evaluate("a % 3", near_zero, one).error, 3);
    ck_assert_double_infinite(evaluate("1 / a", near_zero, one).error);
    ck_assert_double_infinite(evaluate("sqrt(a)", near_zero, one).error);
    ck_assert_double_eq(evaluate("b ? 1 : sqrt(a)", near_zero, one).error, 0);
    ck_assert_double_infinite(evaluate("exp(100)", one, one).value);
}
END_TEST

static const char *const canonical[][2] = {
    {" ( silu( a ) ) * +b ", "silu(a)*b"},
    {"(a - b) - (a - b)", "a-b-(a-b)"},
    {"-(a * b) - -a", "-(a*b)--a"},
    {"(a ? b : s) ? (a ? 1 : 2) : (b || (a && s))", "(a?b:s)?a?1:2:b||a&&s"},
    {"0.50 + 5e-1 + 1000 + 1.5e10 + 12.5e-10 + 0.0", "0.5+0.5+1000+15e9+125e-11+0"},
};

START_TEST(the_canonical_text_ignores_spelling)
{
    hn_expression expression;
    char text[HN_EXPRESSION_TEXT_BYTES];
    assert_ok(hn_parse_expression(canonical[_i][0], test_names, &expression));
    hn_expression_text(&expression, text);
    ck_assert_str_eq(text, canonical[_i][1]);
}
END_TEST

static const char *const mistakes[][2] = {
    {"", "column 1 (the end): expected a number"},
    {"a +", "column 4 (the end): expected a number"},
    {"a + q", "column 5: there is no name \"q\"; there are a, b, s"},
    {"a; }", "column 2: expected an operator or the end"},
    {"a = b", "column 3"},
    {"a & b", "column 3"},
    {"a ** 2", "column 4"},
    {"a /* */", "column 4"},
    {"1.5f", "column 4"},
    {"1e+", "digits of an exponent"},
    {"2 * 1e39", "column 5: the number is over"},
    {"(a", "expected an operator or ')'"},
    {"a ? b", "expected an operator or ':'"},
    {"tan(a)", "no function \"tan\"; there are abs, min"},
    {"max(a)", "column 6: expected ',': max takes two"},
    {"exp(a, b)", "column 6: expected ')': exp takes one"},
    {"exp + a", "expected '('"},
    {"a \xC3\x97 b", "\"a ?? b\", at column 3"},
};

START_TEST(a_mistake_gets_its_place)
{
    hn_expression expression;
    assert_fails(hn_parse_expression(mistakes[_i][0], test_names, &expression), HONE_ERROR_ARGUMENT,
                 mistakes[_i][1]);
}
END_TEST

static char *repeated(const char *piece, int count, const char *end)
{
    char *text = malloc(strlen(piece) * count + strlen(end) + 1);
    char *next = text;
    for (int at = 0; at < count; at++)
        next = stpcpy(next, piece);
    stpcpy(next, end);
    return text;
}

static const struct {
    const char *piece;
    int most;
    const char *end;
    const char *message;
} limits[] = {
    {"(", 0, "a", "nests over 64"},
    {"-", 64, "a", "nests over 64"},
    {"a?a:", 64, "a", "nests over 64"},
    {"a+", 127, "a", "over 255 names"},
    {"ceil_div(a,gelu_tanh(b))+", 50, "a", "over 255 names"},
    {"0.00000123456789012345678<=", 64, "a", "over 64 numbers"},
};

START_TEST(the_largest_expressions_print_whole_and_larger_ones_are_refused)
{
    hn_expression expression;
    char *text = repeated(limits[_i].piece, limits[_i].most, limits[_i].end);
    assert_ok(hn_parse_expression(text, test_names, &expression));
    ck_assert_pstr_eq(broken_expression_rule(text), NULL);
    free(text);
    text = repeated(limits[_i].piece, 10000, limits[_i].end);
    assert_fails(hn_parse_expression(text, test_names, &expression), HONE_ERROR_ARGUMENT,
                 limits[_i].message);
    free(text);
}
END_TEST

START_TEST(random_expressions_and_damaged_ones_keep_the_rules)
{
    static const char damage[] = "()?:,.e+-*!=<&|019ab \n;{}\"\\#\x80";
    uint64_t seed = 1;
    for (int draw = 0; draw < (test_is_full() ? 500000 : 10000); draw++) {
        char text[2048] = "";
        hn_expression expression;
        draw_expression(&seed, 3, text, sizeof text);
        assert_ok(hn_parse_expression(text, test_names, &expression));
        for (int turn = 0; turn < 3; turn++) {
            const char *broken = broken_expression_rule(text);
            if (broken)
                ck_abort_msg("%s: %s", text, broken);
            text[hone_draw(&seed, 0, (int64_t)strlen(text) - 1)] =
                damage[hone_draw(&seed, 0, sizeof damage - 2)];
        }
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("expression");
    TCase *tests = test_case(suite, "expression");
    tcase_add_loop_test(tests, an_expression_has_the_usual_value, 0, COUNT_OF(values));
    tcase_add_test(tests, min_max_and_relu_keep_nan);
    tcase_add_test(tests, the_bound_is_tight_and_widens_only_near_a_jump_or_a_pole);
    tcase_add_loop_test(tests, the_canonical_text_ignores_spelling, 0, COUNT_OF(canonical));
    tcase_add_loop_test(tests, a_mistake_gets_its_place, 0, COUNT_OF(mistakes));
    tcase_add_loop_test(tests, the_largest_expressions_print_whole_and_larger_ones_are_refused, 0,
                        COUNT_OF(limits));
    tcase_add_test(tests, random_expressions_and_damaged_ones_keep_the_rules);
    return suite;
}
