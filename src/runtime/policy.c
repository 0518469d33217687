#include "policy.h"

#include "base/error.h"
#include "runtime.h"

static hone_status tune_alone(const hn_policy *policy, hn_memo *memo, const hone_problem *problem)
{
    hone_runtime *runtime = policy->runtime;
    hn_tune_request request = {.problem = problem,
                               .key = &memo->key,
                               .effort = policy->effort,
                               .budget_seconds = policy->budget_seconds,
                               .background = policy->background,
                               .force = policy->force && !atomic_exchange(&memo->forced, true),
                               .resumes = policy->resumes,
                               .keeper = policy->keeper,
                               .source = policy->source,
                               .resolver = {policy->resolve, (void *)policy},
                               .progress = policy->progress,
                               .progress_user = policy->progress_user};
    hn_ranking ranking;
    hone_status status = hn_tune(runtime->tuner, &request, &ranking);
    if (status == HONE_ERROR_MEMORY) {
        if (!atomic_exchange(&memo->too_large, true))
            hn_log_message(&runtime->log, HONE_LOG_WARNING, "%s; %s %s runs untuned",
                           hone_last_error(), memo->key.op, memo->key.bucket);
        return HONE_OK;
    }
    HN_TRY(status);
    /* Whatever the cache now says, this process has spent the effort. */
    if (ranking.effort < policy->effort)
        ranking.effort = policy->effort;
    HN_TRY(hn_set_route(&runtime->memos, &memo->exact, &ranking));
    memo->is_stale = false;
    return HONE_OK;
}

hone_status hn_tune_memo(const hn_policy *policy, hn_memo *memo, const hone_problem *problem)
{
    hone_runtime *runtime = policy->runtime;
    hn_recursive_mutex_lock(&runtime->tuning);
    hone_status status = tune_alone(policy, memo, problem);
    hn_recursive_mutex_unlock(&runtime->tuning);
    return status;
}
