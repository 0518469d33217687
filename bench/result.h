/* What tune-bench finds out about a case. */
#ifndef HN_BENCH_RESULT_H
#define HN_BENCH_RESULT_H

#include "common/workload.h"
#include "problem/candidate.h"

enum { HN_LABEL_SIZE = 512 };

/* One way of choosing the candidate for a case. */
typedef struct hn_bench_choice {
    char label[HN_LABEL_SIZE]; /* "tuned", "untuned", "VARIANT" or "VARIANT:KNOBS" */
    const char *variant;
    const char *knobs;
    bool untuned;
} hn_bench_choice;

typedef struct hn_timing {
    double median_us;
    double min_us;
    double p90_us;
    double host_us; /* the median time for which one call holds its thread */
    int iterations;
} hn_timing;

typedef struct hn_result {
    const hn_case *item;
    const hn_bench_choice *choice;
    char *error; /* if not NULL, the fields below mean nothing */
    char variant[HN_LABEL_SIZE];
    char knobs[HN_KNOBS_TEXT_BYTES];
    const char *origin;
    hn_timing timing;
    hone_work work;
    double plan_seconds;
    uint64_t scratch_bytes;
    uint64_t operand_bytes;
} hn_result;

/* Zero where not measured. */
typedef struct hn_ceiling {
    double copy_gb_per_s;
    double f32_tflop_per_s;
    double half_tflop_per_s;
} hn_ceiling;

typedef struct hn_report {
    const hone_device_info *device;
    bool is_sustained;
    hn_ceiling ceiling;
    uint64_t trials;
    uint64_t source_builds;
    hn_result *results;
    size_t count;
} hn_report;

#endif
