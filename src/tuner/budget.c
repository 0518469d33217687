#include "budget.h"

#include "base/error.h"
#include "records.h"

#include <math.h>
#include <stdio.h>

enum { RENEWAL_SECONDS = 5 };

double hn_effort_budget(hone_effort effort, hone_device_kind kind)
{
    if (effort == HONE_EFFORT_EXHAUSTIVE)
        return INFINITY;
    if (effort == HONE_EFFORT_NORMAL)
        return kind == HONE_DEVICE_CPU ? 40 : 15;
    return kind == HONE_DEVICE_CPU ? 10 : 3;
}

double hn_spent(const hn_contest *contest)
{
    hn_trial_backend *backend = contest->backend;
    return backend->now(backend) - backend->waited(backend) - contest->uncounted;
}

static bool report_progress(hn_contest *contest)
{
    const hn_tune_request *request = contest->request;
    char key[HN_NAME_BYTES + HN_BUCKET_BYTES];
    (void)snprintf(key, sizeof key, "%s %s", request->key->op, request->key->bucket);
    const hn_record *leader = hn_leader(contest, NULL);
    const double spent = hn_spent(contest);
    const hone_progress progress = {
        .size = sizeof progress,
        .key = key,
        .variant = leader ? leader->candidate.variant->def.name : NULL,
        .trials = contest->trials,
        .fraction = fmin(1, spent / contest->budget),
        .seconds = spent,
        .best_us = leader ? leader->median_us : 0,
    };
    const double before = contest->backend->now(contest->backend);
    const bool go_on = request->progress(request->progress_user, &progress);
    contest->uncounted += contest->backend->now(contest->backend) - before;
    return go_on;
}

hone_status hn_tick(hn_contest *contest)
{
    const hn_tune_request *request = contest->request;
    if (request->progress && !report_progress(contest))
        return hn_fail(HONE_ERROR_CANCELLED, "%s: tuning was cancelled", request->key->op);

    const double now = contest->backend->now(contest->backend);
    if (now - contest->claimed_at > RENEWAL_SECONDS) {
        const hn_tuner *tuner = contest->tuner;
        (void)hn_store_claim(tuner->store, request->key, &tuner->device->info, HN_CLAIM_SECONDS);
        contest->claimed_at = now;
    }
    return HONE_OK;
}
