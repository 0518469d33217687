#include "base/error.h"
#include "os/clock.h"
#include "state.h"

#include <stdlib.h>

typedef struct device_backend {
    hn_trial_backend calls;
    hn_tuner *tuner;
    const hone_problem *problem;
    double opened_at;
    double waited_before;
    hn_stopwatch *stopwatch;
    hone_data *data;
    hn_harness *harness;
} device_backend;

static device_backend *inside(hn_trial_backend *backend)
{
    return (device_backend *)backend;
}

static double lab_now(hn_trial_backend *backend)
{
    return hn_seconds() - inside(backend)->opened_at;
}

static double lab_waited(hn_trial_backend *backend)
{
    return hn_stopwatch_waited_seconds(inside(backend)->stopwatch) - inside(backend)->waited_before;
}

static hone_status lab_build(hn_trial_backend *backend, const hn_candidate *candidate,
                             const hn_resolver *resolver, hn_executable *executable)
{
    const device_backend *self = inside(backend);
    return hn_build(self->tuner->programs, candidate, self->problem, resolver, executable);
}

static void lab_keep(hn_trial_backend *backend, const hn_executable *executable)
{
    hn_keep(inside(backend)->tuner->programs, executable);
}

static void lab_release(hn_trial_backend *backend, hn_executable *executable)
{
    hn_release(inside(backend)->tuner->programs, executable);
}

static hone_status create_harness(device_backend *self, const hn_executable *reference)
{
    return hn_harness_create(self->tuner->device, self->stopwatch, self->data, reference,
                             &self->harness);
}

static hone_status create_rig_with_reference(device_backend *self, const hn_resolver *resolver)
{
    const hn_operator *op = self->problem->op;
    hn_candidate candidate;
    hone_recipe recipe;
    if (!hn_variant_default(op->reference_variant, self->problem, &self->tuner->device->info,
                            &candidate, &recipe))
        return hn_fail(HONE_ERROR_DEFINITION, "%s: its reference variant refuses this problem",
                       op->def.name);

    hn_executable reference;
    HN_TRY(lab_build(&self->calls, &candidate, resolver, &reference));
    const hone_status status = create_harness(self, &reference);
    lab_release(&self->calls, &reference);
    return status;
}

static hone_status lab_prepare(hn_trial_backend *backend, const hn_resolver *resolver)
{
    device_backend *self = inside(backend);
    HN_TRY(hn_data_create(self->problem, self->tuner->seed, &self->data));
    if (self->problem->op->reference_variant)
        return create_rig_with_reference(self, resolver);
    return create_harness(self, NULL);
}

static void lab_begin_turn(hn_trial_backend *backend)
{
    hn_stopwatch_begin_turn(inside(backend)->stopwatch);
}

static void lab_end_turn(hn_trial_backend *backend)
{
    hn_stopwatch_end_turn(inside(backend)->stopwatch);
}

static hone_status lab_run_for_check(hn_trial_backend *backend, const hn_executable *executable)
{
    HN_TRY(hn_harness_mend_inputs(inside(backend)->harness));
    return hn_harness_warm(inside(backend)->harness, executable);
}

static hone_status lab_judge(hn_trial_backend *backend, hn_verdict *verdict)
{
    return hn_harness_judge(inside(backend)->harness, verdict);
}

static hone_status lab_time(hn_trial_backend *backend, const hn_executable *executable, int count,
                            double *microseconds)
{
    return hn_harness_time(inside(backend)->harness, executable, count, microseconds);
}

static bool lab_is_alive(hn_trial_backend *backend)
{
    const device_backend *self = inside(backend);
    return hn_harness_reset(self->harness) == HONE_OK &&
           hn_cl(clFinish(hn_stopwatch_queue(self->stopwatch)), "clFinish") == HONE_OK;
}

static void lab_close(hn_trial_backend *backend)
{
    device_backend *self = inside(backend);
    if (self->harness)
        hn_harness_destroy(self->harness);
    if (self->data)
        hn_data_destroy(self->data);
    hn_stopwatch *displaced = atomic_exchange(&self->tuner->spare_stopwatch, self->stopwatch);
    if (displaced)
        hn_stopwatch_destroy(displaced);
    free(self);
}

static const hn_trial_backend DEVICE_CALLS = {
    .now = lab_now,
    .waited = lab_waited,
    .build = lab_build,
    .keep = lab_keep,
    .release = lab_release,
    .prepare = lab_prepare,
    .begin_turn = lab_begin_turn,
    .end_turn = lab_end_turn,
    .run_for_check = lab_run_for_check,
    .judge = lab_judge,
    .time = lab_time,
    .is_alive = lab_is_alive,
    .close = lab_close,
};

hone_status hn_open_device_backend(void *tuner, const hone_problem *problem,
                                   hn_trial_backend **backend)
{
    hn_tuner *owner = tuner;
    HN_TRY(hn_harness_fits(owner->device, problem));
    device_backend *self = malloc(sizeof *self);
    if (!self)
        return hn_out_of_memory();
    *self = (device_backend){DEVICE_CALLS, owner, problem, .opened_at = hn_seconds()};

    self->stopwatch = atomic_exchange(&owner->spare_stopwatch, NULL);
    const hone_status status =
        self->stopwatch ? HONE_OK : hn_stopwatch_create(owner->device, &self->stopwatch);
    if (status != HONE_OK) {
        free(self);
        return status;
    }
    self->waited_before = hn_stopwatch_waited_seconds(self->stopwatch);
    *backend = &self->calls;
    return HONE_OK;
}

bool hn_passes_check(hn_trial_backend *backend, const hn_candidate *candidate,
                     const hn_resolver *resolver, bool *is_prepared)
{
    hn_executable executable;
    if (backend->build(backend, candidate, resolver, &executable) != HONE_OK)
        return false;
    *is_prepared = *is_prepared || backend->prepare(backend, resolver) == HONE_OK;
    hn_verdict verdict = {0};
    const bool passed = *is_prepared && backend->run_for_check(backend, &executable) == HONE_OK &&
                        backend->judge(backend, &verdict) == HONE_OK && verdict.passed;
    if (passed)
        backend->keep(backend, &executable);
    backend->release(backend, &executable);
    return passed;
}
