/* --compare: results against those of an earlier --output-json. */
#ifndef HN_BENCH_BASELINE_H
#define HN_BENCH_BASELINE_H

#include <stdio.h>

#include "common/json_file.h"
#include "result.h"

/* Refuses a file from another device or method, or one that has none of the workload's cases. */
cJSON *hn_baseline_read(const char *path, const hn_report *report, const hn_workload *workload,
                        hn_fault *fault);

/* Prints the comparison. False if any case is slower beyond the noise. */
bool hn_baseline_holds(const cJSON *baseline, const hn_report *report, FILE *stream);

/* Over 5% in the median, with most of each run's samples clear of the other's. */
bool hn_is_slower(const hn_timing *now, const hn_timing *before);

#endif
