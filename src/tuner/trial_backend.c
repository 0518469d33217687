#include "base/error.h"
#include "os/clock.h"
#include "state.h"
#include "verify/probe.h"
#include "verify/reshape.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_REPEATS = 2, MOST_REPEATS = 32 };

static const double REPEATING_SECONDS = 0.02;
static const double AFFORDABLE_SIZE = 3e8;  /* for the reference to compute a whole output */
static const double SPARE_BYTES = 32 << 20; /* two problems of this size may be in memory at once */

typedef struct device_backend {
    hn_trial_backend calls;
    hn_tuner *tuner;
    const hone_problem *problem;
    double opened_at;
    double waited_before;
    double setup_seconds;
    hn_stopwatch *stopwatch;
    hn_data_source source;
    bool is_unoffset;
    hn_executable reference; /* of no nodes, unless the operator has a reference variant */
    hone_data *data;
    hn_harness *harness; /* NULL while a large problem has made way for its relatives */
} device_backend;

static device_backend *inside(hn_trial_backend *backend)
{
    return (device_backend *)backend;
}

static double device_now(hn_trial_backend *backend)
{
    return hn_seconds() - inside(backend)->opened_at;
}

static double device_waited(hn_trial_backend *backend)
{
    return hn_stopwatch_waited_seconds(inside(backend)->stopwatch) - inside(backend)->waited_before;
}

static double own_seconds(device_backend *self)
{
    return device_now(&self->calls) - device_waited(&self->calls);
}

static hone_status device_build(hn_trial_backend *backend, const hn_candidate *candidate,
                                const hn_resolver *resolver, hn_executable *executable)
{
    const device_backend *self = inside(backend);
    return hn_build(self->tuner->programs, candidate, self->problem, resolver, executable);
}

static void device_keep(hn_trial_backend *backend, const hn_executable *executable,
                        double spare_seconds)
{
    const device_backend *self = inside(backend);
    hn_keep(self->tuner->programs, executable, spare_seconds);
    hn_note_passed(self->tuner, self->problem, executable);
}

static void device_release(hn_trial_backend *backend, hn_executable *executable)
{
    hn_release(inside(backend)->tuner->programs, executable);
}

static hone_status build_reference(device_backend *self, const hn_resolver *resolver)
{
    hn_candidate candidate;
    if (!self->problem->op->reference_variant)
        return HONE_OK;
    HN_TRY(hn_reference_candidate(self->problem, &self->tuner->device->info, &candidate));
    return device_build(&self->calls, &candidate, resolver, &self->reference);
}

static hn_prober prober_of(const device_backend *self, const hn_executable *executable)
{
    return (hn_prober){self->tuner->device,
                       self->stopwatch,
                       self->problem,
                       executable,
                       self->reference.count ? &self->reference : NULL,
                       self->tuner->seed};
}

static void tear_down(device_backend *self)
{
    hn_harness_destroy(self->harness);
    hn_data_destroy(self->data);
    self->harness = NULL;
    self->data = NULL;
}

static hone_status set_up(device_backend *self)
{
    if (self->harness)
        return HONE_OK;
    const double before = own_seconds(self);
    tear_down(self);
    HN_TRY((self->is_unoffset ? hn_data_create_unoffset
                              : hn_data_create)(self->problem, self->tuner->seed, &self->data));
    if (self->source.fill)
        HN_TRY(self->source.fill(self->source.user, self->data));
    HN_TRY(hn_harness_create(self->tuner->device, self->stopwatch, self->data,
                             prober_of(self, NULL).reference, &self->harness));
    self->setup_seconds = own_seconds(self) - before;
    return HONE_OK;
}

/* A library takes other paths at offset 0, and must be timed on those that will serve. The
 * examination of a thorough operator tries other offsets. */
static bool times_a_library(const device_backend *self, const hn_tune_request *request)
{
    const hn_operator *op = self->problem->op;
    for (int i = 0; op->is_thorough && i < op->variant_count; i++) {
        hn_candidate candidate;
        hone_recipe recipe;
        if (hn_is_library(op->variants[i]) && hn_competes(request, op->variants[i]) &&
            hn_variant_default(op->variants[i], self->problem, &self->tuner->device->info,
                               &candidate, &recipe))
            return true;
    }
    return false;
}

static hone_status device_prepare(hn_trial_backend *backend, const hn_tune_request *request)
{
    device_backend *self = inside(backend);
    self->source = request->source;
    self->is_unoffset = times_a_library(self, request);
    hn_stopwatch_set_keeper(self->stopwatch, request->keeper);
    HN_TRY(build_reference(self, &request->resolver));
    return set_up(self);
}

static void device_begin_turn(hn_trial_backend *backend)
{
    hn_stopwatch_begin_turn(inside(backend)->stopwatch);
}

static void device_end_turn(hn_trial_backend *backend)
{
    hn_stopwatch_end_turn(inside(backend)->stopwatch);
}

static hone_status device_run_for_check(hn_trial_backend *backend, const hn_executable *executable)
{
    HN_TRY(set_up(inside(backend)));
    HN_TRY(hn_harness_mend_inputs(inside(backend)->harness));
    return hn_harness_warm(inside(backend)->harness, executable);
}

static hone_status device_judge(hn_trial_backend *backend, hn_verdict *verdict)
{
    return hn_harness_judge(inside(backend)->harness, verdict);
}

static hone_status device_time(hn_trial_backend *backend, const hn_executable *executable,
                               int count, double *microseconds)
{
    device_backend *self = inside(backend);
    HN_TRY(set_up(self));
    HN_TRY(hn_harness_time(self->harness, executable, count, microseconds));
    if (hn_stopwatch_uses_host_clock(self->stopwatch) &&
        !atomic_exchange(&self->tuner->warned_of_clock, true))
        hn_log_message(self->tuner->log, HONE_LOG_WARNING, HN_HOST_CLOCK_WARNING);
    return HONE_OK;
}

static hone_status examine_unsampled(device_backend *self, const hn_executable *executable,
                                     const hn_executable *witness, hn_verdict *verdict)
{
    if (self->reference.count)
        witness = &self->reference;
    /* Candidates of one variant may share a mistake. */
    const bool is_independent =
        self->reference.count ||
        (witness && witness->nodes[0].candidate.variant != executable->nodes[0].candidate.variant);
    if (!is_independent && hn_problem_size(self->problem) <= AFFORDABLE_SIZE)
        return hn_harness_judge_whole(self->harness, verdict);
    return witness ? hn_harness_compare(self->harness, witness, verdict) : HONE_OK;
}

static hone_status examine_own_problem(device_backend *self, const hn_executable *executable,
                                       const hn_executable *witness, hn_verdict *verdict)
{
    HN_TRY(set_up(self));
    HN_TRY(hn_harness_check(self->harness, executable, verdict));
    if (verdict->passed && hn_harness_is_sampled(self->harness))
        HN_TRY(examine_unsampled(self, executable, witness, verdict));

    const double deadline = own_seconds(self) + REPEATING_SECONDS;
    for (int run = 0; verdict->passed && run < MOST_REPEATS &&
                      (run < FEWEST_REPEATS || own_seconds(self) < deadline);
         run++)
        HN_TRY(hn_harness_repeat(self->harness, executable, verdict));
    return HONE_OK;
}

static hone_status device_examine(hn_trial_backend *backend, const hn_executable *executable,
                                  const hn_examination *examination, hn_verdict *verdict)
{
    device_backend *self = inside(backend);
    const hn_prober prober = prober_of(self, executable);
    const double deadline = own_seconds(self) + examination->spare_seconds;
    const bool is_thorough = self->problem->op->is_thorough;
    *verdict = (hn_verdict){.passed = true};
    if (is_thorough)
        HN_TRY(hn_probe_widely(&prober, verdict));
    if (verdict->passed)
        HN_TRY(examine_own_problem(self, executable, examination->witness, verdict));

    /* An application's default is what it would run anyway, perhaps on this one shape alone. And
     * an operator that needs the user's own data may make no sense of other data. */
    const hn_variant *variant = executable->nodes[0].candidate.variant;
    const bool is_ours = variant->builtin && !hn_is_library(variant);
    if (!verdict->passed || (!is_thorough && (examination->is_default || self->source.fill)) ||
        (is_ours && own_seconds(self) + self->setup_seconds > deadline))
        return HONE_OK;
    if (hn_problem_work(self->problem).bytes > SPARE_BYTES)
        tear_down(self);
    const hone_status status = hn_probe_bucket(&prober, is_ours, verdict);
    /* No room for a relative, or a reference that fails on one, is not the candidate's fault. */
    return status == HONE_ERROR_MEMORY || status == HONE_ERROR_DEFINITION ? HONE_OK : status;
}

static hone_status device_estimate(hn_trial_backend *backend, const hn_executable *executable,
                                   double share, double *microseconds)
{
    const hn_prober prober = prober_of(inside(backend), executable);
    *microseconds = 0;
    return prober.problem->op->is_thorough ? hn_probe_time(&prober, share, microseconds) : HONE_OK;
}

static bool device_is_alive(hn_trial_backend *backend)
{
    const device_backend *self = inside(backend);
    return (!self->harness || hn_harness_reset(self->harness) == HONE_OK) &&
           hn_cl(clFinish(hn_stopwatch_queue(self->stopwatch)), "clFinish") == HONE_OK;
}

static void device_close(hn_trial_backend *backend)
{
    device_backend *self = inside(backend);
    tear_down(self);
    hn_release(self->tuner->programs, &self->reference);
    hn_stopwatch_set_keeper(self->stopwatch, (hn_turn_keeper){0});
    hn_stopwatch_destroy(atomic_exchange(&self->tuner->spare_stopwatch, self->stopwatch));
    free(self);
}

static const hn_trial_backend DEVICE_CALLS = {
    .now = device_now,
    .waited = device_waited,
    .build = device_build,
    .keep = device_keep,
    .release = device_release,
    .prepare = device_prepare,
    .begin_turn = device_begin_turn,
    .end_turn = device_end_turn,
    .run_for_check = device_run_for_check,
    .judge = device_judge,
    .time = device_time,
    .is_alive = device_is_alive,
    .close = device_close,
    .examine = device_examine,
    .estimate = device_estimate,
};

static hone_status open_backend(hn_tuner *tuner, const hone_problem *problem,
                                hn_trial_backend **backend)
{
    device_backend *self = malloc(sizeof *self);
    if (!self)
        return hn_out_of_memory();
    *self = (device_backend){DEVICE_CALLS, tuner, problem, .opened_at = hn_seconds()};

    self->stopwatch = atomic_exchange(&tuner->spare_stopwatch, NULL);
    const hone_status status =
        self->stopwatch ? HONE_OK : hn_stopwatch_create(tuner->device, &self->stopwatch);
    if (status != HONE_OK) {
        free(self);
        return status;
    }
    self->waited_before = hn_stopwatch_waited_seconds(self->stopwatch);
    *backend = &self->calls;
    return HONE_OK;
}

hone_status hn_open_device_backend(void *tuner, const hone_problem *problem,
                                   hn_trial_backend **backend)
{
    HN_TRY(hn_harness_fits(((hn_tuner *)tuner)->device, problem));
    return open_backend(tuner, problem, backend);
}

hone_status hn_probe_on_device(hn_tuner *tuner, const hone_problem *problem,
                               const hn_executable *executable, const hn_resolver *resolver,
                               hn_verdict *verdict)
{
    hn_trial_backend *backend;
    HN_TRY(open_backend(tuner, problem, &backend));
    hone_status status = build_reference(inside(backend), resolver);
    const hn_prober prober = prober_of(inside(backend), executable);
    if (status == HONE_OK)
        status = hn_probe_small(&prober, verdict);
    device_close(backend);
    return status;
}

hone_status hn_try_chain_on_device(hn_tuner *tuner, const hn_chain_trial *trial,
                                   hn_verdict *verdict)
{
    hn_trial_backend *backend;
    HN_TRY(open_backend(tuner, trial->problem, &backend));
    hn_prober prober = prober_of(inside(backend), trial->executable);
    prober.reference = trial->rival;
    const hone_status status = hn_probe_chain(&prober, trial, verdict);
    device_close(backend);
    return status;
}
