/* What an application that calls hone_sum sees when its cache is in trouble. */
#include "hazards.h"

#include "os/clock.h"

#include <hone/ops.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ROWS = 8, LENGTH = 64, RACERS = 8 };

/* Nothing here asserts, so that threads and children can use it. */
typedef struct application {
    cl_device_id device;
    cl_context context;
    hone_runtime *runtime;
} application;

static application start(const char *path, hone_mode mode, const char *beneath)
{
    const char *const read_only[] = {beneath, NULL};
    hone_options options = HONE_OPTIONS_INIT;
    options.cache_path = path;
    options.read_only_caches = read_only;
    options.mode = mode;
    options.budget_seconds = 1e-3; /* the fewest trials */
    options.log = record_warning;
    options.log_level = HONE_LOG_WARNING;

    application app = {0};
    if (hone_find_device(NULL, &app.device) == HONE_OK)
        app.context = clCreateContext(NULL, 1, &app.device, NULL, NULL, NULL);
    if (app.context)
        hone_create(app.context, app.device, &options, &app.runtime);
    return app;
}

static void stop(const application *app)
{
    hone_save(app->runtime);
    hone_destroy(app->runtime);
    clReleaseContext(app->context);
}

static uint64_t count(const application *app, hone_counter counter)
{
    return hone_count(app->runtime, counter);
}

/* A wrong result is HONE_ERROR_NO_CANDIDATE. */
static hone_status sum(const application *app)
{
    float values[ROWS * LENGTH];
    float expected[ROWS] = {0};
    uint64_t seed = 1;
    for (int at = 0; at < ROWS * LENGTH; at++) {
        values[at] = (float)hone_draw(&seed, -100, 100);
        expected[at / LENGTH] += values[at];
    }

    float sums[ROWS] = {0};
    cl_command_queue queue = clCreateCommandQueue(app->context, app->device, 0, NULL);
    cl_mem in = clCreateBuffer(app->context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    cl_mem out = clCreateBuffer(app->context, CL_MEM_COPY_HOST_PTR, sizeof sums, sums, NULL);
    const hone_tensor x = hone_dense(in, HONE_F32, 2, (int64_t[]){ROWS, LENGTH});
    const hone_tensor y = hone_dense(out, HONE_F32, 2, (int64_t[]){ROWS, 1});
    hone_status status = hone_sum(app->runtime, &x, HONE_AXIS(1), &y, queue, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof sums, sums, 0, NULL, NULL);
    clReleaseMemObject(in);
    clReleaseMemObject(out);
    clReleaseCommandQueue(queue);

    for (int row = 0; row < ROWS && status == HONE_OK; row++)
        status = sums[row] == expected[row] ? HONE_OK : HONE_ERROR_NO_CANDIDATE;
    return status;
}

static void tune_into(const char *path)
{
    const application app = start(path, HONE_MODE_TUNE, NULL);
    assert_ok(sum(&app));
    ck_assert_uint_gt(count(&app, HONE_COUNT_TRIALS), 0);
    stop(&app);
}

/* PoCL has no device unless it can write a cache of its own. Each user's tests share one. */
static void give_pocl_a_folder(void)
{
    char folder[1024];
    ck_assert_ptr_nonnull(getcwd(folder, sizeof folder - 32));
    snprintf(strrchr(folder, '/'), 32, "/pocl/%d", (int)geteuid());
    setenv("POCL_CACHE_DIR", folder, 1);
}

START_TEST(an_unusable_cache_costs_one_warning_and_no_result)
{
    const hazard *trouble = &hazards[_i];
    mkdir("../pocl", 0777);
    ck_assert_int_eq(chmod("../pocl", 0777), 0);
    trouble->set_up();
    give_pocl_a_folder();
    const uint64_t before = trouble->must_not_change ? hash_file(trouble->path) : 0;

    const application app = start(trouble->path, HONE_MODE_TUNE, NULL);
    assert_ok(sum(&app));
    const uint64_t trials = count(&app, HONE_COUNT_TRIALS);
    assert_ok(sum(&app));
    ck_assert(trials > 0 && count(&app, HONE_COUNT_TRIALS) == trials);
    stop(&app);
    assert_one_warning(trouble->warning);
    if (trouble->must_not_change)
        ck_assert_uint_eq(hash_file(trouble->path), before);
}

static double seconds_to_start_and_sum(void)
{
    const double began = hn_seconds();
    const application app = start("cache.db", HONE_MODE_TUNE, NULL);
    assert_ok(sum(&app));
    const double seconds = hn_seconds() - began;
    stop(&app);
    return seconds;
}

START_TEST(a_held_lock_delays_a_call_by_under_two_seconds)
{
    fill("cache.db", 1, 1);
    const pid_t holder = hold_lock("cache.db", _i ? "BEGIN EXCLUSIVE" : "BEGIN IMMEDIATE");
    tune_into("warm-up.db");
    const double locked = seconds_to_start_and_sum();
    assert_one_warning("lock");

    kill_child(holder);
    ck_assert_double_lt(locked - seconds_to_start_and_sum(), 2);
}

static void *sum_on_a_thread(void *app)
{
    return sum(app) == HONE_OK ? app : NULL;
}

START_TEST(eight_threads_make_first_calls_and_one_of_them_tunes)
{
    application app = start("cache.db", HONE_MODE_TUNE, NULL);
    pthread_t threads[RACERS];
    for (int at = 0; at < RACERS; at++)
        ck_assert_int_eq(pthread_create(&threads[at], NULL, sum_on_a_thread, &app), 0);
    for (int at = 0; at < RACERS; at++) {
        void *result = NULL;
        pthread_join(threads[at], &result);
        ck_assert_ptr_nonnull(result);
    }
    ck_assert_int_eq(count(&app, HONE_COUNT_TRIALS),
                     ask_sql("cache.db", "SELECT count(*) FROM trials"));
    stop(&app);
}

/* Says through the pipe whether it tuned. */
static void race(int report)
{
    const application app = start("cache.db", HONE_MODE_TUNE, NULL);
    const bool is_right = sum(&app) == HONE_OK;
    const char tuned = count(&app, HONE_COUNT_TRIALS) > 0;
    stop(&app);
    _exit(write(report, &tuned, 1) == 1 && is_right && warning_count == 0 ? 0 : 1);
}

START_TEST(eight_processes_start_on_a_missing_file_and_one_of_them_tunes)
{
    for (int round = 0; round < (test_is_full() ? 30 : 1); round++) {
        int reports[2];
        ck_assert_int_eq(pipe(reports), 0);
        pid_t racers[RACERS];
        for (int at = 0; at < RACERS; at++)
            if ((racers[at] = start_child()) == 0)
                race(reports[1]);

        int tuners = 0;
        for (int at = 0; at < RACERS; at++) {
            char tuned = 0;
            assert_child_succeeds(racers[at]);
            ck_assert_int_eq(read(reports[0], &tuned, 1), 1);
            tuners += tuned;
        }
        ck_assert_int_eq(tuners, 1);
        close(reports[0]);
        close(reports[1]);
        ck_assert_int_eq(unlink("cache.db"), 0);
    }
}

/* Copies the cache through an export in which each `before` has become `after`, so that every
 * checksum is right. */
static void copy_with_edits(const char *from, const char *to, const char *before, const char *after)
{
    hone_cache *cache = NULL;
    char *text = NULL;
    assert_ok(hone_cache_open(from, 0, &cache));
    assert_ok(hone_cache_export(cache, NULL, HONE_CACHE_WITH_BINARIES, &text, NULL));
    hone_cache_close(cache);

    char *edited = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&edited, &length);
    const char *rest = text;
    for (const char *found; (found = strstr(rest, before)); rest = found + strlen(before))
        fprintf(stream, "%.*s%s", (int)(found - rest), rest, after);
    ck_assert_ptr_ne(rest, text);
    fputs(rest, stream);
    fclose(stream);

    assert_ok(hone_cache_open(to, HONE_CACHE_CREATE, &cache));
    assert_ok(hone_cache_import(cache, edited, length, HONE_CACHE_WITH_BINARIES, NULL));
    hone_cache_close(cache);
    hone_cache_free_text(text);
    free(edited);
}

START_TEST(a_stored_candidate_that_this_release_lacks_is_a_miss)
{
    tune_into("tuned.db");
    /* Each edit applies to every trial that has knobs, so the others go. */
    run_sql("tuned.db",
            "DELETE FROM trials WHERE knobs = ''; DELETE FROM searches WHERE knobs = ''");
    const char *const edits[][2] = {
        {"\"variant\": \"", "\"variant\": \"unknown"},
        {"\"knobs\": \"", "\"knobs\": \"UNLISTED=1,"},
        {"\", \"status\"", "777\", \"status\""}, /* the end of the last knob's value */
        {"\"reason\"", "\"reason\""},
    };
    for (int at = 0; at < COUNT_OF(edits); at++) {
        unlink("edited.db");
        copy_with_edits("tuned.db", "edited.db", edits[at][0], edits[at][1]);
        const bool is_unchanged = strcmp(edits[at][0], edits[at][1]) == 0;
        const application strict = start("edited.db", HONE_MODE_STRICT, NULL);
        ck_assert_int_eq(sum(&strict), is_unchanged ? HONE_OK : HONE_ERROR_NOT_TUNED);
        stop(&strict);
    }
}

START_TEST(a_damaged_binary_is_rebuilt_and_replaced)
{
    tune_into("cache.db");
    run_sql("cache.db", "UPDATE binaries SET data = substr(data, 1, length(data) / 2)");
    for (int run = 0; run < 2; run++) {
        const application app = start("cache.db", HONE_MODE_STRICT, NULL);
        assert_ok(sum(&app));
        ck_assert_int_eq(count(&app, HONE_COUNT_SOURCE_BUILDS) > 0, run == 0);
        stop(&app);
    }
    assert_one_warning("damaged");
}

static bool count_miss(void *total, const hone_cache_miss *miss)
{
    *(uint64_t *)total += strstr(miss->problem, "[8,64]") ? miss->count : 0;
    return true;
}

START_TEST(a_miss_is_recorded_and_a_shipped_cache_then_serves_it)
{
    application app = start("own.db", HONE_MODE_CACHED, NULL);
    for (int call = 0; call < 3; call++)
        assert_ok(sum(&app));
    stop(&app);

    hone_cache *cache = NULL;
    uint64_t missed = 0;
    assert_ok(hone_cache_open("own.db", 0, &cache));
    assert_ok(hone_cache_visit_misses(cache, NULL, count_miss, &missed));
    hone_cache_close(cache);
    ck_assert_uint_eq(missed, 3);

    tune_into("shipped.db");
    const uint64_t before = hash_file("shipped.db");
    app = start("new-user.db", HONE_MODE_STRICT, "shipped.db");
    assert_ok(sum(&app));
    ck_assert(count(&app, HONE_COUNT_TRIALS) == 0 && count(&app, HONE_COUNT_SOURCE_BUILDS) == 0);
    stop(&app);
    ck_assert(hash_file("shipped.db") == before && warning_count == 0);
}

Suite *test_suite(void)
{
    /* PoCL runs code from its folder, which a file system in memory may forbid. */
    setenv("TMPDIR", "/tmp", 0);

    Suite *suite = suite_create("cache operators");
    TCase *tests = cache_case(suite, "operators");
    tcase_add_loop_test(tests, an_unusable_cache_costs_one_warning_and_no_result, 0, HAZARD_COUNT);
    tcase_add_loop_test(tests, a_held_lock_delays_a_call_by_under_two_seconds, 0, 2);
    tcase_add_test(tests, eight_threads_make_first_calls_and_one_of_them_tunes);
    tcase_add_test(tests, eight_processes_start_on_a_missing_file_and_one_of_them_tunes);
    tcase_add_test(tests, a_stored_candidate_that_this_release_lacks_is_a_miss);
    tcase_add_test(tests, a_damaged_binary_is_rebuilt_and_replaced);
    tcase_add_test(tests, a_miss_is_recorded_and_a_shipped_cache_then_serves_it);
    return suite;
}
