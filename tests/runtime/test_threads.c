/* `./dev sanitize` also runs this under ThreadSanitizer. */
#include "support/axpy.h"
#include "support/files.h"

#include <pthread.h>

enum { THREADS = 8, CALLS = 30 };

typedef struct worker {
    pthread_t thread;
    hone_runtime *runtime;
    pthread_barrier_t *start;
    const hone_plan *plan;
    axpy_call call;
    double factor;
    int right;
} worker;

static void *work(void *argument)
{
    worker *self = argument;
    pthread_barrier_wait(self->start);
    for (int at = 0; at < CALLS; at++) {
        self->call.factor.real = self->factor + at;
        hone_status status = at % 3 == 2 ? hone_plan_enqueue(self->plan, &self->call.call,
                                                             test_opencl()->queue, 0, NULL, NULL)
                                         : axpy_run(self->runtime, &self->call);
        self->right += status == HONE_OK && axpy_holds(&self->call, self->factor + at);
    }
    return NULL;
}

START_TEST(eight_threads_make_first_calls_on_one_runtime)
{
    hone_runtime *runtime = axpy_runtime((hone_mode)_i, test_path("cache.db"));
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, THREADS);
    worker workers[THREADS];
    for (int at = 0; at < THREADS; at++) {
        workers[at] = (worker){.runtime = runtime, .start = &start, .factor = 100 * at};
        axpy_open(&workers[at].call, (at % 2 ? 300 : 3000) + at / 2, 0);
    }
    hone_plan *plan;
    hone_plan_options options = HONE_PLAN_OPTIONS_INIT;
    options.variant = "staged";
    options.flags = HONE_PLAN_UNTUNED;
    assert_ok(hone_plan_create(runtime, &workers[0].call.call, &options, &plan));

    for (int at = 0; at < THREADS; at++) {
        workers[at].plan = plan;
        ck_assert_int_eq(pthread_create(&workers[at].thread, NULL, work, &workers[at]), 0);
    }
    for (int at = 0; at < THREADS; at++) {
        pthread_join(workers[at].thread, NULL);
        ck_assert_int_eq(workers[at].right, CALLS);
        axpy_close(&workers[at].call);
    }
    assert_ok(hone_background_wait(runtime, -1));
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_HITS) + hone_count(runtime, HONE_COUNT_MISSES),
                      THREADS * CALLS * 2 / 3);
    ck_assert_uint_le(hone_count(runtime, HONE_COUNT_SOURCE_BUILDS), 2);
    hone_plan_destroy(plan);
    hone_destroy(runtime);
    pthread_barrier_destroy(&start);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("threads");
    tcase_add_loop_test(test_case(suite, "threads"), eight_threads_make_first_calls_on_one_runtime,
                        HONE_MODE_TUNE, HONE_MODE_CACHED + 1);
    return suite;
}
