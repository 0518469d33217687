#include "worker.h"

#include "cases.h"
#include "common/case_data.h"
#include "common/session.h"
#include "message.h"
#include "os/file.h"
#include "private.h"
#include "scouts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Over at once, so that only the first candidate is tried. */
static const double CHECK_BUDGET_SECONDS = 1e-3;

static hn_channel parent;

typedef struct worker {
    const warm_options *options;
    hone_runtime *runtime;
    warm_scouts *scouts;
} worker;

static void tell(const worker *self, warm_message *message)
{
    message->trials = hone_count(self->runtime, HONE_COUNT_TRIALS);
    message->source_builds = hone_count(self->runtime, HONE_COUNT_SOURCE_BUILDS);
    if (!warm_send(parent, message))
        _Exit(HN_EXIT_FAILED);
}

static void tell_stage(void *user, hn_stage stage, bool begins, const hn_key *key,
                       const hone_cache_trial *trial)
{
    warm_message message = {.kind = begins ? WARM_SAY_BEGIN : WARM_SAY_END};
    message.trial = (warm_trial){.key = *key,
                                 .source = trial->source,
                                 .flags = trial->flags,
                                 .work = {trial->operations, trial->bytes},
                                 .stage = stage};
    WARM_COPY(message.trial.variant, trial->variant);
    WARM_COPY(message.trial.knobs, trial->knobs);
    WARM_COPY(message.problem, trial->problem);
    tell(user, &message);
}

static bool tell_progress(void *user, const hone_progress *progress)
{
    warm_message message = {.kind = WARM_SAY_PROGRESS, .progress = {progress->best_us}};
    tell(user, &message);
    return true;
}

static void store_ban(const worker *self, const warm_message *ban)
{
    const hone_cache_trial trial = {.size = sizeof trial,
                                    .variant = ban->trial.variant,
                                    .knobs = ban->trial.knobs,
                                    .problem = ban->problem,
                                    .reason = ban->trial.reason,
                                    .source = ban->trial.source,
                                    .operations = ban->trial.work.operations,
                                    .bytes = ban->trial.work.bytes,
                                    .status = ban->trial.status,
                                    .flags = ban->trial.flags};
    hn_store_save_trial(hn_runtime_store(self->runtime), &ban->trial.key,
                        hone_runtime_device(self->runtime), &trial);
}

static const hn_ranked *find_winner(const hn_tune_request *request, const hn_ranking *ranking)
{
    const hn_ranked *winner = ranking->entries;
    while (request->only_variant && winner->candidate.variant != request->only_variant &&
           winner + 1 < ranking->entries + ranking->count)
        winner++;
    return winner;
}

/* Even under a tuned key, this problem's operator steps may come to keys that are not. */
static hone_status tune_steps(const worker *self, const hn_tune_request *request,
                              const hn_candidate *winner)
{
    hone_recipe recipe;
    hn_executable steps = {0};
    if (!hn_describe(winner, request->problem, hone_runtime_device(self->runtime), &recipe))
        return HONE_OK;
    return hn_resolve_steps(request->problem, &recipe, &request->resolver, &steps);
}

static bool variant_ever_ran(const hn_entry *entry, uint64_t source)
{
    for (size_t i = 0; i < entry->trial_count; i++) {
        if (entry->trials[i].source == source && entry->trials[i].median_us > 0)
            return true;
    }
    return false;
}

/* Some knobs may well ask too much of a device; a variant that never runs has a mistake in it. */
static void note_rejected(const hn_entry *entry, const hone_cache_trial *trial, warm_result *result)
{
    const bool did_not_run =
        trial->status == HONE_TRIAL_BUILD_FAILED || trial->status == HONE_TRIAL_RUN_FAILED;
    const bool is_fault =
        did_not_run ? !variant_ever_ran(entry, trial->source) : trial->status > HONE_TRIAL_DROPPED;
    if (is_fault && result->rejected++ == 0)
        (void)snprintf(result->reason, sizeof result->reason, "%s%s%s: %s", trial->variant,
                       *trial->knobs ? " " : "", trial->knobs, trial->reason);
}

static void read_losers(const worker *self, const hn_tune_request *request, warm_result *result)
{
    hn_entry *entry = hn_store_load(hn_runtime_store(self->runtime), request->key,
                                    hone_runtime_device(self->runtime));
    for (size_t i = 0; entry && i < entry->trial_count; i++) {
        const hone_cache_trial *trial = &entry->trials[i];
        const hn_variant *variant = hn_find_variant(request->problem->op, trial->variant);
        if (!variant || variant->hash != trial->source)
            continue;
        note_rejected(entry, trial, result);
        if ((trial->flags & HONE_TRIAL_DEFAULT) && trial->status <= HONE_TRIAL_DROPPED &&
            result->default_us == 0 && strcmp(trial->problem, entry->trials[0].problem) == 0)
            result->default_us = trial->median_us;
    }
    hn_entries_free(entry);
}

static warm_outcome outcome_of(hone_status status)
{
    if (status == HONE_ERROR_TIMEOUT)
        return WARM_BUSY;
    return status == HONE_ERROR_OPENCL ? WARM_DEVICE_ERROR : WARM_FAILED;
}

static hone_status fulfil(const worker *self, const hn_tune_request *request, warm_result *result)
{
    hn_tuner *tuner = hn_runtime_tuner(self->runtime);
    const uint64_t trials_before = hn_tuner_trials(tuner);
    hn_ranking ranking;
    HN_TRY(hn_tune(tuner, request, &ranking));
    const hn_ranked *winner = find_winner(request, &ranking);
    HN_TRY(tune_steps(self, request, &winner->candidate));

    const bool did_work = ranking.search_seconds > 0 || hn_tuner_trials(tuner) > trials_before;
    if (did_work && hn_store_flush(hn_runtime_store(self->runtime)) != HONE_OK)
        return hn_fail(HONE_ERROR_CACHE, "the results were not saved: %s", hone_last_error());
    result->outcome = did_work ? WARM_TUNED : WARM_CACHED;
    result->seconds = ranking.search_seconds;
    result->is_cut_short = ranking.is_cut_short;
    result->median_us = winner->median_us;
    WARM_COPY(result->variant, winner->candidate.variant->def.name);
    hn_format_knobs(&winner->candidate, result->knobs);
    read_losers(self, request, result);
    return HONE_OK;
}

static void tune(worker *self, hn_case *item, const hone_problem *problem, const warm_order *order,
                 warm_result *result)
{
    const warm_options *options = self->options;
    hn_policy policy = hn_runtime_policy(self->runtime);
    policy.force = options->force && !order->is_retry;
    policy.resumes = true;
    policy.progress = tell_progress;
    policy.progress_user = self;

    const char *variant = *order->variant ? order->variant : options->variant;
    if (*order->variant)
        policy.budget_seconds = CHECK_BUDGET_SECONDS;

    hn_key key;
    hn_make_key(problem, &key);
    const hn_tune_request request = {
        .problem = problem,
        .key = &key,
        .effort = options->effort,
        .budget_seconds = policy.budget_seconds,
        .force = policy.force,
        .reopen = options->force,
        .resumes = true,
        .no_wait = true,
        .only_variant = variant ? hn_find_variant(problem->op, variant) : NULL,
        .resolver = hn_policy_resolver(&policy),
        .source = {hn_case_has_files(item) ? hn_load_case_files : NULL, item},
        .progress = tell_progress,
        .progress_user = self,
    };
    hn_tuner *tuner = hn_runtime_tuner(self->runtime);
    const int threads = self->scouts ? warm_scout_count(self->scouts) : (int)options->build_threads;
    hn_tuner_set_build_threads(tuner, order->builds_one_at_a_time ? 1 : threads);
    const hone_status status = fulfil(self, &request, result);
    if (status != HONE_OK) {
        result->outcome = outcome_of(status);
        WARM_COPY(result->reason, hone_last_error());
    }
}

static void obey(worker *self, const warm_message *order)
{
    warm_message reply = {.kind = WARM_SAY_RESULT, .result = {.outcome = WARM_FAILED}};
    hn_workload workload = {0};
    hone_problem problem;
    hn_fault fault;
    if (!warm_read_problem(&workload, self->runtime, "case", order->problem, &fault) ||
        !warm_case_problem(self->runtime, workload.cases[0], &problem, &fault))
        WARM_COPY(reply.result.reason, fault.text);
    else if (order->kind == WARM_SAY_BUILD)
        warm_scout_build(self->runtime, &problem, order->trial.variant, order->trial.knobs);
    else
        tune(self, workload.cases[0], &problem, &order->order, &reply.result);
    hn_workload_free(&workload);
    hone_save(self->runtime);
    tell(self, &reply);
}

int warm_work(const warm_options *options)
{
    static const char *const no_caches[] = {NULL};
    parent = hn_join_parent("tune-warm");

    hone_options settings = HONE_OPTIONS_INIT;
    settings.mode = HONE_MODE_TUNE;
    settings.effort = options->effort;
    settings.budget_seconds = options->budget;
    settings.seed = options->seed;
    if (options->check_report)
        settings.read_only_caches = no_caches;
    if (options->is_scout) {
        settings.cache_path = HONE_CACHE_IN_MEMORY;
        /* Whatever a scout has to say, the worker will say too. */
        hn_discard_output(stderr);
    }
    const hn_arguments arguments = {options->arguments.cache, options->worker_device, 0, NULL};
    hn_session session;
    const int status = hn_session_open(&session, &arguments, &settings, &options->extensions);
    if (status != HN_CLI_CONTINUE)
        return status;

    hn_store_be_patient(hn_runtime_store(session.runtime));
    worker self = {options, session.runtime,
                   options->is_scout ? NULL : warm_hire_scouts(options, session.runtime)};
    hn_tuner_set_watch(hn_runtime_tuner(self.runtime), (hn_watch){tell_stage, &self});
    warm_message message;
    while (warm_receive(parent, &message)) {
        if (message.kind == WARM_SAY_BAN)
            store_ban(&self, &message);
        else
            obey(&self, &message);
    }
    warm_dismiss_scouts(self.scouts);
    hn_session_close(&session);
    return HN_EXIT_DONE;
}
