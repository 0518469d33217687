/* The correctness gate, on real kernels that are wrong in one way each. */
#include "base/text.h"
#include "support/axpy.h"
#include "support/personas.h"

#include <string.h>

static const char source[] =
    "kernel void scale(global float *x, long x_at, global float *y, long y_at, long y_stride,\n"
    "                  global float *scratch, long scratch_at, long length, int fault)\n"
    "{\n"
    "    long at = get_global_id(0);\n"
    "    if (at >= length || fault == 1 || (fault == 2 && at == length / 2 + 1))\n"
    "        return;\n"
    "    bool last = at == length - 1;\n"
    "    float value = x[x_at + at + (fault == 3 && last)];\n"
    "    if (fault == 4 && last) value *= 1.00001f;\n"
    "    if (fault == 5) value += 0 * scratch[scratch_at];\n"
    "    if (fault == 6 && at == length / 3) value = NAN;\n"
    "    y[y_at + at * y_stride] = value;\n"
    "    if (fault == 7 && last) y[y_at + at * y_stride + 1] = 0;\n"
    "    if (fault == 8 && at == 0) y[y_at - 1] = 0;\n"
    "    if (fault == 9 && at == 0 && y_stride > 1) y[y_at + 1] = 0;\n"
    "    if (fault == 10 && last) x[x_at + at] = 5;\n"
    "    if (fault == 11 && last) scratch[scratch_at + 64] = 0;\n"
    "}\n";

static const char *const complaints[] = {NULL,
                                         "not written",
                                         "not written",
                                         "y[100",
                                         "should be",
                                         "y[0]",
                                         "NaN",
                                         "past the end of y",
                                         "before the start of y",
                                         "in the gaps of y",
                                         "the input x",
                                         "outside its scratch"};

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    const hone_tensor *y = hone_operand(problem, AXPY_Y);
    hone_tensor scratch = hone_scratch(recipe, HONE_F32, SHAPE(64));
    hone_launch_1d(recipe, "scale", y->shape[0], 64);
    hone_arg_tensor(recipe, hone_operand(problem, AXPY_X));
    hone_arg_tensor(recipe, y);
    hone_arg_long(recipe, y->strides[0]);
    hone_arg_tensor(recipe, &scratch);
    hone_arg_long(recipe, y->shape[0]);
    hone_arg_int(recipe, knobs[0]);
    return true;
}

static const hone_knob knobs[] = {HONE_HOST_KNOB("FAULT", 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11),
                                  HONE_END};
static const hone_variant faulty = {.size = sizeof(hone_variant),
                                    .name = "faulty",
                                    .source = source,
                                    .knobs = knobs,
                                    .describe = describe};

static hn_verdict judge(hn_harness *harness, const hone_problem *problem, int fault)
{
    hn_candidate candidate = {problem->op->variants[0], .knobs = {fault}};
    hn_executable executable;
    hn_verdict verdict;
    persona_build(test_persona(0), &candidate, problem, &executable);
    assert_ok(hn_harness_check(harness, &executable, &verdict));
    return verdict;
}

/* The small output is checked whole, and the large one on a sample. */
START_TEST(each_fault_is_caught_and_does_not_spoil_the_next_check)
{
    int64_t length = _i ? 1000003 : 1003;
    hone_operator op = test_axpy;
    op.variants = (const hone_variant *const[]){&faulty, NULL};
    hn_registry *registry;
    assert_ok(hn_registry_create((const hone_operator *const[]){&op, NULL}, &registry));
    hone_tensor x = hone_dense(NULL, HONE_F32, 1, &length);
    hone_tensor y = hone_strided(NULL, HONE_F32, 1, &length, (int64_t[]){2}, 1);
    hone_call call = hone_make_call(op.name, (const hone_tensor *[]){&x, &y}, 2, NULL, 0);
    hone_problem problem;
    assert_ok(hn_problem_init(&problem, hn_registry_at(registry, 0), &call, NULL));

    hone_data *data;
    hn_harness *harness;
    assert_ok(hn_data_create(&problem, 1, &data));
    assert_ok(hn_harness_create(&test_persona(0)->device, test_persona(0)->stopwatch, data, NULL,
                                &harness));
    for (int fault = 1; fault < COUNT_OF(complaints); fault++) {
        hn_verdict verdict = judge(harness, &problem, fault);
        ck_assert_msg(!verdict.passed && hn_contains_any_case(verdict.reason, complaints[fault]),
                      "fault %d: %s", fault, verdict.reason);
        verdict = judge(harness, &problem, 0);
        ck_assert_msg(verdict.passed, "after fault %d: %s", fault, verdict.reason);
    }
    hn_harness_destroy(harness);
    hn_data_destroy(data);
    hn_registry_destroy(registry);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("gate");
    tcase_add_loop_test(test_case(suite, "gate"),
                        each_fault_is_caught_and_does_not_spoil_the_next_check, 0, 2);
    return suite;
}
