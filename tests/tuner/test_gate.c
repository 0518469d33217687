/* Real kernels and the real check, under a clock by which the faulty ones are the fastest. */
#include "fake.h"
#include "runtime/internal.h"
#include "support/opencl.h"

#include <stdlib.h>

static hone_status (*real_time)(hn_trial_backend *, const hn_executable *, int, double *);

static hone_status flatter_the_faulty(hn_trial_backend *backend, const hn_executable *executable,
                                      int count, double *microseconds)
{
    const hone_status status = real_time(backend, executable, count, microseconds);
    for (int i = 0; i < count; i++)
        microseconds[i] = fake_is(&executable->nodes[0].candidate, "right") ? 100 : 1;
    return status;
}

static hone_status open_biased_lab(void *tuner, const hone_problem *problem,
                                   hn_trial_backend **backend)
{
    assert_ok(hn_open_device_backend(tuner, problem, backend));
    real_time = (*backend)->time;
    (*backend)->time = flatter_the_faulty;
    return HONE_OK;
}

START_TEST(a_fast_candidate_with_wrong_output_never_wins)
{
    static const char *const faulty[] = {"nothing", "half_only", "one_nan", "past_the_end",
                                         "spoils_input"};
    setenv("FAULTY_VARIANTS", "spoils_input,past_the_end,right,nothing,half_only,one_nan", 1);
    hone_runtime *runtime = test_runtime(HONE_MODE_TUNE, NULL);
    assert_ok(hone_plugin_v1(runtime));
    hn_tuner *tuner = hn_runtime_tuner(runtime);
    hn_tuner_set_backend(tuner, open_biased_lab, tuner);

    const hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(1000));
    const hone_tensor y = x;
    const hone_tensor *operands[] = {&x, &y};
    const hone_call call = hone_make_call("faulty.double", operands, 2, NULL, 0);
    static fake_world seen;
    const hn_operator *op = hn_registry_find(hn_runtime_registry(runtime), call.op);
    assert_ok(hn_problem_init(&seen.problem, op, &call, NULL));
    hn_make_key(&seen.problem, &seen.key);
    const hn_tune_request request = {&seen.problem, &seen.key, .effort = HONE_EFFORT_EXHAUSTIVE};
    assert_ok(hn_tune(tuner, &request, &seen.ranking));

    for (int i = 0; i < seen.ranking.count; i++)
        ck_assert(fake_is(&seen.ranking.entries[i].candidate, "right"));
    seen.store = hn_runtime_store(runtime);
    seen.device.info = *hone_runtime_device(runtime);
    for (int i = 0; i < COUNT_OF(faulty); i++)
        ck_assert_msg(fake_stored_status(&seen, faulty[i]) == HONE_TRIAL_WRONG, "%s", faulty[i]);
    ck_assert_int_eq(fake_stored_status(&seen, "right IDLE=1"), HONE_TRIAL_PASSED);
    hone_destroy(runtime);
}
END_TEST

void add_gate_tests(Suite *suite)
{
    tcase_add_test(test_case(suite, "gate"), a_fast_candidate_with_wrong_output_never_wins);
}
