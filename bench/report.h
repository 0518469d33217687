/* The forms that results take. The JSON documents are NULL when out of memory. */
#ifndef HN_BENCH_REPORT_H
#define HN_BENCH_REPORT_H

#include <stdio.h>

#include "common/json_file.h"
#include "result.h"

bool hn_print_results(const hn_report *report, FILE *stream);
void hn_print_csv(const hn_report *report, FILE *stream);
cJSON *hn_results_json(const hn_report *report);

/* In the format of PyTorch's benchmark dashboard. */
cJSON *hn_dashboard_json(const hn_report *report, const char *benchmark_name);

/* For --list: the cases, with their sweeps expanded and their outputs inferred. */
bool hn_print_cases(const hn_workload *workload, FILE *stream);
cJSON *hn_cases_json(const hn_workload *workload, const hone_device_info *device);

/* Such as "a: [64, 32], b: [32, 16]". */
void hn_describe_inputs(const hn_case *item, char *text, size_t size);

/* Appends an empty object to an array. NULL when out of memory. */
cJSON *hn_add_object(cJSON *array);

/* Adds a member to an object, or else deletes it and returns false. Either may be NULL. */
bool hn_add_item(cJSON *object, const char *name, cJSON *item);

/* Returns the document if `complete`. Otherwise deletes it and returns NULL. */
cJSON *hn_finish_json(cJSON *document, bool complete);

#endif
