#include "base/error.h"
#include "budget.h"
#include "os/clock.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const double POLL_SECONDS = 0.05;

/* How long to wait for a live process that is tuning the same key, before tuning it too. */
static const double PATIENCE_SECONDS = 60;
static const double PATIENCE_BUDGETS = 4;

hone_status hn_tuner_create(const hn_device *device, struct hn_store *store,
                            hn_program_cache *programs, hn_log *log, uint32_t seed,
                            hn_tuner **tuner)
{
    hn_tuner *made = calloc(1, sizeof *made);
    if (!made)
        return hn_out_of_memory();
    made->device = device;
    made->store = store;
    made->programs = programs;
    made->log = log;
    made->seed = seed;
    hn_mutex_init(&made->linking);
    hn_tuner_set_backend(made, hn_open_device_backend, made);
    *tuner = made;
    return HONE_OK;
}

void hn_tuner_destroy(hn_tuner *tuner)
{
    if (!tuner)
        return;
    hn_stopwatch_destroy(tuner->spare_stopwatch);
    hn_forget_verdicts(tuner);
    hn_forget_links(tuner);
    hn_mutex_destroy(&tuner->linking);
    free(tuner);
}

uint64_t hn_tuner_trials(const hn_tuner *tuner)
{
    return atomic_load(&tuner->trials);
}

void hn_tuner_set_backend(hn_tuner *tuner, hn_backend_opener open, void *user)
{
    tuner->open_backend = open;
    tuner->backend_user = user;
}

void hn_tuner_set_watch(hn_tuner *tuner, hn_watch watch)
{
    tuner->watch = watch;
}

void hn_tuner_set_prebuilder(hn_tuner *tuner, hn_prebuilder prebuilder)
{
    tuner->prebuilder = prebuilder;
}

void hn_tuner_set_build_threads(hn_tuner *tuner, int threads)
{
    tuner->build_threads = threads;
}

static bool has_usable_trial(const hn_tune_request *request, const hn_entry *stored)
{
    for (size_t i = 0; i < stored->usable_count; i++) {
        hn_candidate candidate;
        if (hn_recognise(request->problem->op, &stored->trials[i], &candidate) &&
            (!request->only_variant || candidate.variant == request->only_variant))
            return true;
    }
    return false;
}

static bool has_had_its_time(const hn_tune_request *request, const hn_entry *stored)
{
    for (const hn_stored_search *search = stored->searches;
         search < stored->searches + stored->search_count; search++)
        if (!search->background && search->effort >= request->effort &&
            (!search->is_cut_short || search->seconds >= request->budget_seconds))
            return true;
    return false;
}

static bool is_settled(const hn_tune_request *request, const hn_entry *stored)
{
    return stored && !request->force && !request->reopen && has_usable_trial(request, stored) &&
           hn_covered_effort(stored, request->problem->op, request->only_variant,
                             request->background) >= request->effort &&
           (!request->resumes || has_had_its_time(request, stored));
}

static bool report_waiting(const hn_tune_request *request)
{
    char key[HN_NAME_BYTES + HN_BUCKET_BYTES];
    (void)snprintf(key, sizeof key, "%s %s", request->key->op, request->key->bucket);
    const hone_progress progress = {.size = sizeof progress, .key = key};
    return !request->progress || request->progress(request->progress_user, &progress);
}

static hone_status claim(hn_tuner *tuner, const hn_tune_request *request)
{
    const double patience = fmax(PATIENCE_SECONDS, PATIENCE_BUDGETS * request->budget_seconds);
    const double give_up_at = hn_seconds() + patience;
    const char *op = request->key->op;
    while (!hn_store_claim(tuner->store, request->key, &tuner->device->info, HN_CLAIM_SECONDS)) {
        if (request->no_wait)
            return hn_fail(HONE_ERROR_TIMEOUT, "%s: another process is tuning this key", op);
        if (!report_waiting(request))
            return hn_fail(HONE_ERROR_CANCELLED, "%s: tuning was cancelled", op);
        if (hn_seconds() > give_up_at)
            break;
        hn_sleep(POLL_SECONDS);
    }
    return HONE_OK;
}

static hone_status load_and_tune(hn_tuner *tuner, const hn_tune_request *request, double *seconds)
{
    hn_entry *stored = hn_store_load(tuner->store, request->key, &tuner->device->info);
    const hone_status status =
        is_settled(request, stored) ? HONE_OK : hn_run_contest(tuner, request, stored, seconds);
    hn_entries_free(stored);
    return status;
}

static hone_status tune_claimed(hn_tuner *tuner, const hn_tune_request *request, double *seconds)
{
    const hone_device_info *device = &tuner->device->info;
    if (request->force)
        (void)hn_store_lift_bans(tuner->store, request->key, device, false);
    const hone_status status = load_and_tune(tuner, request, seconds);
    /* Ctrl-C looks like a crash, so deaths alone must not leave a key with nothing. */
    if (status == HONE_ERROR_NO_CANDIDATE &&
        hn_store_lift_bans(tuner->store, request->key, device, true))
        return load_and_tune(tuner, request, seconds);
    return status;
}

static hone_status tune_unless_settled(hn_tuner *tuner, const hn_tune_request *request,
                                       double *seconds)
{
    hn_entry *stored = hn_store_load(tuner->store, request->key, &tuner->device->info);
    const bool settled = is_settled(request, stored);
    hn_entries_free(stored);
    if (settled)
        return HONE_OK;

    HN_TRY(claim(tuner, request));
    const hone_status status = tune_claimed(tuner, request, seconds);
    hn_store_release(tuner->store, request->key, &tuner->device->info);
    return status;
}

hone_status hn_tune(hn_tuner *tuner, const hn_tune_request *request, hn_ranking *ranking)
{
    hn_tune_request whole = *request;
    if (whole.effort == HONE_EFFORT_DEFAULT)
        whole.effort = HONE_EFFORT_QUICK;
    if (!(whole.budget_seconds > 0))
        whole.budget_seconds = hn_effort_budget(whole.effort, tuner->device->info.kind);

    *ranking = (hn_ranking){0};
    double seconds = 0;
    HN_TRY(tune_unless_settled(tuner, &whole, &seconds));
    hn_rank_exact(tuner, request->problem, request->key, ranking);
    ranking->search_seconds = seconds;
    if (ranking->count == 0)
        return hn_fail(HONE_ERROR_MEMORY, "%s: the results of tuning could not be kept",
                       request->key->op);
    return HONE_OK;
}
