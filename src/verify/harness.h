/* A problem on private, guarded buffers and a private queue, where candidates are checked and
 * timed. One thread uses a harness at a time. */
#ifndef HN_HARNESS_H
#define HN_HARNESS_H

#include "data.h"
#include "device/chain/linked.h"
#include "device/execute.h"
#include "device/stopwatch.h"

typedef struct hn_harness hn_harness;

typedef struct hn_verdict {
    bool passed;
    char reason[256]; /* "y[3, 7] is 0, and should be 1.25 give or take 2e-06" */
} hn_verdict;

/* HONE_ERROR_MEMORY if private buffers would not fit. Ask before making the data. */
hone_status hn_harness_fits(const hn_device *device, const hone_problem *problem);

/* Uploads the inputs and computes the expected outputs. The harness borrows the stopwatch and the
 * data. `reference` is the built reference variant, for an operator that has one; otherwise NULL.
 */
hone_status hn_harness_create(const hn_device *device, hn_stopwatch *stopwatch, hone_data *data,
                              const hn_executable *reference, hn_harness **harness);
/* Only for warming and timing. */
hone_status hn_harness_create_unchecked(const hn_device *device, hn_stopwatch *stopwatch,
                                        hone_data *data, hn_harness **harness);
void hn_harness_destroy(hn_harness *harness);

/* Poisons outputs and scratch, runs once and verifies. A wrong result is HONE_OK, with a verdict
 * that says why; an error means that it could not run. This also warms the candidate up. */
hone_status hn_harness_check(hn_harness *harness, const hn_executable *executable,
                             hn_verdict *verdict);
/* Runs once, unchecked and untimed. */
hone_status hn_harness_warm(hn_harness *harness, const hn_executable *executable);
/* A check in parts: mend what unchecked runs did to the inputs, warm, and judge that run. */
hone_status hn_harness_mend_inputs(hn_harness *harness);
hone_status hn_harness_judge(hn_harness *harness, hn_verdict *verdict);
/* These three follow a check that passed, and cover the elements that its sample left out. */

/* Runs another candidate, or the reference variant. The reference decides where they differ most.
 */
hone_status hn_harness_compare(hn_harness *harness, const hn_executable *witness,
                               hn_verdict *verdict);
/* Runs the same candidate again, which shows a race. */
hone_status hn_harness_repeat(hn_harness *harness, const hn_executable *executable,
                              hn_verdict *verdict);
/* Has the host's reference compute every element. */
hone_status hn_harness_judge_whole(hn_harness *harness, hn_verdict *verdict);
bool hn_harness_is_sampled(const hn_harness *harness);

/* From the first step's start to the last step's end, with the device's cache flushed. Several
 * launches count as no less than the host takes over them in a stream of calls. */
hone_status hn_harness_time(hn_harness *harness, const hn_executable *executable, int count,
                            double *microseconds);

typedef struct hn_chain_trial {
    hn_linked *linked;
    const hone_problem *problem;
    const hn_executable *executable;
    const hn_executable *rival; /* what would run if there were no chain; it may be the same */
} hn_chain_trial;

/* It passes if a chain of its launches gives the same bits as they do apart, and is as quick as
 * the rival. The reason has both times. */
hone_status hn_harness_try_chain(hn_harness *harness, const hn_chain_trial *trial,
                                 hn_verdict *verdict);

/* To check work that others enqueue: reset, run hn_harness_call on the stopwatch's queue, verify.
 */
const hone_call *hn_harness_call(const hn_harness *harness);
hone_status hn_harness_reset(hn_harness *harness);
hone_status hn_harness_verify(hn_harness *harness, hn_verdict *verdict);
/* Puts back the inputs that a run overwrites. It fits hn_timed_work's `reset`. */
hone_status hn_harness_restore(void *harness, cl_command_queue queue);

#endif
