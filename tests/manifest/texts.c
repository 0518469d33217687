#include "texts.h"

#include "support/files.h"
#include "support/main.h"

#include <stdio.h>
#include <string.h>

const char *test_json(const char *text)
{
    static char json[16384];
    ck_assert_uint_lt(strlen(text), sizeof json);
    snprintf(json, sizeof json, "%s", text);
    for (char *quote = strchr(json, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    return json;
}

const char *test_write(const char *name, const char *bytes, size_t size)
{
    FILE *file = fopen(test_path(name), "wb");
    ck_assert_ptr_nonnull(file);
    ck_assert_uint_eq(fwrite(bytes, 1, size, file), size);
    ck_assert_int_eq(fclose(file), 0);
    return test_path(name);
}
