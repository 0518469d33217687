/* What a launch costs by the wall clock, through hone_run and in a graph, as a ratio to a bare
 * clEnqueueNDRangeKernel. All launch the same tiny kernel, and take turns in each round. */
#include <hone/extend.h>
#include <hone/graph.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ITEMS = 32, LAUNCHES = 500, ROUNDS = 41 };
enum { BARE, REPLAY, HIT, MISS, SCRATCH, WAYS };
enum { X, Y };

static const char source[] =
    "kernel void negate(global const float *x, long x_at, global float *y, long y_at)\n"
    "{\n"
    "    y[y_at + get_global_id(0)] = -x[x_at + get_global_id(0)];\n"
    "}\n";

typedef struct bench {
    cl_command_queue queue;
    cl_kernel kernel;
    hone_runtime *tuned, *untuned;
    hone_graph *graph;
    hone_tensor x, y;
} bench;

static void require(bool holds)
{
    if (!holds) {
        fprintf(stderr, "launch-cost: %s\n",
                *hone_last_error() ? hone_last_error() : "OpenCL failed, or a result is wrong");
        exit(EXIT_FAILURE);
    }
}

static void launch(hone_recipe *recipe, const hone_tensor *from, const hone_tensor *to)
{
    hone_launch_1d(recipe, "negate", ITEMS, ITEMS);
    hone_arg_tensor(recipe, from);
    hone_arg_tensor(recipe, to);
}

/* With its attribute, it negates twice, through scratch. */
static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    hone_tensor from = *hone_operand(problem, X);
    if (hone_attr_int(problem, 0)) {
        const hone_tensor between = hone_scratch(recipe, HONE_F32, 1, from.shape);
        launch(recipe, &from, &between);
        from = between;
    }
    launch(recipe, &from, hone_operand(problem, Y));
    return true;
}

static bool reference(void *user, const hone_problem *problem, hone_data *data)
{
    for (int64_t index[HONE_MAX_RANK]; hone_next_output(data, Y, index);)
        hone_expect(data, hone_read(data, X, index) * (hone_attr_int(problem, 0) ? 1 : -1), 0);
    return true;
}

static hone_runtime *open_runtime(cl_context context, cl_device_id device, hone_mode mode)
{
    static const hone_operand_def operands[] = {HONE_INPUT("x", HONE_TYPE(HONE_F32)),
                                                HONE_OUTPUT("y", HONE_TYPE(HONE_F32)), HONE_END};
    static const hone_attr_def attrs[] = {HONE_ATTR("twice", HONE_ATTR_BOOL, 0, 0), HONE_END};
    static const hone_variant variant = {
        .size = sizeof variant, .name = "only", .source = source, .describe = describe};
    static const hone_variant *const variants[] = {&variant, NULL};
    static const hone_operator op = {.size = sizeof op,
                                     .name = "bench.negate",
                                     .operands = operands,
                                     .attrs = attrs,
                                     .variants = variants,
                                     .reference = reference};
    hone_runtime *runtime;
    hone_options options = HONE_OPTIONS_INIT;
    options.cache_path = HONE_CACHE_IN_MEMORY;
    options.mode = mode;
    require(hone_create(context, device, &options, &runtime) == HONE_OK &&
            hone_register_operator(runtime, &op) == HONE_OK);
    return runtime;
}

static void run_calls(const bench *self, hone_runtime *runtime, bool twice, cl_command_queue queue)
{
    const hone_attr attr = hone_bool("twice", twice);
    const hone_tensor *operands[] = {&self->x, &self->y};
    const hone_call call = hone_make_call("bench.negate", operands, 2, &attr, 1);
    for (int launches = 0; launches < LAUNCHES; launches += 1 + twice)
        require(hone_run(runtime, &call, queue, 0, NULL, NULL) == HONE_OK);
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static double microseconds_a_launch(const bench *self, int way)
{
    const size_t items = ITEMS;
    float y[ITEMS] = {0};
    require(
        !clEnqueueWriteBuffer(self->queue, self->y.buffer, CL_TRUE, 0, sizeof y, y, 0, NULL, NULL));
    const double start = seconds();
    for (int launches = 0; way == BARE && launches < LAUNCHES; launches++)
        require(!clEnqueueNDRangeKernel(self->queue, self->kernel, 1, NULL, &items, &items, 0, NULL,
                                        NULL));
    if (way == REPLAY)
        require(hone_graph_enqueue(self->graph, self->queue, 0, NULL, NULL) == HONE_OK);
    else if (way != BARE)
        run_calls(self, way == MISS ? self->untuned : self->tuned, way == SCRATCH, self->queue);
    require(!clFinish(self->queue));
    const double elapsed = seconds() - start;
    require(
        !clEnqueueReadBuffer(self->queue, self->y.buffer, CL_TRUE, 0, sizeof y, y, 0, NULL, NULL) &&
        y[ITEMS - 1] == (way == SCRATCH ? 1.0f : -1.0f));
    return elapsed / LAUNCHES * 1e6;
}

static void open_bench(bench *self)
{
    cl_device_id device;
    require(hone_find_device(NULL, &device) == HONE_OK);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    self->queue = clCreateCommandQueue(context, device, 0, NULL);
    float x[ITEMS] = {[ITEMS - 1] = 1};
    self->x = self->y = hone_dense(NULL, HONE_F32, 1, (int64_t[]){ITEMS});
    self->x.buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof x, x, NULL);
    self->y.buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof x, NULL, NULL);

    cl_program program =
        clCreateProgramWithSource(context, 1, (const char *[]){source}, NULL, NULL);
    require(!clBuildProgram(program, 1, &device, NULL, NULL, NULL));
    self->kernel = clCreateKernel(program, "negate", NULL);
    for (cl_uint at = 0; at < 4; at += 2)
        require(!clSetKernelArg(self->kernel, at, sizeof(cl_mem),
                                at ? &self->y.buffer : &self->x.buffer) &&
                !clSetKernelArg(self->kernel, at + 1, sizeof(cl_long), &(cl_long){0}));

    self->tuned = open_runtime(context, device, HONE_MODE_TUNE);
    self->untuned = open_runtime(context, device, HONE_MODE_CACHED);
    require(hone_graph_create(self->tuned, &self->graph) == HONE_OK);
    run_calls(self, self->tuned, false, hone_graph_record(self->graph));
    require(hone_graph_plan(self->graph, NULL) == HONE_OK);
}

static int compare(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) -
           (*(const double *)one < *(const double *)other);
}

int main(void)
{
    static const char *const names[WAYS] = {"bare", "replayed", "hone_run, hit", "hone_run, miss",
                                            "hone_run, scratch"};
    bench self;
    double times[WAYS][ROUNDS];
    open_bench(&self);
    for (int round = 0; round < ROUNDS; round++)
        for (int way = 0; way < WAYS; way++)
            times[way][round] = microseconds_a_launch(&self, way);
    for (int way = 0; way < WAYS; way++) {
        qsort(times[way], ROUNDS, sizeof times[way][0], compare);
        printf("%-18s %6.2f us a launch, %.2fx bare\n", names[way], times[way][ROUNDS / 2],
               times[way][ROUNDS / 2] / times[BARE][ROUNDS / 2]);
    }
    hone_graph_destroy(self.graph);
    hone_destroy(self.tuned);
    hone_destroy(self.untuned);
    return EXIT_SUCCESS;
}
