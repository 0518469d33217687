#include "plan.h"

#include "base/error.h"
#include "call.h"
#include "select.h"
#include "verify/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *hone_origin_name(hone_origin origin)
{
    static const char *const names[] = {"unknown", "exact",  "tuned", "nearest",
                                        "default", "forced", "stale"};
    return names[(unsigned)origin <= HONE_ORIGIN_STALE ? origin : 0];
}

static hone_status read_options(const hone_plan_options *given, hone_plan_options *options)
{
    HN_TRY(hone_copy_sized(options, sizeof *options, given,
                           HONE_SIZE_THROUGH(hone_plan_options, flags), "hone_plan_options"));
    HN_TRY(hn_check_effort("hone_plan_options", options->mode, options->effort,
                           options->budget_seconds));
    if (options->flags & ~(uint64_t)HONE_PLAN_UNTUNED)
        return hn_fail(HONE_ERROR_ARGUMENT,
                       "hone_plan_options: a flag is set that Hone %s does not have",
                       hone_version());
    if (options->knobs && !options->variant)
        return hn_fail(HONE_ERROR_ARGUMENT, "hone_plan_options: knobs are given without a variant");
    return HONE_OK;
}

hn_policy hn_plan_policy(hone_runtime *runtime, const hone_plan_options *options)
{
    hn_policy policy = hn_runtime_policy(runtime);
    if (options->mode != HONE_MODE_DEFAULT)
        policy.mode = options->mode;
    if (options->effort != HONE_EFFORT_DEFAULT)
        policy.effort = options->effort;
    /* The runtime's budget goes with the runtime's effort. */
    if (options->budget_seconds > 0 || options->effort != HONE_EFFORT_DEFAULT)
        policy.budget_seconds = options->budget_seconds;
    if (options->progress) {
        policy.progress = options->progress;
        policy.progress_user = options->progress_user;
    }
    policy.planning = true;
    policy.untuned = options->flags & HONE_PLAN_UNTUNED;
    return policy;
}

/* Libraries and PoCL finish building in the first run, which must not be the application's. */
static hone_status warm_up(const hone_plan *plan, const hone_problem *problem)
{
    const hn_device *device = plan->runtime->device;
    hn_stopwatch *stopwatch = NULL;
    hone_data *data = NULL;
    hn_harness *harness = NULL;
    if (problem->op->real_inputs || hn_harness_fits(device, problem) != HONE_OK)
        return HONE_OK;
    hone_status status = hn_stopwatch_create(device, &stopwatch);
    if (status == HONE_OK)
        status = hn_data_create(problem, 0, &data);
    if (status == HONE_OK)
        status = hn_harness_create_unchecked(device, stopwatch, data, &harness);
    if (status == HONE_OK)
        status = hn_harness_warm(harness, &plan->executable);
    hn_harness_destroy(harness);
    hn_data_destroy(data);
    hn_stopwatch_destroy(stopwatch);
    return status;
}

static hone_status reserve_scratch(hone_runtime *runtime, int64_t bytes)
{
    hn_scratch scratch;
    HN_TRY(hn_scratch_take(runtime->scratch, bytes, NULL, &scratch));
    hn_scratch_return(runtime->scratch, scratch, NULL, NULL);
    return HONE_OK;
}

static hone_status choose(hone_plan *plan, const hone_problem *problem,
                          const hone_plan_options *options)
{
    hone_runtime *runtime = plan->runtime;
    hn_policy policy = hn_plan_policy(runtime, options);
    uint64_t earlier_builds = hn_source_builds(runtime->programs);
    hn_selection selection;
    if (options->variant)
        HN_TRY(hn_select_variant(&policy, problem, options->variant, options->knobs,
                                 &plan->executable, &selection));
    else
        HN_TRY(hn_select(&policy, problem, &plan->executable, &selection));

    int64_t scratch_bytes;
    HN_TRY(
        hn_prepare(runtime->device, &plan->executable, problem, &selection.recipe, &scratch_bytes));
    bool has_never_run = selection.origin != HONE_ORIGIN_TUNED &&
                         hn_source_builds(runtime->programs) > earlier_builds;
    bool is_cpu = runtime->device->info.kind == HONE_DEVICE_CPU;
    if (hn_calls_a_library(&plan->executable) || (has_never_run && is_cpu))
        HN_TRY(warm_up(plan, problem));

    const hn_candidate *winner = &plan->executable.nodes[0].candidate;
    hn_format_knobs(winner, plan->knobs);
    plan->info.variant = winner->variant->def.name;
    plan->info.origin = selection.origin;
    plan->info.median_us = selection.median_us;
    plan->info.scratch_bytes = (uint64_t)scratch_bytes;
    return HONE_OK;
}

static hone_status fill_plan(hone_plan *plan, const hone_problem *problem,
                             const hone_plan_options *options)
{
    plan->info = (hone_plan_info){.size = sizeof plan->info,
                                  .key = plan->key,
                                  .variant = "",
                                  .knobs = plan->knobs,
                                  .origin = HONE_ORIGIN_DEFAULT};
    /* Empty problems have no key, and those without output need no candidate either. */
    if (hn_problem_has_empty_operand(problem)) {
        snprintf(plan->key, sizeof plan->key, "%s empty", problem->op->def.name);
    } else {
        hn_key key;
        hn_make_key(problem, &key);
        snprintf(plan->key, sizeof plan->key, "%s %s", key.op, key.bucket);
    }
    return hn_problem_has_no_output(problem) ? HONE_OK : choose(plan, problem, options);
}

hone_status hn_plan_problem(hone_runtime *runtime, const hone_problem *problem,
                            const hone_plan_options *options, hone_plan **plan)
{
    hone_plan *made = calloc(1, sizeof *made);
    if (!made)
        return hn_out_of_memory();
    made->runtime = runtime;
    made->op = problem->op;
    hone_status status = fill_plan(made, problem, options);
    if (status == HONE_OK)
        *plan = made;
    else
        free(made);
    return status;
}

hone_status hone_plan_create(hone_runtime *runtime, const hone_call *call,
                             const hone_plan_options *options, hone_plan **plan)
{
    if (plan)
        *plan = NULL;
    if (!runtime || !plan)
        return hn_fail(HONE_ERROR_ARGUMENT,
                       "hone_plan_create: the runtime or the result pointer is NULL");
    hone_plan_options known;
    const hn_operator *op;
    hone_problem problem;
    HN_TRY(read_options(options, &known));
    HN_TRY(hn_call_operator(runtime->registry, call, &op));
    HN_TRY(hn_problem_init(&problem, op, call, NULL));

    HN_TRY(hn_plan_problem(runtime, &problem, &known, plan));
    int64_t scratch_bytes = (int64_t)(*plan)->info.scratch_bytes;
    hone_status status = scratch_bytes > 0 ? reserve_scratch(runtime, scratch_bytes) : HONE_OK;
    if (status != HONE_OK) {
        hone_plan_destroy(*plan);
        *plan = NULL;
    }
    return status;
}

void hone_plan_destroy(hone_plan *plan)
{
    free(plan);
}

const hone_plan_info *hone_plan_get_info(const hone_plan *plan)
{
    return plan ? &plan->info : NULL;
}

hone_status hn_plan_enqueue_timed(const hone_plan *plan, const hone_call *call,
                                  cl_command_queue queue, cl_uint wait_count,
                                  const cl_event *wait_list, cl_event *first, cl_event *last)
{
    if (!plan)
        return hn_fail(HONE_ERROR_ARGUMENT, "the plan is NULL");
    hone_runtime *runtime = plan->runtime;
    const hn_operator *op;
    HN_TRY(hn_call_operator(runtime->registry, call, &op));
    if (op->def.name != plan->op->def.name)
        return hn_fail(HONE_ERROR_ARGUMENT, "%s: the plan is for %s", op->def.name,
                       plan->op->def.name);

    hn_request request;
    request.submission = (hn_submission){.queue = queue,
                                         .wait_count = wait_count,
                                         .wait_list = wait_list,
                                         .first = first,
                                         .last = last};
    HN_TRY(hn_accept_call(runtime, op, call, &request));
    if (hn_problem_has_no_output(&request.problem))
        return hn_submit(runtime, NULL, NULL, 0, &request);
    if (plan->executable.count == 0)
        return hn_fail(HONE_ERROR_REPLAN, "%s: the plan was made for a call with no output",
                       op->def.name);

    hone_recipe recipe;
    int64_t scratch_bytes;
    HN_TRY(
        hn_prepare(runtime->device, &plan->executable, &request.problem, &recipe, &scratch_bytes));
    return hn_submit(runtime, &plan->executable, &recipe, scratch_bytes, &request);
}

hone_status hone_plan_enqueue(const hone_plan *plan, const hone_call *call, cl_command_queue queue,
                              cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    return hn_plan_enqueue_timed(plan, call, queue, wait_count, wait_list, NULL, event);
}
