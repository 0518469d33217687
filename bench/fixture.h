/* A case on the device: its data, and the checking and timing of work on it. */
#ifndef HN_BENCH_FIXTURE_H
#define HN_BENCH_FIXTURE_H

#include "private.h"
#include "result.h"

typedef struct hn_fixture {
    hone_runtime *runtime;
    hn_stopwatch *stopwatch;
    const hn_case *item;
    hone_problem problem;
    hone_data *data;
    hn_executable reference;
    hn_harness *harness;
} hn_fixture;

/* Enqueues the call, as hn_timed_work's `enqueue` does. */
typedef struct hn_subject {
    hone_status (*enqueue)(void *user, const hone_call *call, cl_command_queue queue,
                           cl_event *first, cl_event *last);
    void *user;
} hn_subject;

/* Bad .npy data is HONE_ERROR_ARGUMENT. Close the fixture whether or not this succeeds. */
hone_status hn_fixture_open(hn_fixture *fixture, hone_runtime *runtime, hn_stopwatch *stopwatch,
                            const hn_case *item);
void hn_fixture_close(hn_fixture *fixture);

/* Runs once on poisoned outputs. A wrong result is HONE_ERROR_NO_CANDIDATE. */
hone_status hn_fixture_check(hn_fixture *fixture, const hn_subject *subject);

/* With `iterations` 0, takes fewer samples the longer the work is. */
hone_status hn_fixture_time(hn_fixture *fixture, const hn_subject *subject, int iterations,
                            hn_timing *timing);

/* Runs a plan. */
hn_subject hn_plan_subject(hone_plan *plan);

#endif
