/* Plans, checks and times one case. */
#ifndef HN_BENCH_RUN_H
#define HN_BENCH_RUN_H

#include "common/json_file.h"
#include "fixture.h"

typedef struct hn_runner {
    hone_runtime *runtime;
    hn_stopwatch *stopwatch;
    const hn_bench_choice *choices;
    size_t choice_count;
    int iterations; /* as for hn_fixture_time */
    bool is_sustained;
    const char *save; /* a folder for the first choice's tensors, or NULL */
    const cJSON *slices;
} hn_runner;

/* Fills a result for each choice, whose errors the caller frees. Returns an exit status. */
int hn_run_case(const hn_runner *runner, const hn_case *item, hn_result *results);

/* Checks the choices' variants and knobs against the operators of the cases. */
bool hn_check_choices(const hn_runner *runner, const hn_workload *workload, hn_fault *fault);

/* Keeps hone_last_error() as the result's error, and prints it. */
void hn_result_fail(hn_result *result);

#endif
