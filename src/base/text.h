/* Small operations on strings. */
#ifndef HN_TEXT_H
#define HN_TEXT_H

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static inline bool hn_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* These ignore the case of ASCII letters, whatever the locale. */
bool hn_starts_with_any_case(const char *text, const char *prefix);
bool hn_contains_any_case(const char *text, const char *part);
bool hn_equal_any_case(const char *one, const char *other);

/* Whether it is a name in C. */
bool hn_is_identifier(const char *text);

/* The length of the valid UTF-8 sequence that `text` starts with, or 0. */
size_t hn_utf8_length(const char *text);

/* Appends to a list of names such as "a, b, c", cutting it short when it is full. */
static inline void hn_append_name(char *list, size_t size, const char *name)
{
    size_t length = strlen(list);
    snprintf(list + length, size - length, "%s%s", length ? ", " : "", name);
}

#endif
