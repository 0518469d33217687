/* A problem on private, guarded buffers and a private queue, where candidates are checked and
 * timed. One thread uses a rig at a time. */
#ifndef HN_RIG_H
#define HN_RIG_H

#include "data.h"
#include "device/execute.h"
#include "device/stopwatch.h"

typedef struct hn_rig hn_rig;

typedef struct hn_verdict {
    bool passed;
    char reason[256]; /* "y[3, 7] is 0, and should be 1.25 give or take 2e-06" */
} hn_verdict;

/* HONE_ERROR_MEMORY if private buffers would not fit. Ask before making the data. */
hone_status hn_rig_fits(const hn_device *device, const hone_problem *problem);

/* Uploads the inputs and computes the expected outputs. The rig borrows the stopwatch and the
 * data. `reference` is the built reference variant, for an operator that has one; otherwise NULL.
 */
hone_status hn_rig_create(const hn_device *device, hn_stopwatch *stopwatch, hone_data *data,
                          const hn_executable *reference, hn_rig **rig);
/* Only for warming and timing. */
hone_status hn_rig_create_unchecked(const hn_device *device, hn_stopwatch *stopwatch,
                                    hone_data *data, hn_rig **rig);
void hn_rig_destroy(hn_rig *rig);

/* Poisons outputs and scratch, runs once and verifies. A wrong result is HONE_OK, with a verdict
 * that says why; an error means that it could not run. This also warms the candidate up. */
hone_status hn_rig_check(hn_rig *rig, const hn_executable *executable, hn_verdict *verdict);
/* Runs once, unchecked and untimed. */
hone_status hn_rig_warm(hn_rig *rig, const hn_executable *executable);
/* A check in parts: mend what unchecked runs did to the inputs, warm, and judge that run. */
hone_status hn_rig_mend_inputs(hn_rig *rig);
hone_status hn_rig_judge(hn_rig *rig, hn_verdict *verdict);
/* From the first step's start to the last step's end, with the device's cache flushed. */
hone_status hn_rig_time(hn_rig *rig, const hn_executable *executable, int count,
                        double *microseconds);

/* To check work that others enqueue: reset, run hn_rig_call on the stopwatch's queue, verify. */
const hone_call *hn_rig_call(const hn_rig *rig);
hone_status hn_rig_reset(hn_rig *rig);
hone_status hn_rig_verify(hn_rig *rig, hn_verdict *verdict);
/* Puts back the inputs that a run overwrites. It fits hn_timed_work's `reset`. */
hone_status hn_rig_restore(void *rig, cl_command_queue queue);

#endif
