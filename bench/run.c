#include "run.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "options.h"
#include "os/clock.h"
#include "private.h"
#include "save.h"
#include "sustained.h"

void hn_result_fail(hn_result *result)
{
    hn_cli_error("%s (%s): %s", result->item->name, result->choice->label, hone_last_error());
    result->error = strdup(hone_last_error());
    if (!result->error)
        exit(HN_EXIT_FAILED); /* without its error, the result would pass for a good one */
}

static uint64_t operand_bytes(const hn_case *item)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < item->call.operand_count; i++)
        if (item->operands[i] && hn_case_alias(item, i) < 0)
            bytes += hone_buffer_bytes(item->operands[i]);
    return bytes;
}

static hone_status make_plan(hone_runtime *runtime, hn_result *result, hone_plan **plan)
{
    hone_plan_options options = HONE_PLAN_OPTIONS_INIT;
    options.variant = result->choice->variant;
    options.knobs = result->choice->knobs;
    options.flags = result->choice->untuned ? HONE_PLAN_UNTUNED : 0;
    const double start = hn_seconds();
    HN_TRY(hone_plan_create(runtime, &result->item->call, &options, plan));
    result->plan_seconds = hn_seconds() - start;

    const hone_plan_info *info = hone_plan_get_info(*plan);
    snprintf(result->variant, sizeof result->variant, "%s", info->variant);
    snprintf(result->knobs, sizeof result->knobs, "%s", info->knobs);
    result->origin = hone_origin_name(info->origin);
    result->scratch_bytes = info->scratch_bytes;
    result->operand_bytes = operand_bytes(result->item);
    return HONE_OK;
}

static hone_status measure(const hn_runner *runner, hn_fixture *fixture, hone_plan *plan,
                           hn_result *result)
{
    const hn_subject subject = hn_plan_subject(plan);
    const hone_status checked = hn_fixture_check(fixture, &subject);

    /* A wrong result is saved too: it is the one that somebody will want to look at. */
    const bool ran = checked == HONE_OK || checked == HONE_ERROR_NO_CANDIDATE;
    if (ran && runner->save && result->choice == runner->choices)
        HN_TRY(hn_save_case(fixture, runner->save, runner->slices));
    HN_TRY(checked);
    result->work = hn_problem_work(&fixture->problem);
    if (runner->is_sustained)
        return hn_time_streams(fixture, plan, runner->iterations, &result->timing);
    return hn_fixture_time(fixture, &subject, runner->iterations, &result->timing);
}

static int measure_plans(const hn_runner *runner, hone_plan *const *plans, hn_result *results)
{
    hn_fixture fixture;
    const hone_status opened =
        hn_fixture_open(&fixture, runner->runtime, runner->stopwatch, results->item);
    int status = opened == HONE_ERROR_ARGUMENT ? HN_EXIT_USAGE : HN_EXIT_DONE;
    for (size_t i = 0; i < runner->choice_count; i++) {
        if (plans[i] &&
            (opened != HONE_OK || measure(runner, &fixture, plans[i], &results[i]) != HONE_OK))
            hn_result_fail(&results[i]);
        if (results[i].error && status == HN_EXIT_DONE)
            status = HN_EXIT_FAILED;
    }
    hn_fixture_close(&fixture);
    return status;
}

int hn_run_case(const hn_runner *runner, const hn_case *item, hn_result *results)
{
    /* Planning comes first, so that tuning's buffers and the fixture's are never held together. */
    hone_plan *plans[HN_MAX_CHOICES] = {0};
    bool any_planned = false;
    for (size_t i = 0; i < runner->choice_count; i++) {
        results[i] = (hn_result){.item = item, .choice = &runner->choices[i]};
        if (make_plan(runner->runtime, &results[i], &plans[i]) == HONE_OK)
            any_planned = true;
        else
            hn_result_fail(&results[i]);
    }

    hone_background_pause(runner->runtime);
    const int status = any_planned ? measure_plans(runner, plans, results) : HN_EXIT_FAILED;
    hone_background_resume(runner->runtime);
    for (size_t i = 0; i < runner->choice_count; i++)
        hone_plan_destroy(plans[i]);
    return status;
}

static bool operator_allows(const hn_operator *op, const hn_bench_choice *choice, hn_fault *fault)
{
    const hn_variant *variant = hn_find_variant(op, choice->variant);
    if (variant) {
        hn_candidate candidate = hn_fallback_candidate(variant);
        return !choice->knobs || hn_parse_knobs(choice->knobs, false, &candidate) == HONE_OK ||
               hn_fault_set(fault, "--knobs: %s", hone_last_error());
    }
    const char *names[HN_MAX_VARIANTS + 1] = {0};
    for (int i = 0; i < op->variant_count; i++)
        names[i] = op->variants[i]->def.name;
    hn_fault_set(fault, "--variant is '%.80s'; %s has ", choice->variant, op->def.name);
    hn_join_names(names, fault->text, sizeof fault->text);
    return false;
}

/* It is bad usage only if no case can take the choice; otherwise just those cases fail. */
bool hn_check_choices(const hn_runner *runner, const hn_workload *workload, hn_fault *fault)
{
    const hn_registry *registry = hn_runtime_registry(runner->runtime);
    for (size_t i = 0; i < runner->choice_count; i++) {
        const hn_bench_choice *choice = &runner->choices[i];
        bool allowed = !choice->variant;
        for (size_t j = 0; j < workload->count && !allowed; j++)
            allowed = operator_allows(hn_registry_find(registry, workload->cases[j]->op->name),
                                      choice, fault);
        if (!allowed)
            return false;
    }
    return true;
}
