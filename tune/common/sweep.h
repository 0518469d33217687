/* A case's sweep: named lists, whose product is walked with the last name changing fastest. */
#ifndef HN_COMMON_SWEEP_H
#define HN_COMMON_SWEEP_H

#include "json_file.h"

enum { HN_SWEEP_MAX_NAMES = 16 };

typedef struct hn_sweep {
    size_t count;
    const cJSON *lists[HN_SWEEP_MAX_NAMES];
    const cJSON *values[HN_SWEEP_MAX_NAMES]; /* the current point */
    double points;
} hn_sweep;

/* Starts at the first point of the case's sweep. A case without one has a single point. */
bool hn_sweep_start(hn_sweep *sweep, const cJSON *case_json, hn_fault *fault);

/* Moves to the next point; false after the last. */
bool hn_sweep_next(hn_sweep *sweep);

/* The current value of a name, or NULL. */
const cJSON *hn_sweep_value(const hn_sweep *sweep, const char *name);

/* The current value if `item` is a string that equals a name; otherwise `item`. */
const cJSON *hn_sweep_resolve(const hn_sweep *sweep, const cJSON *item);

/* Writes the case's name at the current point, such as "mm_f16_M256". */
bool hn_sweep_name(const hn_sweep *sweep, const char *base, char *name, size_t size,
                   hn_fault *fault);

/* Writes the current point without its type, such as "M: 256, N: 512", as far as it fits. */
void hn_sweep_describe(const hn_sweep *sweep, char *text, size_t size);

#endif
