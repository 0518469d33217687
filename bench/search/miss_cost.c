/* search-miss-cost: what a miss costs an application that never tunes in the foreground.
 * Turn the driver's own cache off (POCL_KERNEL_CACHE=0, CUDA_CACHE_DISABLE=1) for a fair figure. */
#include "os/clock.h"
#include "search/statistics.h"

#include <hone/ops.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 64, LONGEST = 4096, TIMED_LENGTH = 1000, REPEATS = 7, KEY_BYTES = 256 };

typedef struct place {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_mem x;
    cl_mem y;
} place;

typedef struct softmax_call {
    hone_tensor x;
    hone_tensor y;
    const hone_tensor *operands[2];
    hone_call call;
} softmax_call;

static void require(hone_status status)
{
    if (status != HONE_OK) {
        (void)fprintf(stderr, "search-miss-cost: %s\n", hone_last_error());
        exit(EXIT_FAILURE);
    }
}

static place open_place(void)
{
    static float values[ROWS * LONGEST];
    for (int i = 0; i < ROWS * LONGEST; i++)
        values[i] = (float)(i * 37 % 101) / 101;
    place here = {0};
    require(hone_find_device(NULL, &here.device));
    here.context = clCreateContext(NULL, 1, &here.device, NULL, NULL, NULL);
    here.queue = clCreateCommandQueue(here.context, here.device, 0, NULL);
    here.x = clCreateBuffer(here.context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    here.y = clCreateBuffer(here.context, CL_MEM_READ_WRITE, sizeof values, NULL, NULL);
    return here;
}

static hone_runtime *empty_runtime(const place *here, hone_mode mode)
{
    hone_options options = HONE_OPTIONS_INIT;
    options.cache_path = HONE_CACHE_IN_MEMORY;
    options.mode = mode;
    hone_runtime *runtime = NULL;
    require(hone_create(here->context, here->device, &options, &runtime));
    return runtime;
}

static void make_call(const place *here, int64_t length, softmax_call *made)
{
    const int64_t shape[] = {ROWS, length};
    made->x = hone_dense(here->x, HONE_F32, 2, shape);
    made->y = hone_dense(here->y, HONE_F32, 2, shape);
    made->operands[0] = &made->x;
    made->operands[1] = &made->y;
    made->call = hone_make_call("softmax", made->operands, 2, NULL, 0);
}

/* From the call to its result. The default mode stands for building one candidate, with no lookup.
 */
static double first_result_seconds(const place *here, hone_mode mode)
{
    hone_runtime *runtime = empty_runtime(here, mode);
    softmax_call softmax;
    make_call(here, TIMED_LENGTH, &softmax);
    hone_plan_options untuned = HONE_PLAN_OPTIONS_INIT;
    untuned.flags = HONE_PLAN_UNTUNED;
    hone_plan *plan = NULL;

    const double start = hn_seconds();
    if (mode == HONE_MODE_DEFAULT) {
        require(hone_plan_create(runtime, &softmax.call, &untuned, &plan));
        require(hone_plan_enqueue(plan, &softmax.call, here->queue, 0, NULL, NULL));
    } else {
        require(hone_run(runtime, &softmax.call, here->queue, 0, NULL, NULL));
    }
    clFinish(here->queue);
    const double seconds = hn_seconds() - start;
    hone_plan_destroy(plan);
    hone_destroy(runtime);
    return seconds;
}

static void report_first_results(const place *here)
{
    static const hone_mode modes[] = {HONE_MODE_DEFAULT, HONE_MODE_CACHED, HONE_MODE_BACKGROUND};
    static const char *const titles[] = {"building and running one candidate",
                                         "a miss in cached mode", "a miss in background mode"};
    enum { MODES = sizeof modes / sizeof *modes };
    double seconds[MODES][REPEATS];
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        for (int m = 0; m < MODES; m++)
            seconds[m][repeat] = first_result_seconds(here, modes[m]);
    }
    const double one_build = hn_summarise(seconds[0], REPEATS).median;
    for (int m = 0; m < MODES; m++) {
        const double median = hn_summarise(seconds[m], REPEATS).median;
        printf("%-36s %8.1f ms %6.2fx\n", titles[m], 1e3 * median, median / one_build);
    }
}

static int count_key(hone_runtime *runtime, const hone_call *call, char keys[][KEY_BYTES],
                     int count)
{
    hone_plan *plan = NULL;
    require(hone_plan_create(runtime, call, NULL, &plan));
    (void)snprintf(keys[count], KEY_BYTES, "%s", hone_plan_get_info(plan)->key);
    hone_plan_destroy(plan);
    int first = 0;
    while (strcmp(keys[first], keys[count]) != 0)
        first++;
    return first == count ? count + 1 : count;
}

static void report_every_length(const place *here)
{
    static char keys[LONGEST][KEY_BYTES];
    int key_count = 0;
    hone_runtime *runtime = empty_runtime(here, HONE_MODE_CACHED);
    for (int64_t length = 1; length <= LONGEST; length++) {
        softmax_call softmax;
        make_call(here, length, &softmax);
        require(hone_run(runtime, &softmax.call, here->queue, 0, NULL, NULL));
        key_count = count_key(runtime, &softmax.call, keys, key_count);
    }
    clFinish(here->queue);
    printf("softmax over every length from 1 to %d: %d keys, %llu builds\n", LONGEST, key_count,
           (unsigned long long)hone_count(runtime, HONE_COUNT_SOURCE_BUILDS));
    hone_destroy(runtime);
}

int main(void)
{
    const place here = open_place();
    report_first_results(&here);
    (void)fflush(stdout);
    report_every_length(&here);
    clReleaseMemObject(here.x);
    clReleaseMemObject(here.y);
    clReleaseCommandQueue(here.queue);
    clReleaseContext(here.context);
    return EXIT_SUCCESS;
}
