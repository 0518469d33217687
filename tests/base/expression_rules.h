/* What holds for any text, for the property tests and the fuzzer. */
#ifndef HONE_TESTS_EXPRESSION_RULES_H
#define HONE_TESTS_EXPRESSION_RULES_H

#include "base/expression.h"

#include <string.h>

static const char *const test_names[] = {"a", "b", "s", NULL};

/* The rule that the parser breaks on this text, or NULL. */
static inline const char *broken_expression_rule(const char *text)
{
    hn_expression first;
    hn_expression second;
    if (hn_parse_expression(text, test_names, &first) != HONE_OK)
        return strstr(hone_last_error(), "at column") ? NULL : "an error has no place";

    char canonical[HN_EXPRESSION_TEXT_BYTES];
    hn_expression_text(&first, canonical);
    if (strchr(canonical, ' ') || hn_parse_expression(canonical, test_names, &second) != HONE_OK)
        return "the canonical text has a space, or does not parse";
    char sources[2][HN_EXPRESSION_SOURCE_BYTES];
    hn_expression_source(&first, sources[0]);
    hn_expression_source(&second, sources[1]);
    if (first.hash != second.hash || strcmp(sources[0], sources[1]) != 0)
        return "the canonical text is another expression";
    if (strcspn(sources[0] + 1, "{}[]\\\"'\n") != strlen(sources[0]) - 2)
        return "the kernel's text is not one whole line of plain statements";
    const hn_bounded values[] = {{0.3, 0}, {-2, 1e-6}, {0, 1e-9}};
    return hn_evaluate(&first, values).error >= 0 ? NULL : "the error bound is negative or NaN";
}

#endif
