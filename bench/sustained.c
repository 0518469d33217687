#include "sustained.h"

#include <math.h>
#include <stdlib.h>

#include "os/clock.h"

/* peers/torch_timing.py has the same. */
enum { SAMPLES = 7, TRIAL_CALLS = 4, MOST_CALLS = 1000, STREAM_US = 10000 };

typedef struct stream {
    hn_harness *harness;
    const hone_plan *plan;
    cl_command_queue queue;
    int calls;
} stream;

/* Both times are for one call. */
static hone_status time_stream(const stream *self, double *wall_us, double *host_us)
{
    HN_TRY(hn_harness_restore(self->harness, self->queue));
    HN_TRY(hn_cl(clFinish(self->queue), "clFinish"));
    const double start = hn_seconds();
    for (int call = 0; call < self->calls; call++)
        HN_TRY(hone_plan_enqueue(self->plan, hn_harness_call(self->harness), self->queue, 0, NULL,
                                 NULL));
    *host_us = (hn_seconds() - start) * 1e6 / self->calls;
    HN_TRY(hn_cl(clFinish(self->queue), "clFinish"));
    *wall_us = (hn_seconds() - start) * 1e6 / self->calls;
    return HONE_OK;
}

static hone_status take_samples(stream *self, int count, double *wall_us, hn_timing *timing)
{
    double *host_us = wall_us + count;
    HN_TRY(time_stream(self, wall_us, host_us));
    HN_TRY(time_stream(self, wall_us, host_us));
    self->calls = (int)fmin(fmax(STREAM_US / wall_us[0], TRIAL_CALLS), MOST_CALLS);
    for (int sample = 0; sample < count; sample++)
        HN_TRY(time_stream(self, &wall_us[sample], &host_us[sample]));
    const hn_summary wall = hn_summarise(wall_us, (size_t)count);
    *timing = (hn_timing){wall.median, wall.least, wall.p90,
                          hn_summarise(host_us, (size_t)count).median, count};
    return HONE_OK;
}

hone_status hn_time_streams(hn_fixture *fixture, const hone_plan *plan, int iterations,
                            hn_timing *timing)
{
    /* The stopwatch's own queue profiles, which makes launches dearer. */
    const hn_device *device = hn_runtime_device(fixture->runtime);
    cl_int code;
    stream self = {fixture->harness, plan,
                   clCreateCommandQueue(device->context, device->id, 0, &code), TRIAL_CALLS};
    HN_TRY(hn_cl(code, "clCreateCommandQueue"));
    const int count = iterations ? iterations : SAMPLES;
    double *samples = calloc(2 * (size_t)count, sizeof *samples);
    hn_stopwatch_begin_turn(fixture->stopwatch);
    const hone_status status =
        samples ? take_samples(&self, count, samples, timing) : hn_out_of_memory();
    clFinish(self.queue);
    hn_stopwatch_end_turn(fixture->stopwatch);
    clReleaseCommandQueue(self.queue);
    free(samples);
    return status;
}
