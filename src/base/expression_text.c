/* Prints an expression's tree: for people and keys, and for the OpenCL compiler. */
#include "expression_terms.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_ZEROS = 5 };

/* Without replacements, the limits on terms and numbers keep the text within its buffer. */
typedef struct printer {
    const hn_expression *tree;
    char *at;
    char *end;
    const char *const *replacements;
    bool is_cut;
} printer;

static void HONE_PRINTF(2, 3) print(printer *self, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    int length = vsnprintf(self->at, (size_t)(self->end - self->at), format, values);
    va_end(values);
    self->is_cut |= length >= self->end - self->at;
    self->at += self->is_cut ? 0 : length;
}

static void print_number(printer *self, hn_decimal number)
{
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, number.digits);
    int whole = count + number.exponent;
    if (number.exponent > MOST_ZEROS || whole < -MOST_ZEROS)
        print(self, "%se%d", digits, number.exponent);
    else if (number.exponent >= 0)
        print(self, "%s%.*s", digits, number.exponent, "00000");
    else if (whole > 0)
        print(self, "%.*s.%s", whole, digits, digits + whole);
    else
        print(self, "0.%.*s%s", -whole, "00000", digits);
}

/* The branch of a choice whose condition is a name that "0" or "1" replaces. Otherwise -1. */
static int settled_branch(const printer *self, const hn_term *term)
{
    if (term->kind != TERM_CHOICE || !self->replacements ||
        self->tree->terms[term->args[0]].kind != TERM_NAME)
        return -1;
    const char *condition = self->replacements[self->tree->terms[term->args[0]].args[0]];
    return strcmp(condition, "1") == 0   ? term->args[1]
           : strcmp(condition, "0") == 0 ? term->args[2]
                                         : -1;
}

/* In brackets if the term binds more loosely than its place allows. */
static void print_term(printer *self, int position, hn_precedence loosest)
{
    const hn_term *term = &self->tree->terms[position];
    const hn_term_syntax *syntax = &hn_term_syntaxes[term->kind];
    if (settled_branch(self, term) >= 0) {
        print_term(self, settled_branch(self, term), loosest);
    } else if (syntax->precedence < loosest) {
        print(self, "(");
        print_term(self, position, BINDS_CHOICE);
        print(self, ")");
    } else if (term->kind == TERM_NAME && self->replacements) {
        print(self, "(%s)", self->replacements[term->args[0]]);
    } else if (term->kind == TERM_NAME) {
        print(self, "%s", self->tree->names[term->args[0]]);
    } else if (term->kind == TERM_NUMBER) {
        print_number(self, self->tree->numbers[term->args[0]]);
    } else if (term->kind == TERM_CHOICE) {
        print_term(self, term->args[0], BINDS_OR);
        print(self, "?");
        print_term(self, term->args[1], BINDS_CHOICE);
        print(self, ":");
        print_term(self, term->args[2], BINDS_CHOICE);
    } else if (term->kind < FIRST_INFIX) {
        print(self, "%s", syntax->symbol);
        print_term(self, term->args[0], BINDS_PREFIX);
    } else if (term->kind < FIRST_FUNCTION) {
        print_term(self, term->args[0], syntax->precedence);
        print(self, "%s", syntax->symbol);
        print_term(self, term->args[1], syntax->precedence + 1);
    } else {
        print(self, "%s", syntax->symbol);
        for (int arg = 0; arg < syntax->arity; arg++) {
            print(self, arg ? "," : "(");
            print_term(self, term->args[arg], BINDS_CHOICE);
        }
        print(self, ")");
    }
}

bool hn_expression_with(const hn_expression *expression, const char *const *replacements,
                        char text[HN_EXPRESSION_TEXT_BYTES])
{
    printer self = {expression, text, text + HN_EXPRESSION_TEXT_BYTES, replacements, false};
    print_term(&self, expression->term_count - 1, BINDS_CHOICE);
    return !self.is_cut;
}

void hn_expression_text(const hn_expression *expression, char text[HN_EXPRESSION_TEXT_BYTES])
{
    hn_expression_with(expression, NULL, text);
}

static void print_kernel_term(printer *self, const hn_term *term)
{
    if (term->kind == TERM_NAME) {
        print(self, "%s", self->tree->names[term->args[0]]);
    } else if (term->kind == TERM_NUMBER) {
        hn_decimal number = self->tree->numbers[term->args[0]];
        print(self, "%" PRIu64 "e%df", number.digits, number.exponent);
    } else {
        const uint8_t *arg = term->args;
        for (const char *c = hn_term_syntaxes[term->kind].kernel; *c; c++) {
            if (*c == '$')
                print(self, "v%d", *arg++);
            else
                print(self, "%c", *c);
        }
    }
}

/* A statement for each term, so that the text grows no faster than the tree. */
void hn_expression_source(const hn_expression *expression, char source[HN_EXPRESSION_SOURCE_BYTES])
{
    printer self = {expression, source, source + HN_EXPRESSION_SOURCE_BYTES, NULL, false};
    print(&self, "#define EXPRESSION(T)");
    for (int position = 0; position < expression->term_count; position++) {
        print(&self, " T v%d = ", position);
        print_kernel_term(&self, &expression->terms[position]);
        print(&self, ";");
    }
    print(&self, " return v%d\n", expression->term_count - 1);
}
