/* A search space in which every point has been timed, read from CSV. */
#ifndef HN_BENCH_RECORDING_H
#define HN_BENCH_RECORDING_H

#include "search/history.h"

typedef struct recording {
    hn_space space;
    int32_t values[HN_MAX_AXES][HN_MAX_AXIS_VALUES];
    char *header; /* the knobs' names, each followed by a comma */
    hn_history rows;
} recording;

/*
 * Reads a header, then rows of integer knobs and a time, which is empty for a failure.
 * On bad input it prints the place and the rule to standard error, and returns NULL.
 */
recording *recording_read(const char *path);
void recording_free(recording *recorded);

#endif
