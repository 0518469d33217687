/* The few functions of POSIX that most tests need. On Windows, every test file starts with this. */
#ifndef HONE_TESTS_POSIX_ON_WINDOWS_H
#define HONE_TESTS_POSIX_ON_WINDOWS_H

#include <direct.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define setenv(name, value, overwrites) _putenv_s(name, value)
#define unsetenv(name) _putenv_s(name, "")

/* _mktemp has only 26 names for each process. */
static inline char *mkdtemp(char *pattern)
{
    for (int number = 0; number < 100000; number++) {
        snprintf(pattern + strlen(pattern) - 6, 7, "%06d", number);
        if (_mkdir(pattern) == 0)
            return pattern;
    }
    return NULL;
}

static inline char *stpcpy(char *to, const char *text)
{
    return (char *)memcpy(to, text, strlen(text) + 1) + strlen(text);
}

#endif
