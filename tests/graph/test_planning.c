/* Modes, budgets and progress, and what a planned graph prints. */
#include "fixture.h"
#include "support/files.h"

#include <cjson/cJSON.h>
#include <stdio.h>
#include <string.h>

/* Three keys, of which the last is the costliest and the first is met twice. */
static void record_three_keys(void)
{
    static const int64_t lengths[] = {64, 4096, 64, 1 << 20};
    for (int at = 0; at < COUNT_OF(lengths); at++) {
        hone_tensor x = random_tensor(HONE_F32, 1, &lengths[at]);
        assert_ok(record_axpy(&x, 2, &x));
    }
}

typedef struct watcher {
    double fraction;
    bool went_back;
    int keys;
    char first_key[256];
    char last_key[256];
    bool cancels;
} watcher;

static bool watch(void *user, const hone_progress *progress)
{
    watcher *self = user;
    self->went_back |= progress->fraction < self->fraction - 1e-9;
    self->fraction = progress->fraction;
    if (strcmp(self->last_key, progress->key) != 0 && self->keys++ == 0)
        snprintf(self->first_key, sizeof self->first_key, "%s", progress->key);
    snprintf(self->last_key, sizeof self->last_key, "%s", progress->key);
    return !self->cancels;
}

static hone_status plan_watched(watcher *watching, double budget_seconds)
{
    hone_graph_options options = HONE_GRAPH_OPTIONS_INIT;
    options.budget_seconds = budget_seconds;
    options.progress = watch;
    options.progress_user = watching;
    return hone_graph_plan(graph, &options);
}

START_TEST(each_key_is_tuned_once_and_the_costliest_first)
{
    watcher watching = {0}, again = {0};
    open_graph(HONE_MODE_TUNE, NULL);
    record_three_keys();
    assert_ok(plan_watched(&watching, _i * 600));
    ck_assert_int_eq(watching.keys, 3);
    ck_assert_ptr_nonnull(strstr(watching.first_key, "1048576"));
    ck_assert(!watching.went_back);
    ck_assert(watching.fraction > 0.66 && watching.fraction <= 1);
    assert_ok(plan_watched(&again, 0));
    ck_assert_int_eq(again.keys, 0);
    close_graph();
}
END_TEST

START_TEST(keys_that_the_budget_does_not_reach_are_misses)
{
    watcher watching = {0};
    open_graph(HONE_MODE_TUNE, NULL);
    record_three_keys();
    assert_ok(plan_watched(&watching, 1e-4));
    ck_assert_int_le(watching.keys, 1);
    ck_assert_uint_ge(hone_count(runtime, HONE_COUNT_MISSES), 2);
    replay();
    close_graph();
}
END_TEST

START_TEST(the_callback_cancels_the_whole_graph)
{
    watcher watching = {.cancels = true};
    open_graph(HONE_MODE_TUNE, NULL);
    record_three_keys();
    assert_fails(plan_watched(&watching, 0), HONE_ERROR_CANCELLED, "call 3");
    ck_assert_int_eq(watching.keys, 1);
    close_graph();
}
END_TEST

START_TEST(strict_mode_names_the_first_miss_and_counts_each_problem_once)
{
    open_graph(HONE_MODE_STRICT, test_path("cache.db"));
    record_three_keys();
    assert_fails(hone_graph_plan(graph, NULL), HONE_ERROR_NOT_TUNED, "call 0: test.axpy");
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_MISSES), 3);
    assert_ok(hone_graph_plan(
        graph, &(hone_graph_options){sizeof(hone_graph_options), .mode = HONE_MODE_TUNE}));
    close_graph();

    open_graph(HONE_MODE_STRICT, test_path("cache.db"));
    record_three_keys();
    plan_graph(0);
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_SOURCE_BUILDS), 0);
    close_graph();
}
END_TEST

static void ignore(void *user, const char *text)
{
}

START_TEST(it_prints_what_it_fused_and_what_each_launch_took)
{
    open_graph(HONE_MODE_CACHED, NULL);
    hone_tensor x = random_tensor(HONE_F32, SHAPE(1001)), between = temporary(SHAPE(1001));
    assert_ok(record_map("a * a", &x, NULL, &between));
    assert_ok(hone_add(runtime, &between, &x, &between, RECORDED));
    assert_ok(record_axpy(&between, 2, &x));
    plan_graph(0);
    const char *text = printed(HONE_GRAPH_TEXT);
    ck_assert_msg(strstr(text, "0 map + 1 add\n") && strstr(text, "a*a+a") &&
                      strstr(text, "staged") && strstr(text, "3 calls in 3 launches") &&
                      !strstr(text, " us\n"),
                  "%s", text);
    assert_fails(hone_graph_print(graph, HONE_GRAPH_TRACE, ignore, NULL), HONE_ERROR_ARGUMENT,
                 "hone_graph_profile");

    assert_ok(hone_graph_profile(graph, test_opencl()->queue));
    ck_assert_ptr_nonnull(strstr(printed(HONE_GRAPH_TEXT), " us\n"));
    cJSON *trace = cJSON_Parse(printed(HONE_GRAPH_TRACE));
    const cJSON *events = cJSON_GetObjectItem(trace, "traceEvents"), *event;
    ck_assert_int_eq(cJSON_GetArraySize(events), 3);
    double end = 0;
    cJSON_ArrayForEach(event, events)
    {
        double start = cJSON_GetObjectItem(event, "ts")->valuedouble;
        ck_assert_double_ge(start, end - 1e-3);
        end = start + cJSON_GetObjectItem(event, "dur")->valuedouble;
    }
    ck_assert_double_gt(end, 0);
    cJSON_Delete(trace);
    close_graph();
}
END_TEST

static hone_status copy(void *user, const hone_problem *problem, const int32_t *knobs,
                        const cl_mem *buffers, const hone_tensor *scratch, cl_command_queue queue)
{
    const hone_tensor *x = hone_operand(problem, AXPY_X), *y = hone_operand(problem, AXPY_Y);
    cl_int code =
        clEnqueueCopyBuffer(queue, buffers[AXPY_X], buffers[AXPY_Y], x->offset * sizeof(float),
                            y->offset * sizeof(float), x->shape[0] * sizeof(float), 0, NULL, NULL);
    return code == CL_SUCCESS ? HONE_OK : HONE_ERROR_OPENCL;
}

static bool describe_copy(void *user, const hone_problem *problem, const int32_t *knobs,
                          hone_recipe *recipe)
{
    hone_step_library(recipe, copy, NULL);
    return true;
}

START_TEST(a_library_is_called_in_its_turn)
{
    static const hone_variant library = {.size = sizeof library,
                                         .name = "library",
                                         .describe = describe_copy,
                                         .flags = HONE_VARIANT_LIBRARY};
    static const hone_variant *const variants[] = {&library, NULL};
    hone_operator copier = test_axpy;
    copier.name = "test.copy";
    copier.variants = variants;
    axpy_call call;
    open_graph(HONE_MODE_TUNE, NULL);
    assert_ok(hone_register_operator(runtime, &copier));
    axpy_open(&call, 100000, 0);
    hone_tensor first = temporary(1, call.x.shape), second = temporary(1, call.x.shape);
    hone_call copying =
        hone_make_call("test.copy", (const hone_tensor *[]){&first, &second}, 2, NULL, 0);
    assert_ok(record_axpy(&call.x, 2, &first));
    assert_ok(hone_run(runtime, &copying, RECORDED));
    assert_ok(record_axpy(&second, 3, &call.y));
    hone_graph_options options = HONE_GRAPH_OPTIONS_INIT;
    options.effort = HONE_EFFORT_NORMAL;
    assert_ok(hone_graph_plan(graph, &options));

    cl_command_queue queue =
        clCreateCommandQueue(test_opencl()->context, test_opencl()->device,
                             _i ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0, NULL);
    cl_event done;
    assert_ok(hone_graph_enqueue(graph, queue, 0, NULL, &done));
    clWaitForEvents(1, &done);
    ck_assert(axpy_holds(&call, 6));
    assert_ok(hone_graph_profile(graph, queue));
    ck_assert_ptr_nonnull(strstr(printed(HONE_GRAPH_TEXT), "library: "));
    clReleaseEvent(done);
    clReleaseCommandQueue(queue);
    axpy_close(&call);
    close_graph();
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("graph planning");
    TCase *tests = test_case(suite, "planning");
    tcase_add_loop_test(tests, each_key_is_tuned_once_and_the_costliest_first, 0, 2);
    tcase_add_test(tests, keys_that_the_budget_does_not_reach_are_misses);
    tcase_add_test(tests, the_callback_cancels_the_whole_graph);
    tcase_add_test(tests, strict_mode_names_the_first_miss_and_counts_each_problem_once);
    tcase_add_test(tests, it_prints_what_it_fused_and_what_each_launch_took);
    tcase_add_loop_test(tests, a_library_is_called_in_its_turn, 0, 2);
    return suite;
}
