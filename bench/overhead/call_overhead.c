/* The host time that a cache hit adds to its OpenCL calls, with the shape changing on every call.
 *
 * While it is measured the driver is muted, so that only Hone's own time is left.
 */
#include "mute.h"

#include <hone/ops.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SHAPES = 8, CALLS = 1000, ROUNDS = 701, BUFFER_BYTES = 1 << 22 };

typedef struct bench {
    hone_runtime *runtime;
    cl_command_queue queue;
    cl_mem buffers[3];
    hone_tensor tensors[SHAPES][3];
} bench;

typedef struct subject {
    const char *name;
    void (*shape)(const cl_mem *buffers, int64_t length, hone_tensor *tensors);
    hone_status (*call)(const bench *self, const hone_tensor *tensors);
} subject;

static void shape_sum(const cl_mem *buffers, int64_t length, hone_tensor *tensors)
{
    tensors[0] = hone_dense(buffers[0], HONE_F32, 3, (int64_t[]){8, length, 48});
    tensors[1] = hone_dense(buffers[1], HONE_F32, 3, (int64_t[]){8, 1, 48});
}

static hone_status call_sum(const bench *self, const hone_tensor *tensors)
{
    return hone_sum(self->runtime, &tensors[0], HONE_AXIS(1), &tensors[1], self->queue, 0, NULL,
                    NULL);
}

static void shape_softmax(const cl_mem *buffers, int64_t length, hone_tensor *tensors)
{
    tensors[0] = hone_dense(buffers[0], HONE_F32, 2, (int64_t[]){64, length});
    tensors[1] = hone_dense(buffers[1], HONE_F32, 2, (int64_t[]){64, length});
}

static hone_status call_softmax(const bench *self, const hone_tensor *tensors)
{
    return hone_softmax(self->runtime, &tensors[0], HONE_AXIS(-1), &tensors[1], self->queue, 0,
                        NULL, NULL);
}

static void shape_matmul(const cl_mem *buffers, int64_t length, hone_tensor *tensors)
{
    tensors[0] = hone_dense(buffers[0], HONE_F32, 2, (int64_t[]){length, 128});
    tensors[1] = hone_dense(buffers[1], HONE_F32, 2, (int64_t[]){128, 256});
    tensors[2] = hone_dense(buffers[2], HONE_F32, 2, (int64_t[]){length, 256});
}

static hone_status call_matmul(const bench *self, const hone_tensor *tensors)
{
    return hone_matmul(self->runtime, &tensors[0], &tensors[1], &tensors[2], self->queue, 0, NULL,
                       NULL);
}

static void require(bool holds, const char *complaint)
{
    if (!holds) {
        fprintf(stderr, "call-overhead: %s\n", complaint);
        exit(EXIT_FAILURE);
    }
}

/* A hit never waits, so this is all of its time, less what other programs took from the core. */
static double thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static int compare(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) -
           (*(const double *)one < *(const double *)other);
}

static void measure(bench *self, const subject *measured)
{
    for (int shape = 0; shape < SHAPES; shape++) {
        measured->shape(self->buffers, 2048 - 16 * shape, self->tensors[shape]);
        require(measured->call(self, self->tensors[shape]) == HONE_OK, hone_last_error());
    }
    clFinish(self->queue);

    uint64_t hits = hone_count(self->runtime, HONE_COUNT_HITS);
    double nanoseconds[ROUNDS];
    mute_opencl(self->queue);
    for (int round = 0; round < ROUNDS; round++) {
        double start = thread_seconds();
        for (int call = 0; call < CALLS; call++)
            measured->call(self, self->tensors[call % SHAPES]);
        nanoseconds[round] = (thread_seconds() - start) / CALLS * 1e9;
    }
    unmute_opencl();
    require(hone_count(self->runtime, HONE_COUNT_HITS) - hits == ROUNDS * CALLS,
            "a call was not a hit");
    qsort(nanoseconds, ROUNDS, sizeof nanoseconds[0], compare);
    printf("%-8s %4.0f ns a call (median; the best round %.0f)\n", measured->name,
           nanoseconds[ROUNDS / 2], nanoseconds[0]);
}

int main(void)
{
    static const subject subjects[] = {
        {"sum", shape_sum, call_sum},
        {"softmax", shape_softmax, call_softmax},
        {"matmul", shape_matmul, call_matmul},
    };
    bench self;
    cl_device_id device;
    require(hone_find_device(NULL, &device) == HONE_OK, hone_last_error());
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    self.queue = clCreateCommandQueue(context, device, 0, NULL);
    hone_options options = HONE_OPTIONS_INIT;
    options.cache_path = HONE_CACHE_IN_MEMORY;
    options.mode = HONE_MODE_TUNE;
    options.budget_seconds = 1;
    require(hone_create(context, device, &options, &self.runtime) == HONE_OK, hone_last_error());
    for (int at = 0; at < 3; at++)
        self.buffers[at] = clCreateBuffer(context, CL_MEM_READ_WRITE, BUFFER_BYTES, NULL, NULL);

    for (size_t at = 0; at < sizeof subjects / sizeof subjects[0]; at++)
        measure(&self, &subjects[at]);
    hone_destroy(self.runtime);
    return EXIT_SUCCESS;
}
