/* Strict JSON over cJSON: whatever could be read in two ways is refused, with its place. */
#ifndef HN_COMMON_JSON_H
#define HN_COMMON_JSON_H

#include <cjson/cJSON.h>
#include <stddef.h>
#include <stdint.h>

#include "fault.h"

enum { HN_JSON_MAX_DEPTH = 32 };

/* Decodes as hn_text_decode does. Refuses trailing text, repeated keys and deeper nesting. */
cJSON *hn_json_parse(const char *bytes, size_t size, hn_fault *fault);

/* As hn_json_parse, from a file of at most `limit` bytes, whose name starts any message. */
cJSON *hn_json_read(const char *path, size_t limit, hn_fault *fault);

/* Writes indented JSON and a newline, as hn_output_open does. */
bool hn_json_write(const char *path, const cJSON *json, hn_fault *fault);

/* Adds each of "A=1,B=2" to the object. False if that is NULL, or when out of memory. */
bool hn_json_add_knobs(cJSON *object, const char *knobs);

/* A member by its exact name; NULL if it is absent or null. */
const cJSON *hn_json_get(const cJSON *object, const char *key);

/* Accepts 4096 and 4096.0, but no fraction and nothing that a double holds inexactly. */
bool hn_json_integer(const cJSON *item, int64_t *value, hn_fault *fault);

/* Refuses anything but an object whose keys are all in `known`, which ends in NULL. */
bool hn_json_known_keys(const cJSON *object, const char *const *known, hn_fault *fault);

/* Says that `item` is not `wanted`, quoting it. Returns false. */
bool hn_json_expected(const cJSON *item, const char *wanted, hn_fault *fault);

#endif
