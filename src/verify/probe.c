#include "probe.h"

#include "base/error.h"
#include "base/hash.h"
#include "problem/key.h"
#include "reshape.h"

#include <math.h>
#include <stdio.h>

enum { RANDOM_PROBES = 16 };

/* In units of hn_problem_size. The first has a few tiles, and the second a few lines. */
static const double SMALL_SIZE = 1.5e6;
static const double HARD_SIZE = 2e5;
static const double LARGEST_HARD_SIZE = 1e7; /* where tuning has time for more */

/* Rounding up may not take tuning's memory far past that of its own problem. */
static const double ROUND_GROWTH = 1.15;
static const double ROUND_BYTES = 32 << 20;

/* Of the usual sample, for programs that fit no small problem. */
static const double SMALL_EFFORT = 0.1;
static const double HARD_EFFORT = 0.02;
static const double BUCKET_EFFORT = 0.25;

typedef struct probe {
    hn_hardship hardship;
    int surroundings; /* a sign, or 0 for NaN */
    bool is_unoffset;
    double effort;
} probe;

static bool runs(const hn_device *device, const hn_executable *executable,
                 const hone_problem *problem)
{
    hone_recipe recipe;
    int64_t scratch_bytes;
    return hn_prepare(device, executable, problem, &recipe, &scratch_bytes) == HONE_OK;
}

static bool has_same_programs(const void *user, const hone_problem *problem)
{
    const hn_prober *prober = user;
    return runs(prober->device, prober->executable, problem) &&
           (!prober->reference || runs(prober->device, prober->reference, problem));
}

static bool has_same_bucket(const void *user, const hone_problem *problem)
{
    const hn_prober *prober = user;
    return !hn_problem_has_empty_operand(problem) &&
           hn_bucket_hash(problem) == hn_bucket_hash(prober->problem) &&
           has_same_programs(user, problem);
}

static void explain(const hone_problem *problem, probe how, hn_verdict *verdict)
{
    static const char *const inputs[] = {"",
                                         " with large values",
                                         " with negative values",
                                         " with positive values",
                                         " with infinities",
                                         " with NaN"};
    int first = 0;
    while (!hone_operand(problem, first))
        first++;
    const hn_verdict bare = *verdict;
    (void)snprintf(verdict->reason, sizeof verdict->reason, "%.150s, when %.16s is %.48s%s",
                   bare.reason, problem->op->def.operands[first].name,
                   hone_shape_text(hone_operand(problem, first)).text, inputs[how.hardship]);
}

static hone_status make_data(const hn_prober *prober, const hone_problem *problem, probe how,
                             hone_data **data)
{
    const uint64_t seed = hn_hash_int(prober->seed, how.hardship);
    HN_TRY(hn_harness_fits(prober->device, problem));
    if (!how.is_unoffset) {
        HN_TRY(hn_data_create(problem, seed, data));
        if (has_same_programs(prober, hn_data_problem(*data)))
            return HONE_OK;
        hn_data_destroy(*data);
    }
    return hn_data_create_unoffset(problem, seed, data);
}

/* Does nothing once the verdict has failed. */
static hone_status check(const hn_prober *prober, const hone_problem *problem, probe how,
                         hn_verdict *verdict)
{
    if (!verdict->passed)
        return HONE_OK;
    hone_data *data;
    hn_harness *harness;
    HN_TRY(make_data(prober, problem, how, &data));
    hn_data_set_effort(data, how.effort);
    hn_data_harden(data, how.hardship);
    if (how.surroundings)
        hn_data_surround(data, how.surroundings);
    hone_status status =
        hn_harness_create(prober->device, prober->stopwatch, data, prober->reference, &harness);
    if (status == HONE_OK)
        status = hn_harness_check(harness, prober->executable, verdict);
    hn_harness_destroy(harness);
    hn_data_destroy(data);
    if (status == HONE_OK && !verdict->passed)
        explain(problem, how, verdict);
    return status;
}

static hone_status check_hardships(const hn_prober *prober, const hone_problem *problem,
                                   double effort, hn_verdict *verdict)
{
    for (hn_hardship hardship = HN_LARGE; hardship < HN_HARDSHIPS; hardship++)
        HN_TRY(check(prober, problem,
                     (probe){hardship, hardship == HN_NEGATIVE ? 1 : -1, .effort = effort},
                     verdict));
    return HONE_OK;
}

/* A built-in variant's steps may fit no small problem. They have had their own checks. */
static bool is_worth_one_probe(const hn_prober *prober, const hone_problem *shrunk)
{
    return prober->executable->count > 1 &&
           prober->executable->nodes[0].candidate.variant->builtin &&
           hn_problem_size(shrunk) > LARGEST_HARD_SIZE;
}

hone_status hn_probe_small(const hn_prober *prober, hn_verdict *verdict)
{
    const hn_shape_filter filter = {has_same_programs, prober};
    hone_problem small = *prober->problem;
    *verdict = (hn_verdict){.passed = true};
    if (!small.op->is_thorough)
        return check(prober, &small, (probe){.effort = SMALL_EFFORT}, verdict);

    hn_shrink(&small, SMALL_SIZE, &filter);
    hone_problem ragged = small;
    hn_make_ragged(&ragged, &filter);
    HN_TRY(check(prober, &ragged, (probe){.effort = SMALL_EFFORT}, verdict));
    if (is_worth_one_probe(prober, &small))
        return HONE_OK;
    /* Second, since a write before the start would now leave the buffer. */
    HN_TRY(check(prober, &small,
                 (probe){.surroundings = 1, .is_unoffset = true, .effort = SMALL_EFFORT}, verdict));
    if (hn_shrink(&small, HARD_SIZE, &filter)) {
        ragged = small;
        hn_make_ragged(&ragged, &filter);
    }
    return check_hardships(prober, &ragged, HARD_EFFORT, verdict);
}

hone_status hn_probe_widely(const hn_prober *prober, hn_verdict *verdict)
{
    const hn_shape_filter filter = {has_same_programs, prober};
    hone_problem base = *prober->problem;
    HN_TRY(hn_probe_small(prober, verdict));
    hn_shrink(&base, LARGEST_HARD_SIZE, &filter);
    if (is_worth_one_probe(prober, &base))
        return HONE_OK;
    HN_TRY(check_hardships(prober, &base, HARD_EFFORT, verdict));

    /* Few, if the programs fit no small problem. */
    hn_shrink(&base, SMALL_SIZE, &filter);
    const double count =
        fmin(RANDOM_PROBES, 2 * RANDOM_PROBES * SMALL_SIZE / hn_problem_size(&base));
    const hn_shape_filter in_bucket = {has_same_bucket, prober};
    uint64_t seed = prober->seed;
    for (int at = 0; at < (int)count; at++) {
        hone_problem drawn = base;
        hn_make_random(&drawn, &seed, has_same_bucket(prober, &base) ? &in_bucket : &filter);
        HN_TRY(check(prober, &drawn,
                     (probe){(hn_hardship)(at % HN_INFINITIES), at % 3 - 1, .effort = HARD_EFFORT},
                     verdict));
    }
    return HONE_OK;
}

hone_status hn_probe_bucket(const hn_prober *prober, bool is_brief, hn_verdict *verdict)
{
    const hn_shape_filter filter = {has_same_bucket, prober};
    *verdict = (hn_verdict){.passed = true};
    hone_problem relative = *prober->problem;
    if (hn_make_ragged(&relative, &filter))
        HN_TRY(
            check(prober, &relative, (probe){.surroundings = 1, .effort = BUCKET_EFFORT}, verdict));

    relative = *prober->problem;
    const double growth = fmax(ROUND_GROWTH, ROUND_BYTES / hn_problem_work(&relative).bytes);
    if (!hn_make_round(&relative, fmin(growth, 8) * hn_problem_size(&relative), &filter) &&
        is_brief)
        return HONE_OK;
    return check(prober, &relative,
                 (probe){.surroundings = -1, .is_unoffset = true, .effort = BUCKET_EFFORT},
                 verdict);
}

static bool has_same_work(const void *user, const hone_problem *problem)
{
    const hn_prober *prober = user;
    return hn_problem_size(problem) == hn_problem_size(prober->problem) &&
           has_same_programs(user, problem);
}

hone_status hn_probe_chain(const hn_prober *prober, const hn_chain_trial *trial,
                           hn_verdict *verdict)
{
    /* A small call may take a few rows of a large table. */
    hone_problem problem = *prober->problem;
    hn_shrink(&problem, 0, &(hn_shape_filter){has_same_work, prober});

    hone_data *data;
    hn_harness *harness;
    HN_TRY(make_data(prober, &problem, (probe){0}, &data));
    hone_status status =
        hn_harness_create_unchecked(prober->device, prober->stopwatch, data, &harness);
    if (status == HONE_OK)
        status = hn_harness_try_chain(harness, trial, verdict);
    hn_harness_destroy(harness);
    hn_data_destroy(data);
    return status;
}

hone_status hn_probe_time(const hn_prober *prober, double share, double *microseconds)
{
    const double size = hn_problem_size(prober->problem);
    hone_problem small = *prober->problem;
    *microseconds = 0;
    if (!hn_shrink(&small, share * size, &(hn_shape_filter){has_same_programs, prober}))
        return HONE_OK;

    hone_data *data;
    hn_harness *harness;
    double times[2] = {0};
    HN_TRY(hn_data_create(&small, prober->seed, &data));
    hone_status status =
        hn_harness_create_unchecked(prober->device, prober->stopwatch, data, &harness);
    if (status == HONE_OK)
        status = hn_harness_time(harness, prober->executable, 2, times);
    hn_harness_destroy(harness);
    hn_data_destroy(data);
    *microseconds = fmin(times[0], times[1]) * size / hn_problem_size(&small);
    return status;
}
