/* Rows of small launches run as one. Where the driver is not NVIDIA's, it poses as one that can. */
#include "chain_driver.h"
#include "fixture.h"
#include "graph/graph.h"
#include "support/files.h"

#include <math.h>
#include <string.h>

enum { WIDTH = 256, LAYERS = 10, CALLS_A_LAYER = 3, REPLAYS = 5, INCREMENTS = 20 };

static void open_chains(hone_mode mode, const char *cache_path, chain_habit habit)
{
    open_graph(mode, cache_path);
    chains_habit = runtime->device->has_chains && habit == CHAINS_RIGHT ? CHAINS_REAL : habit;
    runtime->device->has_chains = true;
}

/* Every call reads all that the one before it wrote, and no two of them fuse. */
static void record_layers(const hone_tensor *x, const hone_tensor *weights, int layers)
{
    recorder = hone_graph_record(graph);
    for (int layer = 0; layer < layers; layer++) {
        hone_tensor product = temporary(2, x->shape), largest = temporary(SHAPE(1, 1));
        assert_ok(hone_matmul(runtime, x, &weights[layer % 2], &product, RECORDED));
        assert_ok(hone_max(runtime, &product, HONE_AXIS(1), &largest, RECORDED));
        assert_ok(record_map("a / b", &product, &largest, x));
    }
}

typedef struct model {
    hone_tensor start, x, weights[2];
    double expected[WIDTH];
} model;

static void restart(const model *self)
{
    clEnqueueCopyBuffer(test_opencl()->queue, self->start.buffer, self->x.buffer, 0, 0,
                        hone_buffer_bytes(&self->x), 0, NULL, NULL);
    clFinish(test_opencl()->queue);
}

/* Leaves the graph recorded, and the result of some replays that were not chained. */
static void open_model(model *self, int layers)
{
    /* A CPU's own product would need a stand-in, whose bits may differ. */
    runtime->device->info.kind = HONE_DEVICE_GPU;
    self->start = random_tensor(HONE_F32, SHAPE(1, WIDTH));
    self->x = random_tensor(HONE_F32, SHAPE(1, WIDTH));
    for (int at = 0; at < 2; at++)
        self->weights[at] = random_tensor(HONE_F32, SHAPE(WIDTH, WIDTH));
    record_layers(&self->x, self->weights, layers);
    ck_assert_int_eq(plan_graph(HONE_GRAPH_UNFUSED), layers * CALLS_A_LAYER);
    restart(self);
    for (int at = 0; at < REPLAYS; at++)
        replay();
    test_download(&self->x, self->expected);
    ck_assert(isnormal(self->expected[0]));
    restart(self);
}

static void check_result(const model *self)
{
    double got[WIDTH];
    test_download(&self->x, got);
    ck_assert_mem_eq(got, self->expected, sizeof got);
}

static void check_replays(const model *self, int launches)
{
    for (int at = 0; at < REPLAYS; at++)
        replay();
    ck_assert_uint_eq(hone_graph_get_info(graph)->launches, launches);
    check_result(self);
}

START_TEST(a_chain_gives_the_same_bits_until_a_recording_differs)
{
    model first, second;
    open_chains(HONE_MODE_CACHED, NULL, CHAINS_RIGHT);
    open_model(&second, LAYERS - 1);
    open_model(&first, LAYERS);
    plan_graph(0);
    check_replays(&first, 1);
    ck_assert_ptr_nonnull(strstr(printed(HONE_GRAPH_TEXT), ", in chain 1\n"));

    restart(&first);
    for (int at = 0; at < REPLAYS; at++)
        assert_ok(hone_graph_profile(graph, test_opencl()->queue));
    check_result(&first);

    restart(&first);
    record_layers(&first.x, first.weights, LAYERS);
    check_replays(&first, 1);

    record_layers(&second.x, second.weights, LAYERS - 1);
    check_replays(&second, (LAYERS - 1) * CALLS_A_LAYER);
    ck_assert_ptr_null(strstr(printed(HONE_GRAPH_TEXT), "in chain"));
    restart(&second);
    plan_graph(0);
    check_replays(&second, 1);
    close_graph();
}
END_TEST

START_TEST(a_shorter_recording_runs_no_step_that_it_has_lost)
{
    model longer;
    open_chains(HONE_MODE_CACHED, NULL, CHAINS_RIGHT);
    open_model(&longer, LAYERS - 1);
    record_layers(&longer.x, longer.weights, LAYERS);
    ck_assert_int_eq(plan_graph(0), 1);
    record_layers(&longer.x, longer.weights, LAYERS - 1);
    check_replays(&longer, (LAYERS - 1) * CALLS_A_LAYER);
    close_graph();
}
END_TEST

START_TEST(a_users_kernel_ends_a_chain)
{
    open_chains(HONE_MODE_CACHED, NULL, CHAINS_RIGHT);
    hone_tensor x = random_tensor(HONE_F32, SHAPE(WIDTH));
    double before[WIDTH], after[WIDTH];
    test_download(&x, before);
    for (int at = 0; at < 21; at++)
        assert_ok(at == 10 ? record_axpy(&x, 4, &x) : record_map("a * 2", &x, NULL, &x));
    ck_assert_int_eq(plan_graph(0), 3);
    replay();
    test_download(&x, after);
    for (int at = 0; at < WIDTH; at++)
        ck_assert_double_eq(after[at], before[at] * (1 << 22));
    close_graph();
}
END_TEST

START_TEST(more_buffers_than_a_launch_can_name_take_another_chain)
{
    enum { BUFFERS = HN_CHAIN_BUFFERS + 20 };
    static hone_tensor x[BUFFERS];
    open_chains(HONE_MODE_CACHED, NULL, CHAINS_RIGHT);
    for (int at = 0; at < BUFFERS; at++) {
        x[at] = test_upload(hone_dense(NULL, HONE_F32, SHAPE(1)), (double[]){0});
        if (at > 0)
            assert_ok(record_map("a + 1", &x[at - 1], NULL, &x[at]));
    }
    ck_assert_int_eq(plan_graph(0), 2);
    replay();
    for (int at = 0; at < BUFFERS; at++) {
        double value;
        test_download(&x[at], &value);
        ck_assert_double_eq(value, at);
        test_release(&x[at]);
    }
    close_graph();
}
END_TEST

/* Together they have many more groups than the device holds. */
START_TEST(chains_on_several_queues_share_the_device)
{
    enum { GRAPHS = 4 };
    model models[GRAPHS];
    hone_graph *graphs[GRAPHS];
    cl_command_queue queues[GRAPHS];
    open_chains(HONE_MODE_CACHED, NULL, CHAINS_RIGHT);
    for (int at = 0; at < GRAPHS; at++) {
        open_model(&models[at], 8 * LAYERS);
        ck_assert_int_eq(plan_graph(0), 1);
        graphs[at] = graph;
        queues[at] = clCreateCommandQueue(test_opencl()->context, test_opencl()->device, 0, NULL);
        assert_ok(hone_graph_create(runtime, &graph));
    }
    for (int at = 0; at < GRAPHS * REPLAYS; at++) {
        assert_ok(hone_graph_enqueue(graphs[at % GRAPHS], queues[at % GRAPHS], 0, NULL, NULL));
        clFlush(queues[at % GRAPHS]);
    }
    for (int at = 0; at < GRAPHS; at++) {
        ck_assert_int_eq(clFinish(queues[at]), CL_SUCCESS);
        check_result(&models[at]);
        hone_graph_destroy(graphs[at]);
        clReleaseCommandQueue(queues[at]);
    }
    close_graph();
}
END_TEST

static void record_increments(const hone_tensor *x)
{
    recorder = hone_graph_record(graph);
    for (int at = 0; at < INCREMENTS; at++)
        assert_ok(record_map("a + 1", x, NULL, x));
}

static int count_launches_of_increments(void)
{
    hone_tensor x = kept(test_upload(hone_dense(NULL, HONE_F32, SHAPE(1)), (double[]){0}));
    record_increments(&x);
    const int launches = plan_graph(0);
    double value;
    replay();
    test_download(&x, &value);
    ck_assert_double_eq(value, INCREMENTS);
    return launches;
}

START_TEST(a_chain_that_is_slow_or_wrong_or_does_not_build_is_tried_once_and_not_used)
{
    open_chains(HONE_MODE_CACHED, NULL, (chain_habit)_i);
    chain_builds = 0;
    for (int plan = 0; plan < 2; plan++)
        ck_assert_int_eq(count_launches_of_increments(), INCREMENTS);
    ck_assert_int_eq(chain_builds, 1);
    close_graph();
}
END_TEST

START_TEST(strict_mode_chains_only_what_the_cache_has_seen_pass)
{
    const char *path = test_path("chains.db");
    hone_graph_options strict = HONE_GRAPH_OPTIONS_INIT;
    strict.mode = HONE_MODE_STRICT;
    for (int process = 0; process < 2; process++) {
        open_chains(HONE_MODE_TUNE, path, CHAINS_RIGHT);
        hone_tensor x = random_tensor(HONE_F32, SHAPE(1));
        record_increments(&x);
        plan_graph(HONE_GRAPH_UNFUSED);
        assert_ok(hone_graph_plan(graph, &strict));
        ck_assert_uint_eq(hone_graph_get_info(graph)->launches, process ? 1 : INCREMENTS);
        ck_assert_int_eq(count_launches_of_increments(), 1);
        close_graph();
    }
}
END_TEST

/* A CPU's product takes local memory as an argument, and Hopper's has its own instructions. */
START_TEST(a_stand_in_serves_only_if_it_wins)
{
    static double shift[WIDTH][WIDTH], values[WIDTH];
    const bool wins = _i == CHAINS_RIGHT;
    open_chains(HONE_MODE_CACHED, NULL, (chain_habit)_i);
    for (int at = 0; at < WIDTH; at++) {
        values[at] = at;
        shift[(at + 1) % WIDTH][at] = 1;
    }
    const hone_tensor weights =
        kept(test_upload(hone_dense(NULL, HONE_F16, SHAPE(WIDTH, WIDTH)), shift[0]));
    hone_tensor x[2];
    for (int at = 0; at < 2; at++)
        x[at] = kept(test_upload(hone_dense(NULL, HONE_F16, SHAPE(1, WIDTH)), values));
    for (int at = 0; at < INCREMENTS; at++)
        assert_ok(hone_matmul(runtime, &x[at % 2], &weights, &x[1 - at % 2], RECORDED));
    ck_assert_int_eq(plan_graph(0), wins ? 1 : INCREMENTS);
    if (runtime->device->info.kind == HONE_DEVICE_CPU || runtime->device->info.nvidia_sm == 90)
        ck_assert_int_eq(strstr(printed(HONE_GRAPH_TEXT), "(forced)") != NULL, wins);
    replay();
    test_download(&x[0], values);
    for (int at = 0; at < WIDTH; at++)
        ck_assert_double_eq(values[at], (at + INCREMENTS) % WIDTH);
    close_graph();
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("chains");
    TCase *rows = test_case(suite, "rows");
    tcase_add_test(rows, a_chain_gives_the_same_bits_until_a_recording_differs);
    tcase_add_test(rows, a_shorter_recording_runs_no_step_that_it_has_lost);
    tcase_add_test(rows, a_users_kernel_ends_a_chain);
    tcase_add_test(rows, more_buffers_than_a_launch_can_name_take_another_chain);
    tcase_add_test(rows, chains_on_several_queues_share_the_device);
    TCase *verdicts = test_case(suite, "verdicts");
    tcase_add_loop_test(verdicts,
                        a_chain_that_is_slow_or_wrong_or_does_not_build_is_tried_once_and_not_used,
                        CHAINS_SLOW, CHAINS_REFUSED + 1);
    tcase_add_loop_test(verdicts, a_stand_in_serves_only_if_it_wins, CHAINS_RIGHT, CHAINS_SLOW + 1);
    tcase_add_test(verdicts, strict_mode_chains_only_what_the_cache_has_seen_pass);
    return suite;
}
