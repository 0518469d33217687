/* Errors end this program, with a message. */
#ifndef GPT2_SUPPORT_H
#define GPT2_SUPPORT_H

#include <cjson/cJSON.h>
#include <hone/hone.h>

_Noreturn void fail(const char *format, ...) HONE_PRINTF(1, 2);
void check(hone_status status);
void check_cl(cl_int code);
void *allocate(size_t count, size_t size);

typedef struct mapped_file {
    const char *bytes;
    size_t size;
} mapped_file;

mapped_file map_file(const char *folder, const char *name);
void unmap_file(mapped_file file);
cJSON *read_json(const char *folder, const char *name);

#endif
