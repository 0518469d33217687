/* A libFuzzer target for expressions. docs/expressions.md says how to run it. */
#include "expression_rules.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    char *text = strndup((const char *)bytes, size);
    const char *broken = text ? broken_expression_rule(text) : NULL;
    if (broken) {
        fprintf(stderr, "%s\n", broken);
        abort();
    }
    free(text);
    return 0;
}
