/* tune-bench's command line. */
#ifndef HN_BENCH_OPTIONS_H
#define HN_BENCH_OPTIONS_H

#include "common/session.h"
#include "result.h"

enum { HN_MAX_CHOICES = 128 };

typedef struct hn_bench_options {
    hn_arguments arguments;
    hn_filter filter;
    hn_extensions extensions;
    hone_options runtime;
    hn_bench_choice choices[HN_MAX_CHOICES];
    size_t choice_count;
    int64_t iterations; /* 0: by the case's length */
    bool list;
    bool ceiling;
    bool sustained;
    const char *save;
    const char *save_slices;
    const char *compare;
    const char *output_json;
    const char *output_csv;
    const char *output_dashboard;
    const char *benchmark_name;
} hn_bench_options;

/* Returns as hn_cli_parse does. `options` starts zeroed. */
int hn_bench_parse(int argc, char **argv, hn_bench_options *options);

#endif
