#include "scratch.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder[] = "/tmp/hone r\xc3\xa9sum\xc3\xa9 XXXXXX";

image npy_image(const char *dictionary, const void *data, size_t size)
{
    image file = {0};
    const size_t length = strlen(dictionary);
    file.size =
        (size_t)sprintf(file.bytes, "\x93NUMPY%c%c%c%c%s", 1, 0, (int)length, 0, dictionary);
    memcpy(file.bytes + file.size, data, size);
    file.size += size;
    return file;
}

void enter_scratch(void)
{
    memset(folder + strlen(folder) - 6, 'X', 6);
    ck_assert_ptr_nonnull(mkdtemp(folder));
    ck_assert_int_eq(chdir(folder), 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    return remove(path);
}

void leave_scratch(void)
{
    ck_assert_int_eq(chdir("/"), 0);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void write_file(const char *path, const void *bytes, size_t size)
{
    FILE *stream = fopen(path, "wb");
    ck_assert_ptr_nonnull(stream);
    ck_assert_uint_eq(fwrite(bytes, 1, size, stream), size);
    ck_assert_int_eq(fclose(stream), 0);
}

void assert_mentions(const hn_fault *fault, const char *part)
{
    ck_assert_msg(strstr(fault->text, part), "'%s' does not mention '%s'", fault->text, part);
}
