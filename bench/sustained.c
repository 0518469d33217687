#include "sustained.h"

#include <math.h>
#include <stdlib.h>

#include "os/clock.h"

/* peers/torch_timing.py has the same. */
enum { SAMPLES = 7, TRIAL_CALLS = 4, MOST_CALLS = 1000, STREAM_US = 10000 };
enum { ROTATED_BYTES = 256 << 20, MOST_SETS = 32 };

/* The call on buffers of its own. The first set has the harness's. */
typedef struct operand_set {
    hone_call call;
    const hone_tensor *operands[HONE_MAX_OPERANDS];
    hone_tensor tensors[HONE_MAX_OPERANDS];
    cl_mem copies[HONE_MAX_OPERANDS]; /* at the first operand that has each */
} operand_set;

typedef struct stream {
    hn_harness *harness;
    const hone_plan *plan;
    cl_command_queue queue;
    int calls;
    int set_count;
    operand_set sets[MOST_SETS];
} stream;

static size_t first_with_buffer(const hone_call *call, size_t operand)
{
    size_t first = 0;
    while (!call->operands[first] ||
           call->operands[first]->buffer != call->operands[operand]->buffer)
        first++;
    return first;
}

/* 0 for an image, which is not rotated, and for a buffer that an earlier operand has. */
static size_t bytes_to_copy(const hone_call *call, size_t operand)
{
    const hone_tensor *tensor = call->operands[operand];
    cl_mem_object_type type = 0;
    size_t bytes = 0;
    if (tensor && tensor->buffer && first_with_buffer(call, operand) == operand)
        clGetMemObjectInfo(tensor->buffer, CL_MEM_TYPE, sizeof type, &type, NULL);
    if (type == CL_MEM_OBJECT_BUFFER)
        clGetMemObjectInfo(tensor->buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    return bytes;
}

static hone_status make_set(cl_context context, const hone_call *call, bool is_copy,
                            operand_set *set)
{
    set->call = *call;
    set->call.operands = set->operands;
    for (size_t at = 0; at < call->operand_count; at++) {
        if (!call->operands[at])
            continue;
        const size_t bytes = is_copy ? bytes_to_copy(call, at) : 0;
        cl_int code = CL_SUCCESS;
        if (bytes)
            set->copies[at] = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &code);
        HN_TRY(hn_cl(code, "clCreateBuffer"));
        cl_mem copy = set->copies[first_with_buffer(call, at)];
        set->tensors[at] = *call->operands[at];
        set->tensors[at].buffer = copy ? copy : call->operands[at]->buffer;
        set->operands[at] = &set->tensors[at];
    }
    return HONE_OK;
}

/* Enough that a set has left the device's cache before its next turn, unless it is tiny. */
static hone_status make_sets(stream *self, cl_context context)
{
    const hone_call *call = hn_harness_call(self->harness);
    double bytes = 1;
    for (size_t at = 0; at < call->operand_count; at++)
        bytes += (double)bytes_to_copy(call, at);
    self->set_count = (int)fmin(ceil(ROTATED_BYTES / bytes), MOST_SETS);
    for (int set = 0; set < self->set_count; set++)
        HN_TRY(make_set(context, call, set > 0, &self->sets[set]));
    return HONE_OK;
}

static hone_status restore_sets(const stream *self)
{
    const hone_call *call = hn_harness_call(self->harness);
    HN_TRY(hn_harness_restore(self->harness, self->queue));
    for (const operand_set *set = self->sets; set < self->sets + self->set_count; set++)
        for (size_t at = 0; at < call->operand_count; at++)
            if (set->copies[at])
                HN_TRY(hn_cl(clEnqueueCopyBuffer(self->queue, call->operands[at]->buffer,
                                                 set->copies[at], 0, 0, bytes_to_copy(call, at), 0,
                                                 NULL, NULL),
                             "clEnqueueCopyBuffer"));
    return hn_cl(clFinish(self->queue), "clFinish");
}

static void release_sets(const stream *self)
{
    for (int set = 0; set < self->set_count; set++)
        for (int at = 0; at < HONE_MAX_OPERANDS; at++)
            if (self->sets[set].copies[at])
                clReleaseMemObject(self->sets[set].copies[at]);
}

/* Both times are for one call. */
static hone_status time_stream(const stream *self, double *wall_us, double *host_us)
{
    HN_TRY(restore_sets(self));
    const double start = hn_seconds();
    for (int call = 0; call < self->calls; call++)
        HN_TRY(hone_plan_enqueue(self->plan, &self->sets[call % self->set_count].call, self->queue,
                                 0, NULL, NULL));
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
                   clCreateCommandQueue(device->context, device->id, 0, &code),
                   .calls = TRIAL_CALLS};
    HN_TRY(hn_cl(code, "clCreateCommandQueue"));
    const int count = iterations ? iterations : SAMPLES;
    double *samples = calloc(2 * (size_t)count, sizeof *samples);
    hn_stopwatch_begin_turn(fixture->stopwatch);
    hone_status status = samples ? make_sets(&self, device->context) : hn_out_of_memory();
    if (samples && status == HONE_OK)
        status = take_samples(&self, count, samples, timing);
    clFinish(self.queue);
    release_sets(&self);
    hn_stopwatch_end_turn(fixture->stopwatch);
    clReleaseCommandQueue(self.queue);
    free(samples);
    return status;
}
