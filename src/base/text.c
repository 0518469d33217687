#include "text.h"

static int lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool hn_starts_with_any_case(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++)
        if (lower(*text) != lower(*prefix))
            return false;
    return true;
}

bool hn_equal_any_case(const char *one, const char *other)
{
    return strlen(one) == strlen(other) && hn_starts_with_any_case(one, other);
}
