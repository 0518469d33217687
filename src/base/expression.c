/* A parser by precedence climbing. Terms are appended after their arguments. */
#include "error.h"
#include "expression_terms.h"
#include "hash.h"
#include "text.h"

#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A symbol comes before any other that begins it: "<=" before "<". */
const hn_term_syntax hn_term_syntaxes[TERM_KIND_COUNT] = {
    [TERM_NAME] = {"", 0, BINDS_WHOLE, NULL},
    [TERM_NUMBER] = {"", 0, BINDS_WHOLE, NULL},
    [TERM_CHOICE] = {"?", 3, BINDS_CHOICE, "$ != 0 ? $ : $"},
    [TERM_NEGATE] = {"-", 1, BINDS_PREFIX, "-$"},
    [TERM_NOT] = {"!", 1, BINDS_PREFIX, "TRUTH(T, $ == 0)"},
    [TERM_OR] = {"||", 2, BINDS_OR, "TRUTH(T, $ != 0 || $ != 0)"},
    [TERM_AND] = {"&&", 2, BINDS_AND, "TRUTH(T, $ != 0 && $ != 0)"},
    [TERM_EQUAL] = {"==", 2, BINDS_EQUALITY, "TRUTH(T, $ == $)"},
    [TERM_UNEQUAL] = {"!=", 2, BINDS_EQUALITY, "TRUTH(T, $ != $)"},
    [TERM_AT_MOST] = {"<=", 2, BINDS_ORDER, "TRUTH(T, $ <= $)"},
    [TERM_AT_LEAST] = {">=", 2, BINDS_ORDER, "TRUTH(T, $ >= $)"},
    [TERM_LESS] = {"<", 2, BINDS_ORDER, "TRUTH(T, $ < $)"},
    [TERM_GREATER] = {">", 2, BINDS_ORDER, "TRUTH(T, $ > $)"},
    [TERM_ADD] = {"+", 2, BINDS_SUM, "$ + $"},
    [TERM_SUBTRACT] = {"-", 2, BINDS_SUM, "$ - $"},
    [TERM_MULTIPLY] = {"*", 2, BINDS_PRODUCT, "$ * $"},
    [TERM_DIVIDE] = {"/", 2, BINDS_PRODUCT, "quotient_##T($, $)"},
    [TERM_REMAINDER] = {"%", 2, BINDS_PRODUCT, "remainder_##T($, $)"},
    [TERM_ABS] = {"abs", 1, BINDS_WHOLE, "fabs($)"},
    [TERM_MIN] = {"min", 2, BINDS_WHOLE, "min_##T($, $)"},
    [TERM_MAX] = {"max", 2, BINDS_WHOLE, "max_##T($, $)"},
    [TERM_FLOOR] = {"floor", 1, BINDS_WHOLE, "floor($)"},
    [TERM_CEIL_DIV] = {"ceil_div", 2, BINDS_WHOLE, "ceil_div_##T($, $)"},
    [TERM_EXP] = {"exp", 1, BINDS_WHOLE, "exp($)"},
    [TERM_LOG] = {"log", 1, BINDS_WHOLE, "log($)"},
    [TERM_SQRT] = {"sqrt", 1, BINDS_WHOLE, "sqrt($)"},
    [TERM_RSQRT] = {"rsqrt", 1, BINDS_WHOLE, "rsqrt($)"},
    [TERM_POW] = {"pow", 2, BINDS_WHOLE, "pow($, $)"},
    [TERM_SIN] = {"sin", 1, BINDS_WHOLE, "sin_##T($)"},
    [TERM_COS] = {"cos", 1, BINDS_WHOLE, "cos_##T($)"},
    [TERM_TANH] = {"tanh", 1, BINDS_WHOLE, "tanh($)"},
    [TERM_ERF] = {"erf", 1, BINDS_WHOLE, "erf($)"},
    [TERM_SIGMOID] = {"sigmoid", 1, BINDS_WHOLE, "sigmoid_##T($)"},
    [TERM_RELU] = {"relu", 1, BINDS_WHOLE, "relu_##T($)"},
    [TERM_GELU] = {"gelu", 1, BINDS_WHOLE, "gelu_##T($)"},
    [TERM_GELU_TANH] = {"gelu_tanh", 1, BINDS_WHOLE, "gelu_tanh_##T($)"},
    [TERM_SILU] = {"silu", 1, BINDS_WHOLE, "silu_##T($)"},
};

enum { QUOTED_BYTES = 60, LIST_BYTES = 256, FAR_EXPONENT = 100000000, TINIEST_POWER = -70 };

typedef struct parser {
    const char *text;
    const char *at;
    int depth;
    hn_expression *tree;
} parser;

static hone_status HONE_PRINTF(2, 3) fail_here(const parser *self, const char *format, ...)
{
    char rule[2 * LIST_BYTES];
    va_list values;
    va_start(values, format);
    vsnprintf(rule, sizeof rule, format, values);
    va_end(values);

    /* Only printable ASCII is quoted, so that the message is one line of valid text. */
    char quoted[QUOTED_BYTES + 1] = "";
    int length = 0;
    for (; length < QUOTED_BYTES && self->text[length]; length++) {
        char c = self->text[length];
        quoted[length] = (char)(c >= ' ' && c <= '~' ? c : c > 0 ? ' ' : '?');
    }
    return hn_fail(HONE_ERROR_ARGUMENT, "\"%s%s\", at column %td%s: %s", quoted,
                   self->text[length] ? "..." : "", self->at - self->text + 1,
                   *self->at ? "" : " (the end)", rule);
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static void skip_spaces(parser *self)
{
    while (*self->at == ' ' || (*self->at >= '\t' && *self->at <= '\r'))
        self->at++;
}

static bool take(parser *self, char symbol)
{
    skip_spaces(self);
    bool found = *self->at == symbol;
    self->at += found;
    return found;
}

static uint8_t latest(const parser *self)
{
    return (uint8_t)(self->tree->term_count - 1);
}

static hone_status add_term(parser *self, hn_term term)
{
    hn_expression *tree = self->tree;
    if (tree->term_count == HN_EXPRESSION_TERMS)
        return fail_here(self, "it has over %d names, numbers and operations", HN_EXPRESSION_TERMS);
    tree->terms[tree->term_count++] = term;
    tree->hash = hn_hash_int(tree->hash, (uint64_t)term.kind << 8 | term.args[0]);
    return HONE_OK;
}

/* Digits beyond the 18th are dropped: an f32 holds 9. */
static void read_digits(parser *self, hn_decimal *number, bool after_point)
{
    for (; is_digit(*self->at); self->at++) {
        bool fits = number->digits < UINT64_C(100000000000000000);
        if (fits)
            number->digits = number->digits * 10 + (uint64_t)(*self->at - '0');
        if (number->exponent > -FAR_EXPONENT && number->exponent < FAR_EXPONENT)
            number->exponent += !fits - after_point;
    }
}

static hone_status read_exponent(parser *self, hn_decimal *number)
{
    int sign = *self->at == '-' ? -1 : 1;
    self->at += *self->at == '-' || *self->at == '+';
    if (!is_digit(*self->at))
        return fail_here(self, "expected the digits of an exponent");
    int exponent = 0;
    for (; is_digit(*self->at); self->at++)
        exponent = exponent < FAR_EXPONENT ? exponent * 10 + (*self->at - '0') : exponent;
    number->exponent += sign * exponent;
    return HONE_OK;
}

double hn_decimal_value(hn_decimal number)
{
    double digits = (double)number.digits;
    return number.exponent < 0 ? digits / pow(10, -number.exponent)
                               : digits * pow(10, number.exponent);
}

static hone_status parse_number(parser *self)
{
    const char *start = self->at;
    hn_decimal number = {0, 0};
    read_digits(self, &number, false);
    if (*self->at == '.') {
        self->at++;
        read_digits(self, &number, true);
    }
    if (*self->at == 'e' || *self->at == 'E') {
        self->at++;
        HN_TRY(read_exponent(self, &number));
    }
    for (; number.digits && number.digits % 10 == 0; number.digits /= 10)
        number.exponent++;
    if (number.digits == 0 || number.exponent < TINIEST_POWER)
        number = (hn_decimal){0, 0};

    hn_expression *tree = self->tree;
    bool overflows = number.exponent > 0 && hn_decimal_value(number) >= 0x1.FFFFFFp127;
    if (overflows || tree->number_count == HN_EXPRESSION_NUMBERS) {
        self->at = start;
        return overflows ? fail_here(self, "the number is over f32's limit of %.1e", FLT_MAX)
                         : fail_here(self, "it has over %d numbers", HN_EXPRESSION_NUMBERS);
    }
    tree->numbers[tree->number_count] = number;
    tree->hash = hn_hash_int(hn_hash_int(tree->hash, number.digits), (uint64_t)number.exponent);
    return add_term(self, (hn_term){TERM_NUMBER, {(uint8_t)tree->number_count++}});
}

static hone_status parse_choice(parser *self);

static hone_status parse_call(parser *self, hn_term_kind kind)
{
    const hn_term_syntax *function = &hn_term_syntaxes[kind];
    hn_term term = {kind, {0}};
    for (int arg = 0; arg <= function->arity; arg++) {
        char symbol = (char)(arg == 0 ? '(' : arg < function->arity ? ',' : ')');
        if (!take(self, symbol))
            return fail_here(self, "expected '%c': %s takes %s", symbol, function->symbol,
                             function->arity == 1 ? "one argument" : "two arguments");
        if (arg < function->arity) {
            HN_TRY(parse_choice(self));
            term.args[arg] = latest(self);
        }
    }
    return add_term(self, term);
}

static hone_status reject_word(const parser *self, int length)
{
    bool is_call = self->at[length] == '(';
    char known[LIST_BYTES] = "";
    for (int kind = FIRST_FUNCTION; is_call && kind < TERM_KIND_COUNT; kind++)
        hn_append_name(known, sizeof known, hn_term_syntaxes[kind].symbol);
    for (const char *const *name = self->tree->names; !is_call && *name; name++)
        hn_append_name(known, sizeof known, *name);
    return fail_here(self, "there is no %s \"%.*s\"; there are %s", is_call ? "function" : "name",
                     length < QUOTED_BYTES ? length : QUOTED_BYTES, self->at, known);
}

static bool is_word(const char *word, const char *text, int length)
{
    return word[0] == text[0] && strncmp(word, text, (size_t)length) == 0 && !word[length];
}

static hone_status parse_word(parser *self)
{
    const char *start = self->at;
    int length = 0;
    while (length <= QUOTED_BYTES && (is_letter(start[length]) || is_digit(start[length])))
        length++;
    for (int name = 0; self->tree->names[name]; name++) {
        if (is_word(self->tree->names[name], start, length)) {
            self->at += length;
            if (name < HN_EXPRESSION_NAMES && !hn_expression_uses(self->tree, name)) {
                self->tree->columns[name] = (size_t)(start - self->text) + 1;
                self->tree->used |= 1U << name;
            }
            return add_term(self, (hn_term){TERM_NAME, {(uint8_t)name}});
        }
    }
    for (hn_term_kind kind = FIRST_FUNCTION; kind < TERM_KIND_COUNT; kind++) {
        if (is_word(hn_term_syntaxes[kind].symbol, start, length)) {
            self->at += length;
            return parse_call(self, kind);
        }
    }
    return reject_word(self, length);
}

/* Parses one level deeper. Every recursion passes through here, which bounds the stack. */
static hone_status nest(parser *self, hone_status (*parse)(parser *))
{
    if (++self->depth > HN_EXPRESSION_DEPTH)
        return fail_here(self, "it nests over %d deep", HN_EXPRESSION_DEPTH);
    HN_TRY(parse(self));
    self->depth--;
    return HONE_OK;
}

static hone_status parse_operand(parser *self)
{
    if (take(self, '(')) {
        HN_TRY(parse_choice(self));
        return take(self, ')') ? HONE_OK : fail_here(self, "expected an operator or ')'");
    }
    char first = *self->at;
    if (is_digit(first) || (first == '.' && is_digit(self->at[1])))
        return parse_number(self);
    if (is_letter(first))
        return parse_word(self);
    if (first != '-' && first != '+' && first != '!')
        return fail_here(self, "expected a number, a name or '('");
    self->at++;
    HN_TRY(nest(self, parse_operand));
    if (first == '+')
        return HONE_OK;
    return add_term(self, (hn_term){first == '-' ? TERM_NEGATE : TERM_NOT, {latest(self)}});
}

/* TERM_NAME if none comes next. */
static hn_term_kind next_infix(parser *self)
{
    skip_spaces(self);
    for (hn_term_kind kind = FIRST_INFIX; *self->at && kind < FIRST_FUNCTION; kind++) {
        const char *symbol = hn_term_syntaxes[kind].symbol;
        if (symbol[0] == self->at[0] && (!symbol[1] || symbol[1] == self->at[1]))
            return kind;
    }
    return TERM_NAME;
}

static hone_status parse_infixes(parser *self, hn_precedence loosest)
{
    HN_TRY(parse_operand(self));
    for (;;) {
        hn_term_kind kind = next_infix(self);
        const hn_term_syntax *infix = &hn_term_syntaxes[kind];
        if (kind == TERM_NAME || infix->precedence < loosest)
            return HONE_OK;
        self->at += strlen(infix->symbol);
        uint8_t left = latest(self);
        HN_TRY(parse_infixes(self, infix->precedence + 1));
        HN_TRY(add_term(self, (hn_term){kind, {left, latest(self)}}));
    }
}

static hone_status parse_branches(parser *self)
{
    HN_TRY(parse_infixes(self, BINDS_OR));
    if (!take(self, '?'))
        return HONE_OK;
    uint8_t condition = latest(self);
    HN_TRY(parse_choice(self));
    uint8_t chosen = latest(self);
    if (!take(self, ':'))
        return fail_here(self, "expected an operator or ':'");
    HN_TRY(parse_choice(self));
    return add_term(self, (hn_term){TERM_CHOICE, {condition, chosen, latest(self)}});
}

static hone_status parse_choice(parser *self)
{
    return nest(self, parse_branches);
}

hone_status hn_parse_expression(const char *text, const char *const *names,
                                hn_expression *expression)
{
    memset(expression, 0, offsetof(hn_expression, columns));
    expression->names = names;
    parser self = {text, text, 0, expression};
    HN_TRY(parse_branches(&self));
    skip_spaces(&self);
    return *self.at ? fail_here(&self, "expected an operator or the end") : HONE_OK;
}

int hn_expression_only_name(const hn_expression *expression)
{
    const hn_term *root = &expression->terms[expression->term_count - 1];
    return root->kind == TERM_NAME ? root->args[0] : -1;
}
