/* Strict JSON over cJSON: whatever could be read in two ways is refused, with its place. */
#ifndef HN_JSON_H
#define HN_JSON_H

#include <cjson/cJSON.h>
#include <stddef.h>
#include <stdint.h>

#include "fault.h"

enum { HN_JSON_MAX_DEPTH = 32 };

/* Of UTF-8. Refuses trailing text, repeated keys and deeper nesting. */
cJSON *hn_json_parse(const char *text, hn_fault *fault);

/* For a text too large to hold as one tree: parses one value, and moves `at` past it, or to the
 * mistake. Check the text's escapes first. `left` counts the bytes from `at` on. */
cJSON *hn_json_parse_next(const char **at, const char *end, bool *is_out_of_memory);
bool hn_json_check_escape(const char *at, size_t left, hn_fault *fault);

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
