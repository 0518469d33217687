/* Seeded random graphs on a few small buffers, so that calls are often in place or overlap.
 *
 * The right result is that of the operators' references, call by call, on the host. Very many
 * graphs are fused and then run that way too, which needs no build. A few also run on the device.
 */
#include "base/random.h"
#include "fixture.h"
#include "graph/graph.h"
#include "ops/common/fused.h"
#include "problem/key.h"
#include "problem/tensor.h"
#include "verify/data_layout.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 2, COLUMNS = 32, CELLS = COLUMNS * COLUMNS * 2, BUFFERS = 3, TEMPORARIES = 5 };
enum { PLAIN = BUFFERS, Q8, Q4, PLACES, REAL_BUFFERS, CALLS = 12, LATEST = 3 };

/* The temporaries follow the real buffers. What nothing wrote is NaN. */
typedef struct memory {
    double cells[REAL_BUFFERS + TEMPORARIES][CELLS];
} memory;

static hone_tensor buffers[REAL_BUFFERS + TEMPORARIES];
static memory start;

static double *cells_of(memory *host, cl_mem buffer)
{
    int at = 0;
    while (buffers[at].buffer != buffer)
        at++;
    return host->cells[at];
}

/* ---- On the host ---- */

typedef struct writer {
    const hone_tensor *view;
    double *cells;
} writer;

static void write_expected(void *user, const hn_expectation *expected)
{
    const writer *self = user;
    int64_t index[HONE_MAX_RANK] = {0};
    for (int64_t axis = self->view->rank - 1, rest = expected->ordinal; axis >= 0;
         rest /= self->view->shape[axis--])
        index[axis] = rest % self->view->shape[axis];
    self->cells[hn_position(self->view, index)] = (float)expected->value;
}

static void run_on_host(const hn_graph_call *call, memory *host)
{
    hone_data *data;
    assert_ok(hn_data_create(&call->problem, 0, &data));
    for (int operand = 0; operand < call->problem.op->operand_count; operand++) {
        const hone_tensor *view = &call->tensors[operand];
        int64_t index[HONE_MAX_RANK] = {0};
        for (bool more = hn_is_input(&call->problem, operand); more;
             more = hn_next_index(view, -1, index))
            hone_write(data, operand, index,
                       cells_of(host, view->buffer)[hn_position(view, index)]);
    }
    for (int operand = 0; operand < call->problem.op->operand_count; operand++) {
        if (!hn_is_output(&call->problem, operand))
            continue;
        writer to = {&call->tensors[operand], cells_of(host, call->tensors[operand].buffer)};
        assert_ok(hn_consult_reference(data, &(hn_listener){write_expected, &to, operand, NULL}));
    }
    hn_data_destroy(data);
}

static void compare(uint64_t seed, const char *how, const memory *got, const memory *expected)
{
    for (int buffer = 0; buffer < BUFFERS; buffer++) {
        double largest = 1;
        for (int at = 0; at < hone_element_count(&buffers[buffer]); at++)
            largest = fmax(largest, fabs(expected->cells[buffer][at]));
        for (int at = 0; at < hone_element_count(&buffers[buffer]); at++)
            if (!(fabs(got->cells[buffer][at] - expected->cells[buffer][at]) <= 2e-4 * largest))
                ck_abort_msg("seed %d, %s: element %d of buffer %d is %g, not %g", (int)seed, how,
                             at, buffer, got->cells[buffer][at], expected->cells[buffer][at]);
    }
}

/* ---- Drawing a graph ---- */

typedef struct drawer {
    uint64_t seed;
    memory host;
    hone_tensor latest[LATEST]; /* outputs */
} drawer;

static hone_tensor draw_view(drawer *self, bool is_temporary)
{
    static const int64_t strides[][2] = {{COLUMNS, 1}, {2 * COLUMNS, 1}, {1, ROWS}};
    int64_t buffer = is_temporary ? REAL_BUFFERS + hone_draw(&self->seed, 0, TEMPORARIES - 1)
                                  : hone_draw(&self->seed, 0, BUFFERS - 1);
    bool is_odd = hone_draw(&self->seed, 0, 3) == 0;
    return hone_strided(buffers[buffer].buffer, HONE_F32, SHAPE(ROWS, COLUMNS),
                        strides[is_odd ? hone_draw(&self->seed, 0, 2) : 0],
                        is_odd ? 16 * hone_draw(&self->seed, 0, 4) : 0);
}

static bool is_written(drawer *self, const hone_tensor *view)
{
    int64_t index[HONE_MAX_RANK] = {0};
    bool all = true;
    do
        all &= !isnan(cells_of(&self->host, view->buffer)[hn_position(view, index)]);
    while (hn_next_index(view, -1, index));
    return all;
}

static hone_tensor draw_input(drawer *self)
{
    for (;;) {
        int64_t kind = hone_draw(&self->seed, -LATEST, LATEST);
        hone_tensor view = kind < LATEST ? self->latest[kind > 0 ? kind : 0]
                                         : draw_view(self, hone_draw(&self->seed, 0, 1));
        if (is_written(self, &view))
            return view;
    }
}

static hone_tensor as_heads(const hone_tensor *view)
{
    return hone_strided(view->buffer, HONE_F32, SHAPE(1, 1, ROWS, COLUMNS),
                        (int64_t[]){0, 0, view->strides[0], view->strides[1]}, view->offset);
}

static hone_status draw_call(drawer *self, const hone_tensor *x, hone_tensor *y)
{
    static const char *const expressions[] = {"tanh(a)", "silu(a) * b", "a * s - b", "a * b",
                                              "a + t"};
    const hone_map_options scalars = {sizeof scalars, hn_random_unit(&self->seed), -0.5, 0};
    hone_tensor other = hone_draw(&self->seed, 0, 1) ? draw_input(self) : draw_view(self, false);
    const hone_tensor vector =
        hone_strided(other.buffer, HONE_F32, SHAPE(COLUMNS), &other.strides[1], other.offset);
    const hone_tensor *second = hone_draw(&self->seed, 0, 2) ? &other : &vector;
    const hone_tensor plain = hone_transpose(&buffers[PLAIN], 0, hone_draw(&self->seed, 0, 1));
    const hone_tensor x_heads = as_heads(x), y_heads = as_heads(y);
    const int64_t kind = hone_draw(&self->seed, 0, 14);
    switch (kind) {
    case 0:
        return hone_add(runtime, x, second, y, RECORDED);
    case 1:
    case 2:
        return hone_matmul(runtime, x, &plain, y, RECORDED);
    case 3:
        return hone_quantized_matmul(runtime, x, &buffers[Q8], HONE_FORMAT_Q8_0, NULL, y, RECORDED);
    case 4:
        return hone_quantized_matmul(runtime, x, &buffers[Q4], HONE_FORMAT_Q4_1, NULL, y, RECORDED);
    case 5:
        return hone_softmax(runtime, x, HONE_AXIS(hone_draw(&self->seed, 0, 3) ? 1 : 0), y,
                            RECORDED);
    case 6:
        return hone_rms_norm(runtime, x, second == &vector ? second : NULL, NULL, 0.1, y, RECORDED);
    case 7:
        return hone_layer_norm(runtime, x, &vector, second == &vector ? second : NULL, 0.1, y,
                               RECORDED);
    case 8:
        return hone_rope(runtime, &x_heads, &buffers[PLACES], NULL, &y_heads, RECORDED);
    case 9:
        *y = draw_view(self, false);
        return hone_scatter(runtime, x, &buffers[PLACES], y, RECORDED);
    default:
        return hone_map(runtime, expressions[kind - 10], (const hone_tensor *[]){x, second}, 2,
                        &scalars, y, RECORDED);
    }
}

/* Calls whose operands overlap in part are refused, and drawn again. */
static void draw_graph(drawer *self)
{
    recorder = hone_graph_record(graph);
    for (int at = 0; at < TEMPORARIES; at++)
        buffers[REAL_BUFFERS + at].buffer = hone_graph_temporary(graph);
    self->host = start;
    for (int at = 0; at < LATEST; at++)
        self->latest[at] = draw_view(self, false);
    while (graph->node_count < CALLS) {
        hone_tensor x = draw_input(self);
        hone_tensor y =
            hone_draw(&self->seed, 0, 4) ? draw_view(self, hone_draw(&self->seed, 0, 2)) : x;
        hone_status status = draw_call(self, &x, &y);
        ck_assert_msg(status == HONE_OK || test_error_mentions(" over"), "%s", hone_last_error());
        if (status != HONE_OK)
            continue;
        run_on_host(&graph->nodes[graph->node_count - 1]->recorded, &self->host);
        memmove(self->latest + 1, self->latest, (LATEST - 1) * sizeof y);
        self->latest[0] = y;
    }
}

static void open_buffers(void)
{
    open_graph(HONE_MODE_CACHED, NULL);
    for (int at = 0; at < BUFFERS; at++)
        buffers[at] = random_tensor(HONE_F32, SHAPE(6 * COLUMNS));
    buffers[PLAIN] = random_tensor(HONE_F32, SHAPE(COLUMNS, COLUMNS));
    buffers[Q8] = random_weights(HONE_FORMAT_Q8_0, COLUMNS, COLUMNS);
    buffers[Q4] = random_weights(HONE_FORMAT_Q4_1, COLUMNS, COLUMNS);
    buffers[PLACES] = kept(test_upload(hone_dense(NULL, HONE_I32, SHAPE(ROWS)), (double[]){1, 0}));
    for (int at = 0; at < REAL_BUFFERS + TEMPORARIES; at++) {
        for (int cell = 0; cell < CELLS; cell++)
            start.cells[at][cell] = NAN;
        if (at < REAL_BUFFERS)
            test_download(&buffers[at], start.cells[at]);
    }
}

/* What a fused problem stores in a cache must give it back, for tune-warm --misses. */
static void check_rebuilding(const hone_problem *problem)
{
    char *text = hn_problem_to_json(problem);
    hone_problem rebuilt;
    ck_assert_msg(hn_problem_from_json(problem->op, text, &rebuilt), "%s", text);
    ck_assert_msg(hn_bucket_hash(&rebuilt) == hn_bucket_hash(problem), "%s", text);
    free(text);
}

/* A bit for each kind of result that the test should reach. */
static unsigned kinds_in(const hn_graph_node *node)
{
    const hone_problem *problem = &node->runs->problem;
    const char *name = problem->op->def.name;
    if (strcmp(name, "fused_projection") == 0)
        return !hone_operand(problem, PROJECT_Y)                   ? 1
               : hone_operand(problem, hn_of_member(1, PROJECT_W)) ? 2
                                                                   : 4;
    if (strcmp(name, "fused_rope") == 0)
        return hone_operand(problem, hn_of_member(1, TURN_X)) ? 8 : 16;
    return strcmp(name, "fused_norm") == 0 ? 32 : 0;
}

START_TEST(fusion_keeps_the_meaning)
{
    static drawer drawing;
    static memory fused;
    const int graphs = test_is_full() ? 30000 : 1500;
    int merged = 0;
    unsigned kinds = 0;
    open_buffers();
    for (int seed = 0; seed < graphs; seed++) {
        drawing.seed = seed;
        draw_graph(&drawing);
        assert_ok(hn_fuse_graph(graph));
        fused = start;
        for (int at = 0; at < CALLS; at++) {
            merged += !graph->nodes[at]->runs;
            if (!graph->nodes[at]->runs)
                continue;
            kinds |= kinds_in(graph->nodes[at]);
            check_rebuilding(&graph->nodes[at]->runs->problem);
            run_on_host(graph->nodes[at]->runs, &fused);
        }
        compare(seed, "fused on the host", &fused, &drawing.host);
    }
    ck_assert_int_gt(merged, graphs / 2);
    ck_assert_uint_eq(kinds, 63);
    close_graph();
}
END_TEST

static void run_on_device(memory *result)
{
    for (int buffer = 0; buffer < BUFFERS; buffer++) {
        float values[CELLS];
        for (int at = 0; at < CELLS; at++)
            values[at] = (float)start.cells[buffer][at];
        clEnqueueWriteBuffer(test_opencl()->queue, buffers[buffer].buffer, CL_TRUE, 0,
                             hone_buffer_bytes(&buffers[buffer]), values, 0, NULL, NULL);
    }
    replay();
    for (int buffer = 0; buffer < BUFFERS; buffer++)
        test_download(&buffers[buffer], result->cells[buffer]);
}

START_TEST(fused_and_unfused_graphs_agree_with_the_references)
{
    static drawer drawing;
    static memory result;
    open_buffers();
    for (int seed = 0; seed < (test_is_full() ? 100 : 3); seed++) {
        drawing.seed = seed;
        draw_graph(&drawing);
        for (int unfused = 0; unfused < 2; unfused++) {
            plan_graph(unfused ? HONE_GRAPH_UNFUSED : 0);
            run_on_device(&result);
            compare(seed, unfused ? "unfused" : "fused", &result, &drawing.host);
        }
    }
    close_graph();
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("random graphs");
    tcase_add_test(test_case(suite, "host"), fusion_keeps_the_meaning);
    tcase_add_test(test_case(suite, "device"), fused_and_unfused_graphs_agree_with_the_references);
    return suite;
}
