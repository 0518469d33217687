/* Keys that an earlier release tuned, and tuning on demand. */
#include "base/hash.h"
#include "cache/store.h"
#include "runtime/internal.h"
#include "support/files.h"
#include "support/opencl.h"

#include <hone/tune.h>
#include <stdlib.h>
#include <string.h>

typedef struct product {
    hone_tensor a, b, y;
    const hone_tensor *operands[4];
    hone_attr alpha;
    hone_call call;
} product;

static void make_product(product *made, int64_t side)
{
    made->a = made->b = made->y = hone_dense(NULL, HONE_F32, SHAPE(side, side));
    memcpy(made->operands, (const hone_tensor *[]){&made->a, &made->b, NULL, &made->y},
           sizeof made->operands);
    made->alpha = hone_real("alpha", 0.5);
    made->call = hone_make_call("matmul", made->operands, 4, &made->alpha, 1);
}

/* Under a bucket and a revision that this release does not have. */
static void store_old_winner(const char *path, const hone_call *call, const char *knobs)
{
    hone_runtime *runtime = test_runtime(HONE_MODE_CACHED, path);
    hone_problem problem;
    hn_key key;
    assert_ok(hn_problem_init(&problem, hn_registry_find(hn_runtime_registry(runtime), "matmul"),
                              call, NULL));
    hn_make_key(&problem, &key);
    key.revision--;
    strcpy(key.bucket, "form=old");
    key.id = hn_hash_text(hn_hash_int(hn_hash_text(0, key.op), key.revision), key.bucket);
    char *text = hn_problem_to_json(&problem);
    hone_cache_trial trial = {.variant = "tiled",
                              .knobs = knobs,
                              .problem = text,
                              .source = 1,
                              .status = HONE_TRIAL_PASSED,
                              .median_us = 1,
                              .cost = 1,
                              .samples = 1};
    hn_store_save_trial(hn_runtime_store(runtime), &key, hone_runtime_device(runtime), &trial);
    free(text);
    hone_destroy(runtime);
}

START_TEST(a_key_is_found_again_from_its_stored_problem)
{
    product tuned, same_bucket, other;
    make_product(&tuned, 24);
    make_product(&same_bucket, 28);
    make_product(&other, 64);
    const char *path = test_path(_i ? "gone.db" : "kept.db");
    store_old_winner(path, &tuned.call, _i ? "GROUP_M=4,GONE=1" : "GROUP_M=4,TILE_K=8");

    hone_runtime *runtime = test_runtime(HONE_MODE_STRICT, path);
    hone_plan *plan;
    assert_fails(hone_plan_create(runtime, &other.call, NULL, &plan), HONE_ERROR_NOT_TUNED,
                 "strict");
    assert_ok(hone_plan_create(runtime, &same_bucket.call, NULL, &plan));
    const hone_plan_info *info = hone_plan_get_info(plan);
    ck_assert_str_eq(hone_origin_name(info->origin), "stale");
    ck_assert_int_eq(strstr(info->knobs, "GROUP_M=4,GROUP_N=8,TILE_K=8") != NULL, _i == 0);
    hone_plan_destroy(plan);
    hone_destroy(runtime);
}
END_TEST

static bool count_passed(void *count, const hone_cache_trial *trial)
{
    *(int *)count += trial->status == HONE_TRIAL_PASSED;
    return true;
}

static uint64_t trials_of(hone_runtime *runtime)
{
    return hn_tuner_trials(hn_runtime_tuner(runtime));
}

START_TEST(tuning_on_demand_serves_a_strict_runtime)
{
    hone_runtime *runtime = test_runtime(HONE_MODE_STRICT, NULL);
    hone_tensor a = hone_dense(NULL, HONE_F32, SHAPE(100));
    hone_tensor y = a;
    hone_call call = hone_make_call("add", (const hone_tensor *[]){&a, &a, &y}, 3, NULL, 0);
    int passed = 0;
    assert_ok(hone_visit_trials(runtime, &call, count_passed, &passed));
    ck_assert_int_eq(passed, 0);

    assert_ok(hone_tune(runtime, &call, NULL));
    assert_ok(hone_visit_trials(runtime, &call, count_passed, &passed));
    ck_assert_int_gt(passed, 0);
    hone_plan *plan;
    assert_ok(hone_plan_create(runtime, &call, NULL, &plan));
    ck_assert_int_eq(hone_plan_get_info(plan)->origin, HONE_ORIGIN_EXACT);
    hone_plan_destroy(plan);

    uint64_t trials = trials_of(runtime);
    hone_tune_options options = HONE_TUNE_OPTIONS_INIT;
    assert_ok(hone_tune(runtime, &call, &options));
    ck_assert_uint_eq(trials_of(runtime), trials);
    options.flags = HONE_TUNE_FORCE;
    assert_ok(hone_tune(runtime, &call, &options));
    ck_assert_uint_gt(trials_of(runtime), trials);
    options.flags = 2;
    assert_fails(hone_tune(runtime, &call, &options), HONE_ERROR_ARGUMENT, "flags");
    hone_destroy(runtime);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("upgrade");
    TCase *tests = test_case(suite, "upgrade");
    tcase_add_loop_test(tests, a_key_is_found_again_from_its_stored_problem, 0, 2);
    tcase_add_test(tests, tuning_on_demand_serves_a_strict_runtime);
    return suite;
}
