/* The check before first use is quick only if a large problem has a small relative. */
#include "common/workload.h"
#include "device/capabilities.h"
#include "runtime/internal.h"
#include "support/opencl.h"
#include "verify/reshape.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct program {
    hone_device_info device;
    hn_candidate candidate;
    uint64_t hash;
} program;

static bool has_same_program(const void *user, const hone_problem *problem)
{
    const program *wanted = user;
    hone_recipe recipe;
    return hn_describe(&wanted->candidate, problem, &wanted->device, &recipe) &&
           hn_build_hash(&recipe) == wanted->hash;
}

static hone_device_info hopper(const hone_runtime *runtime)
{
    hone_device_info device = *hone_runtime_device(runtime);
    device.kind = HONE_DEVICE_GPU;
    device.compute_units = 132;
    device.max_group = device.max_items[0] = device.max_items[1] = 1024;
    device.local_bytes = 48 << 10;
    hn_set_nvidia_capabilities(&device, 90);
    device.max_buffer_bytes = INT64_C(20) << 30;
    return device;
}

static const char *const workloads[] = {"reduce", "softmax",   "pool", "combine",  "add",
                                        "matmul", "attention", "vsa",  "indexing", "norm"};

START_TEST(every_reference_case_has_a_small_relative)
{
    hone_runtime *runtime = test_runtime(HONE_MODE_CACHED, NULL);
    char path[4096];
    snprintf(path, sizeof path, "%s/bench/workloads/%s.json", getenv("HONE_SOURCE_DIR"),
             workloads[_i / 2]);
    hn_workload workload = {0};
    hn_fault fault;
    ck_assert_msg(hn_workload_read(&workload, runtime, (char *[]){path}, 1, NULL, &fault), "%s",
                  fault.text);
    ck_assert_uint_gt(workload.count, 0);
    for (size_t at = 0; at < workload.count; at++) {
        const hn_case *item = workload.cases[at];
        program wanted = {.device = _i % 2 ? hopper(runtime) : *hone_runtime_device(runtime)};
        hone_problem problem;
        hone_recipe recipe;
        assert_ok(hn_problem_init(&problem,
                                  hn_registry_find(hn_runtime_registry(runtime), item->op->name),
                                  &item->call, NULL));
        ck_assert(hn_default_candidate(&problem, &wanted.device, &wanted.candidate, &recipe));
        wanted.hash = hn_build_hash(&recipe);
        hn_shrink(&problem, 1.5e6, &(hn_shape_filter){has_same_program, &wanted});
        ck_assert_msg(hn_problem_size(&problem) < 4e7, "%s stays at %s", item->name,
                      hn_problem_to_json(&problem));
    }
    hn_workload_free(&workload);
    hone_destroy(runtime);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("shrinking");
    tcase_add_loop_test(test_case(suite, "shrinking"), every_reference_case_has_a_small_relative, 0,
                        2 * COUNT_OF(workloads));
    return suite;
}
