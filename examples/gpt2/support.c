#include "support.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

_Noreturn void fail(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    fputs("gpt2-generate: ", stderr);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
    va_end(values);
    exit(EXIT_FAILURE);
}

void check(hone_status status)
{
    if (status != HONE_OK)
        fail("%s", hone_last_error());
}

void check_cl(cl_int code)
{
    if (code != CL_SUCCESS)
        fail("OpenCL error %d", code);
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    if (!memory)
        fail("out of memory");
    return memory;
}

mapped_file map_file(const char *folder, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    int file = open(path, O_RDONLY);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        fail("%s: %s", path, strerror(errno));
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED)
        fail("%s: %s", path, status.st_size ? strerror(errno) : "it is empty");
    close(file);
    return (mapped_file){bytes, (size_t)status.st_size};
}

void unmap_file(mapped_file file)
{
    munmap((void *)file.bytes, file.size);
}

cJSON *read_json(const char *folder, const char *name)
{
    mapped_file file = map_file(folder, name);
    cJSON *json = cJSON_ParseWithLength(file.bytes, file.size);
    unmap_file(file);
    if (!cJSON_IsObject(json))
        fail("%s/%s: it is not a JSON object", folder, name);
    return json;
}
