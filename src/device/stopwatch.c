#include "stopwatch.h"

#include "base/error.h"
#include "os/clock.h"
#include "os/lock.h"
#include "os/process.h"

#include <math.h>
#include <stdlib.h>

enum { MIB = 1 << 20, FLUSH_ITEM_BYTES = 64, BATCH = 32, STREAM = 48, STREAMS = 4 };

static const double QUICKEST_FLUSH_US = 0.05; /* no device writes a megabyte in less */

/* Each work-item writes four vectors, 64 apart. */
static const char flush_source[] =
    "kernel void flush(global uint4 *lines)\n"
    "{\n"
    "    size_t first = get_global_id(0) / 64 * 256 + get_global_id(0) % 64;\n"
    "    for (int at = 0; at < 256; at += 64)\n"
    "        lines[first + at] = (uint4)(0);\n"
    "}\n";

struct hn_stopwatch {
    const hn_device *device;
    cl_command_queue queue;
    cl_mem flushed; /* made on first use */
    size_t flushed_bytes;
    cl_kernel flush; /* on GPUs, whose drivers may fill buffers without going through the cache */
    enum { CLOCK_UNTRIED, CLOCK_OF_DEVICE, CLOCK_OF_HOST } clock;
    double launch_price; /* 0 until it is measured */
    hn_turn_keeper keeper;
    hn_file_lock turns;
    int turn_depth;
    double waited_seconds;
};

hone_status hn_stopwatch_create(const hn_device *device, hn_stopwatch **stopwatch)
{
    cl_int code;
    *stopwatch = NULL;
    cl_command_queue queue =
        clCreateCommandQueue(device->context, device->id, CL_QUEUE_PROFILING_ENABLE, &code);
    HN_TRY(hn_cl(code, "clCreateCommandQueue"));
    *stopwatch = malloc(sizeof **stopwatch);
    if (!*stopwatch) {
        clReleaseCommandQueue(queue);
        return hn_out_of_memory();
    }
    const char *path = hn_variable("HONE_TIMING_LOCK");
    **stopwatch = (hn_stopwatch){.device = device, .queue = queue};
    if (path && path[0])
        hn_file_lock_open(&(*stopwatch)->turns, path);
    return HONE_OK;
}

void hn_stopwatch_destroy(hn_stopwatch *stopwatch)
{
    if (!stopwatch)
        return;
    clFinish(stopwatch->queue);
    if (stopwatch->flush)
        clReleaseKernel(stopwatch->flush);
    if (stopwatch->flushed)
        clReleaseMemObject(stopwatch->flushed);
    clReleaseCommandQueue(stopwatch->queue);
    hn_file_lock_close(&stopwatch->turns);
    free(stopwatch);
}

cl_command_queue hn_stopwatch_queue(const hn_stopwatch *stopwatch)
{
    return stopwatch->queue;
}

void hn_stopwatch_set_keeper(hn_stopwatch *stopwatch, hn_turn_keeper keeper)
{
    stopwatch->keeper = keeper;
}

static bool takes_turns(const hn_stopwatch *stopwatch)
{
    return stopwatch->turns.is_open || stopwatch->keeper.tell;
}

void hn_stopwatch_begin_turn(hn_stopwatch *stopwatch)
{
    if (!takes_turns(stopwatch) || stopwatch->turn_depth++ > 0)
        return;
    double start = hn_seconds();
    if (stopwatch->keeper.tell)
        stopwatch->keeper.tell(stopwatch->keeper.user, true);
    if (stopwatch->turns.is_open)
        hn_file_lock_acquire(&stopwatch->turns);
    stopwatch->waited_seconds += hn_seconds() - start;
}

void hn_stopwatch_end_turn(hn_stopwatch *stopwatch)
{
    if (!takes_turns(stopwatch) || --stopwatch->turn_depth > 0)
        return;
    clFinish(stopwatch->queue);
    if (stopwatch->turns.is_open)
        hn_file_lock_release(&stopwatch->turns);
    if (stopwatch->keeper.tell)
        stopwatch->keeper.tell(stopwatch->keeper.user, false);
}

bool hn_stopwatch_uses_host_clock(const hn_stopwatch *stopwatch)
{
    return stopwatch->clock == CLOCK_OF_HOST;
}

double hn_stopwatch_waited_seconds(const hn_stopwatch *stopwatch)
{
    return stopwatch->waited_seconds;
}

/* GPUs report their first-level caches, not the last, so they get a size that covers any. */
static size_t flush_bytes(const hone_device_info *info)
{
    int64_t bytes = info->kind == HONE_DEVICE_CPU ? 2 * info->cache_bytes : 256 * MIB;
    int64_t affordable = info->memory_bytes / 16;
    if (affordable > info->max_buffer_bytes)
        affordable = info->max_buffer_bytes;
    if (affordable > 256 * MIB)
        affordable = 256 * MIB;
    bytes = (bytes < affordable ? bytes : affordable) / MIB * MIB;
    return bytes > MIB ? (size_t)bytes : MIB;
}

static hone_status build_flush(hn_stopwatch *stopwatch)
{
    const hn_device *device = stopwatch->device;
    const char *source = flush_source;
    cl_int code;
    cl_program program = clCreateProgramWithSource(device->context, 1, &source, NULL, &code);
    HN_TRY(hn_cl(code, "clCreateProgramWithSource"));
    code = clBuildProgram(program, 1, &device->id, "", NULL, NULL);
    if (code == CL_SUCCESS)
        stopwatch->flush = clCreateKernel(program, "flush", &code);
    clReleaseProgram(program);
    return hn_cl(code, "building the kernel that flushes the cache");
}

static hone_status prepare_flush(hn_stopwatch *stopwatch)
{
    const hone_device_info *info = &stopwatch->device->info;
    cl_int code = CL_SUCCESS;
    stopwatch->flushed_bytes = flush_bytes(info);
    if (!stopwatch->flushed)
        stopwatch->flushed = clCreateBuffer(stopwatch->device->context, CL_MEM_READ_WRITE,
                                            stopwatch->flushed_bytes, NULL, &code);
    HN_TRY(hn_cl(code, "clCreateBuffer"));
    if (info->kind == HONE_DEVICE_CPU)
        return HONE_OK;
    if (!stopwatch->flush)
        HN_TRY(build_flush(stopwatch));
    return hn_cl(clSetKernelArg(stopwatch->flush, 0, sizeof(cl_mem), &stopwatch->flushed),
                 "clSetKernelArg");
}

static hone_status enqueue_flush(hn_stopwatch *stopwatch, cl_event *event)
{
    if (!stopwatch->flush) {
        static const cl_ulong16 zeros;
        return hn_cl(clEnqueueFillBuffer(stopwatch->queue, stopwatch->flushed, &zeros, sizeof zeros,
                                         0, stopwatch->flushed_bytes, 0, NULL, event),
                     "clEnqueueFillBuffer");
    }
    size_t items = stopwatch->flushed_bytes / FLUSH_ITEM_BYTES;
    return hn_cl(clEnqueueNDRangeKernel(stopwatch->queue, stopwatch->flush, 1, NULL, &items, NULL,
                                        0, NULL, event),
                 "clEnqueueNDRangeKernel");
}

static hone_status span_of(const cl_event events[2], double *microseconds)
{
    cl_ulong start;
    cl_ulong end;
    HN_TRY(hn_cl(
        clGetEventProfilingInfo(events[0], CL_PROFILING_COMMAND_START, sizeof start, &start, NULL),
        "clGetEventProfilingInfo"));
    HN_TRY(
        hn_cl(clGetEventProfilingInfo(events[1], CL_PROFILING_COMMAND_END, sizeof end, &end, NULL),
              "clGetEventProfilingInfo"));
    /* A clock too coarse to see the work still must not make it free. */
    *microseconds = (double)(end > start ? end - start : 1) * 1e-3;
    return HONE_OK;
}

static hone_status enqueue_run(hn_stopwatch *stopwatch, const hn_timed_work *work,
                               cl_event events[2])
{
    if (work->reset)
        HN_TRY(work->reset(work->user, stopwatch->queue));
    HN_TRY(enqueue_flush(stopwatch, NULL));
    return work->enqueue(work->user, stopwatch->queue, &events[0], &events[1]);
}

/* All runs are enqueued before any is waited for, so that the host stays ahead of the device. */
static hone_status time_batch(hn_stopwatch *stopwatch, const hn_timed_work *work, int count,
                              double *microseconds)
{
    cl_event events[BATCH][2];
    hone_status status = stopwatch->flush ? enqueue_flush(stopwatch, NULL) : HONE_OK;
    int enqueued = 0;
    while (status == HONE_OK && enqueued < count) {
        status = enqueue_run(stopwatch, work, events[enqueued]);
        enqueued += status == HONE_OK;
    }
    cl_int finished = clFinish(stopwatch->queue);
    if (status == HONE_OK)
        status = hn_cl(finished, "clFinish");
    for (int run = 0; run < enqueued; run++) {
        if (status == HONE_OK)
            status = span_of(events[run], &microseconds[run]);
        clReleaseEvent(events[run][0]);
        clReleaseEvent(events[run][1]);
    }
    return status;
}

/* Rusticl's events all last a nanosecond. Call it only on suspicion: on NVIDIA's driver, a flush
 * with an event adds 0.5 us to the samples after it. */
static hone_status choose_clock(hn_stopwatch *stopwatch)
{
    cl_event flushed;
    double microseconds = 0;
    HN_TRY(enqueue_flush(stopwatch, &flushed));
    hone_status status = hn_cl(clFinish(stopwatch->queue), "clFinish");
    if (status == HONE_OK)
        status = span_of((cl_event[]){flushed, flushed}, &microseconds);
    clReleaseEvent(flushed);
    if (status == HONE_OK)
        stopwatch->clock = microseconds < QUICKEST_FLUSH_US ? CLOCK_OF_HOST : CLOCK_OF_DEVICE;
    return status;
}

static hone_status time_on_device(hn_stopwatch *stopwatch, const hn_timed_work *work, int count,
                                  double *microseconds)
{
    for (int done = 0; done < count && stopwatch->clock != CLOCK_OF_HOST; done += BATCH) {
        HN_TRY(time_batch(stopwatch, work, count - done < BATCH ? count - done : BATCH,
                          microseconds + done));
        if (stopwatch->clock == CLOCK_UNTRIED && microseconds[done] < QUICKEST_FLUSH_US)
            HN_TRY(choose_clock(stopwatch));
    }
    return HONE_OK;
}

static hone_status time_on_host(hn_stopwatch *stopwatch, const hn_timed_work *work,
                                double *microseconds)
{
    cl_event first, last;
    if (work->reset)
        HN_TRY(work->reset(work->user, stopwatch->queue));
    HN_TRY(enqueue_flush(stopwatch, NULL));
    HN_TRY(hn_cl(clFinish(stopwatch->queue), "clFinish"));
    const double start = hn_seconds();
    HN_TRY(work->enqueue(work->user, stopwatch->queue, &first, &last));
    const cl_int finished = clFinish(stopwatch->queue);
    *microseconds = (hn_seconds() - start) * 1e6;
    clReleaseEvent(first);
    clReleaseEvent(last);
    return hn_cl(finished, "clFinish");
}

hone_status hn_stopwatch_time(hn_stopwatch *stopwatch, const hn_timed_work *work, int count,
                              double *microseconds)
{
    hone_status status = prepare_flush(stopwatch);
    hn_stopwatch_begin_turn(stopwatch);
    if (status == HONE_OK && stopwatch->clock != CLOCK_OF_HOST)
        status = time_on_device(stopwatch, work, count, microseconds);
    for (int run = 0; status == HONE_OK && stopwatch->clock == CLOCK_OF_HOST && run < count; run++)
        status = time_on_host(stopwatch, work, microseconds + run);
    hn_stopwatch_end_turn(stopwatch);
    return status;
}

static hone_status time_stream(const hn_stopwatch *stopwatch, cl_command_queue queue,
                               double *microseconds)
{
    const size_t items = 1;
    const double start = hn_seconds();
    for (int launch = 0; launch < STREAM; launch++)
        HN_TRY(hn_cl(
            clEnqueueNDRangeKernel(queue, stopwatch->flush, 1, NULL, &items, NULL, 0, NULL, NULL),
            "clEnqueueNDRangeKernel"));
    HN_TRY(hn_cl(clFinish(queue), "clFinish"));
    *microseconds = (hn_seconds() - start) * 1e6 / STREAM;
    return HONE_OK;
}

/* On a queue like an application's: profiling makes a launch dearer. */
static hone_status measure_launch_price(hn_stopwatch *stopwatch)
{
    cl_int code;
    cl_command_queue queue =
        clCreateCommandQueue(stopwatch->device->context, stopwatch->device->id, 0, &code);
    HN_TRY(hn_cl(code, "clCreateCommandQueue"));
    hone_status status = HONE_OK;
    double least = INFINITY, latest = 0;
    hn_stopwatch_begin_turn(stopwatch);
    for (int stream = 0; stream < STREAMS && status == HONE_OK; stream++) {
        status = time_stream(stopwatch, queue, &latest);
        least = fmin(least, latest);
    }
    hn_stopwatch_end_turn(stopwatch);
    clReleaseCommandQueue(queue);
    stopwatch->launch_price = status == HONE_OK ? least : 0;
    return status;
}

hone_status hn_stopwatch_launch_price(hn_stopwatch *stopwatch, double *microseconds)
{
    if (stopwatch->flush && stopwatch->launch_price == 0)
        HN_TRY(measure_launch_price(stopwatch));
    *microseconds = stopwatch->launch_price;
    return HONE_OK;
}
