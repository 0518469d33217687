#include "fixture.h"

#include <math.h>
#include <stdlib.h>

#include "common/case_data.h"
#include "os/clock.h"
#include "private.h"

enum { DATA_SEED = 0x5EED, FEWEST_SAMPLES = 5, MOST_SAMPLES = 31 };

static hone_status build_reference(hn_fixture *fixture)
{
    hn_policy policy = hn_runtime_policy(fixture->runtime);
    const hn_resolver resolver = hn_policy_resolver(&policy);
    hn_candidate candidate;
    HN_TRY(hn_reference_candidate(&fixture->problem, hone_runtime_device(fixture->runtime),
                                  &candidate));
    return hn_build(hn_runtime_programs(fixture->runtime), &candidate, &fixture->problem, &resolver,
                    &fixture->reference);
}

hone_status hn_fixture_open(hn_fixture *fixture, hone_runtime *runtime, hn_stopwatch *stopwatch,
                            const hn_case *item)
{
    *fixture = (hn_fixture){.runtime = runtime, .stopwatch = stopwatch, .item = item};
    const hn_device *device = hn_runtime_device(runtime);
    const hn_operator *op = NULL;
    HN_TRY(hn_call_operator(hn_runtime_registry(runtime), &item->call, &op));
    HN_TRY(hn_problem_init(&fixture->problem, op, &item->call, NULL));
    HN_TRY(hn_harness_fits(device, &fixture->problem));
    HN_TRY(hn_data_create(&fixture->problem, DATA_SEED, &fixture->data));
    HN_TRY(hn_load_case_files((void *)item, fixture->data));
    if (op->reference_variant)
        HN_TRY(build_reference(fixture));
    return hn_harness_create(device, stopwatch, fixture->data,
                             op->reference_variant ? &fixture->reference : NULL, &fixture->harness);
}

void hn_fixture_close(hn_fixture *fixture)
{
    if (fixture->harness)
        hn_harness_destroy(fixture->harness);
    if (fixture->reference.count > 0)
        hn_release(hn_runtime_programs(fixture->runtime), &fixture->reference);
    if (fixture->data)
        hn_data_destroy(fixture->data);
    *fixture = (hn_fixture){0};
}

static hone_status run_once(hn_fixture *fixture, const hn_subject *subject)
{
    cl_event first = NULL;
    cl_event last = NULL;
    HN_TRY(hn_harness_reset(fixture->harness));
    HN_TRY(subject->enqueue(subject->user, hn_harness_call(fixture->harness),
                            hn_stopwatch_queue(fixture->stopwatch), &first, &last));
    const hone_status status = hn_cl(clWaitForEvents(1, &last), "clWaitForEvents");
    clReleaseEvent(first);
    clReleaseEvent(last);
    return status;
}

hone_status hn_fixture_check(hn_fixture *fixture, const hn_subject *subject)
{
    hn_stopwatch_begin_turn(fixture->stopwatch);
    const hone_status status = run_once(fixture, subject);
    hn_stopwatch_end_turn(fixture->stopwatch);
    HN_TRY(status);

    hn_verdict verdict;
    HN_TRY(hn_harness_verify(fixture->harness, &verdict));
    if (!verdict.passed)
        return hn_fail(HONE_ERROR_NO_CANDIDATE, "wrong result: %s", verdict.reason);
    return HONE_OK;
}

/* peers/torch_timing.py follows the same rule. */
static int sample_count(hone_device_kind device, double microseconds)
{
    const double budget_us = device == HONE_DEVICE_CPU ? 1e6 : 3e4;
    return (int)fmin(fmax(budget_us / fmax(microseconds, 1), FEWEST_SAMPLES), MOST_SAMPLES);
}

typedef struct sampler {
    hn_harness *harness;
    const hn_subject *subject;
    double *host_us;
    int capacity;
    int calls;
} sampler;

static hone_status restore_inputs(void *user, cl_command_queue queue)
{
    return hn_harness_restore(((sampler *)user)->harness, queue);
}

static hone_status enqueue_sample(void *user, cl_command_queue queue, cl_event *first,
                                  cl_event *last)
{
    sampler *self = user;
    const hone_call *call = hn_harness_call(self->harness);
    const double start = hn_seconds();
    HN_TRY(self->subject->enqueue(self->subject->user, call, queue, first, last));
    self->host_us[self->calls++ % self->capacity] = (hn_seconds() - start) * 1e6;
    return HONE_OK;
}

static hone_status take_samples(hn_fixture *fixture, sampler *samples, int count, double *device_us,
                                hn_timing *timing)
{
    const hn_timed_work work = {restore_inputs, enqueue_sample, samples};
    HN_TRY(hn_stopwatch_time(fixture->stopwatch, &work, 1, device_us));
    if (count == 0)
        count = sample_count(hone_runtime_device(fixture->runtime)->kind, device_us[0]);
    samples->calls = 0;
    HN_TRY(hn_stopwatch_time(fixture->stopwatch, &work, count, device_us));
    const hn_summary device = hn_summarise(device_us, (size_t)count);
    const hn_summary host = hn_summarise(samples->host_us, (size_t)count);
    *timing = (hn_timing){device.median, device.least, device.p90, host.median, count};
    return HONE_OK;
}

hone_status hn_fixture_time(hn_fixture *fixture, const hn_subject *subject, int iterations,
                            hn_timing *timing)
{
    const int capacity = iterations ? iterations : MOST_SAMPLES;
    double *device_us = calloc(2 * (size_t)capacity, sizeof *device_us);
    if (!device_us)
        return hn_out_of_memory();
    sampler samples = {fixture->harness, subject, device_us + capacity, capacity, 0};
    hn_stopwatch_begin_turn(fixture->stopwatch);
    const hone_status status = take_samples(fixture, &samples, iterations, device_us, timing);
    hn_stopwatch_end_turn(fixture->stopwatch);
    free(device_us);
    return status;
}

static hone_status enqueue_plan(void *plan, const hone_call *call, cl_command_queue queue,
                                cl_event *first, cl_event *last)
{
    return hn_plan_enqueue_timed(plan, call, queue, 0, NULL, first, last);
}

hn_subject hn_plan_subject(hone_plan *plan)
{
    return (hn_subject){enqueue_plan, plan};
}
