#include <hone/tune.h>

#include "base/error.h"
#include "call.h"
#include "verify/real_data.h"

static hone_status make_problem(hone_runtime *runtime, const hone_call *call, hone_problem *problem)
{
    const hn_operator *op;
    if (!runtime)
        return hn_fail(HONE_ERROR_ARGUMENT, "the runtime is NULL");
    HN_TRY(hn_call_operator(runtime->registry, call, &op));
    return hn_problem_init(problem, op, call, NULL);
}

static hone_status tune_on_real_data(hn_policy policy, hn_memo *memo, const hone_problem *problem,
                                     const hone_call *call)
{
    const hn_device *device = policy.runtime->device;
    hn_storage storage;
    for (size_t operand = 0; operand < call->operand_count; operand++) {
        const hone_operand_def *def = &problem->op->def.operands[operand];
        const hone_tensor *tensor = call->operands[operand];
        if (tensor && (def->flags & HONE_OPERAND_REAL_DATA) &&
            hn_inspect_buffer(device, tensor->buffer, def->flags, &storage) != HONE_OK)
            return hone_reject(problem, "%s: %s", def->name, hone_last_error());
    }
    cl_int code;
    const hn_submission submission = {
        .queue = clCreateCommandQueue(device->context, device->id, 0, &code)};
    HN_TRY(hn_cl(code, "clCreateCommandQueue"));
    hn_real_call real = {call, &submission};
    policy.source = (hn_data_source){hn_copy_real_data, &real};
    const hone_status status = hn_tune_first(&policy, memo, problem);
    clReleaseCommandQueue(submission.queue);
    return status;
}

hone_status hone_tune(hone_runtime *runtime, const hone_call *call,
                      const hone_tune_options *options)
{
    hone_tune_options given;
    hone_problem problem;
    HN_TRY(hone_copy_sized(&given, sizeof given, options,
                           HONE_SIZE_THROUGH(hone_tune_options, progress_user),
                           "hone_tune_options"));
    HN_TRY(
        hn_check_effort("hone_tune_options", HONE_MODE_TUNE, given.effort, given.budget_seconds));
    if (given.flags & ~HONE_TUNE_FORCE)
        return hn_fail(HONE_ERROR_ARGUMENT,
                       "hone_tune_options: flags has a bit that this release does not know");
    HN_TRY(make_problem(runtime, call, &problem));
    if (hn_problem_has_empty_operand(&problem))
        return HONE_OK;

    hn_policy policy = hn_runtime_policy(runtime);
    policy.mode = HONE_MODE_TUNE;
    policy.resumes = true;
    policy.force = given.flags & HONE_TUNE_FORCE;
    policy.effort = given.effort ? given.effort : policy.effort;
    policy.budget_seconds = given.budget_seconds > 0 ? given.budget_seconds : policy.budget_seconds;
    if (given.progress) {
        policy.progress = given.progress;
        policy.progress_user = given.progress_user;
    }

    hn_memo *memo;
    HN_TRY(hn_get_memo(runtime, &problem, &memo));
    memo->forced = false;
    memo->too_large = false;
    hone_status status = problem.op->real_inputs ? tune_on_real_data(policy, memo, &problem, call)
                                                 : hn_tune_first(&policy, memo, &problem);
    return status == HONE_OK && memo->too_large ? HONE_ERROR_MEMORY : status;
}

hone_status hone_visit_trials(hone_runtime *runtime, const hone_call *call,
                              bool (*visit)(void *user, const hone_cache_trial *trial), void *user)
{
    hone_problem problem;
    hn_key key;
    if (!visit)
        return hn_fail(HONE_ERROR_ARGUMENT, "hone_visit_trials: visit is NULL");
    HN_TRY(make_problem(runtime, call, &problem));
    hn_make_key(&problem, &key);
    hn_entry *entry = hn_store_load(runtime->store, &key, &runtime->device->info);
    for (size_t at = 0; entry && at < entry->trial_count && visit(user, &entry->trials[at]); at++)
        continue;
    hn_entries_free(entry);
    return HONE_OK;
}

hone_status hone_get_operands(hone_runtime *runtime, const char *op,
                              const hone_operand_def **operands)
{
    if (!runtime || !operands)
        return hn_fail(HONE_ERROR_ARGUMENT,
                       "hone_get_operands: the runtime or the result pointer is NULL");
    const hn_operator *found;
    HN_TRY(hn_registry_require(runtime->registry, op, &found));
    *operands = found->def.operands;
    return HONE_OK;
}
