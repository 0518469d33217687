/* Runs a problem's launches many times over, apart and then as a chain, and compares the two. */
#include "harness_layout.h"

#include "base/error.h"
#include "base/hash.h"
#include "device/chain/chain.h"
#include "os/clock.h"

#include <math.h>
#include <stdio.h>

enum { CALLS = 32, RUNS = 3 };

/* A tie goes to the chain, which a call that is left out would cut in two. */
static const double TIE = 1.05;

typedef struct runner {
    hn_harness *harness;
    cl_command_queue queue; /* like an application's: profiling makes a launch dearer */
    hn_launches launches;
    hn_launch chain;
} runner;

typedef struct outcome {
    uint64_t outputs; /* a hash of every run's */
    double seconds;   /* of the quickest, by the wall clock */
} outcome;

static hone_status time_run(const runner *self, const hn_launch *launches, size_t count, int times,
                            double *seconds)
{
    HN_TRY(hn_harness_reset(self->harness));
    HN_TRY(hn_cl(clFinish(self->harness->queue), "clFinish"));
    const double start = hn_seconds();
    hone_status status = HONE_OK;
    for (size_t at = 0; at < count * times && status == HONE_OK; at++)
        status = hn_enqueue_launch(&launches[at % count], self->queue, 0, NULL, NULL);
    const cl_int code = clFinish(self->queue);
    *seconds = fmin(*seconds, hn_seconds() - start);
    return status == HONE_OK ? hn_cl(code, "clFinish") : status;
}

static hone_status run(const runner *self, const hn_launch *launches, size_t count, int times,
                       outcome *result)
{
    const hone_data *data = self->harness->data;
    *result = (outcome){.seconds = INFINITY};
    for (int at = 0; at < RUNS; at++) {
        HN_TRY(time_run(self, launches, count, times, &result->seconds));
        HN_TRY(hn_harness_read_outputs(self->harness));
        for (int leader = 0; leader < HONE_MAX_OPERANDS; leader++)
            if (data->outputs[leader])
                result->outputs =
                    hn_hash_bytes(result->outputs, data->outputs[leader], data->bytes[leader]);
    }
    return HONE_OK;
}

static hone_status run_apart(runner *self, const hn_executable *executable, outcome *result)
{
    self->launches.count = 0;
    HN_TRY(hn_harness_warm(self->harness, executable));
    HN_TRY(hn_harness_execute(self->harness, &(hn_submission){.kept = &self->launches}));
    return run(self, self->launches.items, self->launches.count, CALLS, result);
}

/* Of the launches that last ran apart. */
static hone_status run_chained(runner *self, const hn_linked *linked, outcome *result)
{
    const hn_chain_step *steps[HN_MOST_CHAINED];
    const size_t count = CALLS * self->launches.count;
    bool fits = count > 0 && count <= HN_MOST_CHAINED;
    for (size_t at = 0; fits && at < count; at++) {
        steps[at] = self->launches.items[at % self->launches.count].step;
        fits = steps[at] && hn_place_in_set(&linked->set, steps[at]) >= 0;
    }
    if (!fits)
        return hn_fail(HONE_ERROR_REPLAN, "its trial has launches that the chain cannot run");
    size_t taken;
    HN_TRY(hn_bind_chain(linked, steps, count, &taken, &self->chain));
    return run(self, &self->chain, 1, 1, result);
}

static hone_status compare(runner *self, const hn_chain_trial *trial, hn_verdict *verdict)
{
    outcome rival, apart, chained;
    HN_TRY(run_apart(self, trial->rival, &rival));
    apart = rival;
    if (trial->executable != trial->rival)
        HN_TRY(run_apart(self, trial->executable, &apart));
    HN_TRY(run_chained(self, trial->linked, &chained));
    const bool is_same = chained.outputs == apart.outputs;
    verdict->passed = is_same && chained.seconds < TIE * rival.seconds;
    (void)snprintf(verdict->reason, sizeof verdict->reason,
                   "%s%.1f us in a chain, and %.1f us apart", is_same ? "" : "its result differs; ",
                   chained.seconds * 1e6 / CALLS, rival.seconds * 1e6 / CALLS);
    return HONE_OK;
}

hone_status hn_harness_try_chain(hn_harness *harness, const hn_chain_trial *trial,
                                 hn_verdict *verdict)
{
    cl_int code;
    runner self = {
        harness, .launches.makes_steps = true,
        .queue = clCreateCommandQueue(harness->device->context, harness->device->id, 0, &code)};
    HN_TRY(hn_cl(code, "clCreateCommandQueue"));
    hn_stopwatch_begin_turn(harness->stopwatch);
    const hone_status status = compare(&self, trial, verdict);
    hn_stopwatch_end_turn(harness->stopwatch);
    hn_unbind_launch(&self.chain);
    hn_launches_clear(&self.launches);
    clReleaseCommandQueue(self.queue);
    return status;
}
