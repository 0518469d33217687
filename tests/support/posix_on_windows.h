/* The few functions of POSIX that most tests need. On Windows, every test file starts with this. */
#ifndef HONE_TESTS_POSIX_ON_WINDOWS_H
#define HONE_TESTS_POSIX_ON_WINDOWS_H

#include <direct.h>
#include <io.h>
#include <stdlib.h>
#include <string.h>

#define setenv(name, value, overwrites) _putenv_s(name, value)
#define unsetenv(name) _putenv_s(name, "")
#define mkdtemp(pattern) (_mktemp(pattern) && _mkdir(pattern) == 0 ? (pattern) : NULL)
#define stpcpy(to, text) (strcpy(to, text) + strlen(text))

#endif
