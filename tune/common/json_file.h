/* JSON files, as people save them. */
#ifndef HN_COMMON_JSON_FILE_H
#define HN_COMMON_JSON_FILE_H

#include "base/json.h"

/* As hn_json_parse, after hn_text_decode. */
cJSON *hn_json_decode(const char *bytes, size_t size, hn_fault *fault);

/* The same from a file of at most `limit` bytes, whose name starts any message. */
cJSON *hn_json_read(const char *path, size_t limit, hn_fault *fault);

/* Writes indented JSON and a newline, as hn_output_open does. */
bool hn_json_write(const char *path, const cJSON *json, hn_fault *fault);

#endif
