#ifndef HONE_TESTS_MANIFEST_TEXTS_H
#define HONE_TESTS_MANIFEST_TEXTS_H

#include <stddef.h>

/* The tests write JSON with single quotes. The result lasts until the next call. */
const char *test_json(const char *text);
/* Gives its path. */
const char *test_write(const char *name, const char *bytes, size_t size);

#endif
