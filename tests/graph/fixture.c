#include "fixture.h"

#include "base/random.h"
#include "ops/common/formats.h"
#include "support/personas.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

hone_runtime *runtime;
hone_graph *graph;
cl_command_queue recorder;

static hone_tensor made[64];
static int made_count;
static uint64_t seed;

void open_graph(hone_mode mode, const char *cache_path)
{
    runtime = axpy_runtime(mode, cache_path);
    assert_ok(hone_graph_create(runtime, &graph));
    recorder = hone_graph_record(graph);
    seed = 1;
}

void close_graph(void)
{
    hone_graph_destroy(graph);
    hone_destroy(runtime);
    clFinish(test_opencl()->queue);
    while (made_count > 0)
        test_release(&made[--made_count]);
}

hone_tensor kept(hone_tensor uploaded)
{
    ck_assert_int_lt(made_count, COUNT_OF(made));
    made[made_count++] = uploaded;
    return uploaded;
}

hone_tensor random_tensor(hone_dtype dtype, int32_t rank, const int64_t *shape)
{
    hone_tensor view = hone_dense(NULL, dtype, rank, shape);
    double *values = calloc(hone_element_count(&view) + 1, sizeof *values);
    for (int64_t at = 0; at < hone_element_count(&view); at++)
        values[at] = 2 * hn_random_unit(&seed) - 1;
    view = test_upload(view, values);
    free(values);
    return kept(view);
}

/* They are the trial data of a gather. */
hone_tensor random_weights(hone_format format, int64_t rows, int64_t weights)
{
    hone_tensor view = hone_dense(NULL, HONE_U8, SHAPE(rows, hn_row_extent(format, weights)));
    hone_tensor list = hone_dense(NULL, HONE_I32, SHAPE(1));
    hone_attr attr = hone_choice("format", hn_format_names[format]);
    hone_call call =
        hone_make_call("gather", (const hone_tensor *[]){&view, &list, NULL}, 3, &attr, 1);
    hone_problem problem;
    hone_data *data;
    assert_ok(hn_problem_infer(&problem, hn_registry_find(test_registry(), "gather"), &call));
    assert_ok(hn_data_create(&problem, seed++, &data));
    view.buffer = clCreateBuffer(test_opencl()->context, CL_MEM_COPY_HOST_PTR,
                                 hone_buffer_bytes(&view), hone_host_memory(data, 0), NULL);
    hn_data_destroy(data);
    return kept(view);
}

hone_tensor temporary(int32_t rank, const int64_t *shape)
{
    return hone_dense(hone_graph_temporary(graph), HONE_F32, rank, shape);
}

hone_status record_map(const char *expression, const hone_tensor *a, const hone_tensor *b,
                       const hone_tensor *y)
{
    return hone_map(runtime, expression, (const hone_tensor *[]){a, b}, b ? 2 : 1, NULL, y,
                    RECORDED);
}

hone_status record_axpy(const hone_tensor *x, double factor, const hone_tensor *y)
{
    hone_attr attr = hone_real("factor", factor);
    hone_call call = hone_make_call("test.axpy", (const hone_tensor *[]){x, y}, 2, &attr, 1);
    return hone_run(runtime, &call, RECORDED);
}

int plan_graph(uint64_t flags)
{
    hone_graph_options options = HONE_GRAPH_OPTIONS_INIT;
    options.flags = flags;
    assert_ok(hone_graph_plan(graph, &options));
    return (int)hone_graph_get_info(graph)->launches;
}

void replay(void)
{
    assert_ok(hone_graph_enqueue(graph, test_opencl()->queue, 0, NULL, NULL));
}

static char text[1 << 16];

static void append(void *user, const char *piece)
{
    snprintf(text + strlen(text), sizeof text - strlen(text), "%s", piece);
}

const char *printed(hone_graph_format format)
{
    text[0] = '\0';
    assert_ok(hone_graph_print(graph, format, append, NULL));
    return text;
}
