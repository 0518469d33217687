#include "call.h"

#include "base/error.h"
#include "select.h"
#include "verify/real_data.h"

hone_status hn_check_submission(const hone_runtime *runtime, const char *name,
                                hn_submission *submission)
{
    hone_status status =
        hn_inspect_queue(runtime->device, submission->queue, &submission->out_of_order);
    if (status != HONE_OK)
        return hn_fail(status, "%s: %s", name, hone_last_error());
    if (submission->wait_count > 0 && !submission->wait_list)
        return hn_fail(HONE_ERROR_ARGUMENT, "%s: the wait list is NULL, but its count is %u", name,
                       submission->wait_count);
    return HONE_OK;
}

hone_status hn_accept_call(const hone_runtime *runtime, const hn_operator *op,
                           const hone_call *call, hn_request *request)
{
    HN_TRY(hn_check_submission(runtime, op->def.name, &request->submission));
    hn_storage storage[HONE_MAX_OPERANDS];
    for (size_t operand = 0; operand < call->operand_count; operand++) {
        const hone_operand_def *def = &op->def.operands[operand];
        cl_mem buffer = call->operands[operand] ? call->operands[operand]->buffer : NULL;
        hone_status status =
            hn_inspect_buffer(runtime->device, buffer, def->flags, &storage[operand]);
        if (status != HONE_OK)
            return hn_fail(status, "%s: %s: %s", op->def.name, def->name, hone_last_error());
        request->slots[operand] = (hn_memory){buffer, -storage[operand].skew};
    }
    request->slots[HN_SCRATCH_SLOT] = request->slots[HN_COUNTER_SLOT] = (hn_memory){NULL, 0};
    return hn_problem_init(&request->problem, op, call, storage);
}

hone_status hn_submit(hone_runtime *runtime, const hn_executable *executable,
                      const hone_recipe *recipe, int64_t scratch_bytes, hn_request *request)
{
    hn_submission submission = request->submission;
    if (scratch_bytes == 0)
        return hn_execute(runtime->device, executable, &request->problem, recipe, request->slots,
                          &submission);

    cl_command_queue in_order = submission.out_of_order ? NULL : submission.queue;
    hn_scratch scratch;
    HN_TRY(hn_scratch_take(runtime->scratch, scratch_bytes, in_order, &scratch));
    request->slots[HN_SCRATCH_SLOT].buffer = scratch.buffer;
    request->slots[HN_COUNTER_SLOT].buffer = scratch.counters;
    cl_event done = NULL;
    submission.last = submission.last || scratch.needs_event ? &done : NULL;
    hone_status status = hn_execute(runtime->device, executable, &request->problem, recipe,
                                    request->slots, &submission);
    if (status != HONE_OK) {
        hn_scratch_discard(runtime->scratch, scratch);
        return status;
    }
    hn_scratch_return(runtime->scratch, scratch, in_order, done);
    hn_hand_over(done, request->submission.last);
    return HONE_OK;
}

hone_status hone_run(hone_runtime *runtime, const hone_call *call, cl_command_queue queue,
                     cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    if (!runtime)
        return hn_fail(HONE_ERROR_ARGUMENT, "the runtime is NULL");
    if (hn_is_stand_in(queue)) {
        hn_recorder *recorder = (hn_recorder *)((char *)queue - 1);
        return recorder->record(recorder, runtime, call, wait_count || event);
    }
    const hn_operator *op;
    HN_TRY(hn_call_operator(runtime->registry, call, &op));
    hn_request request;
    request.submission = (hn_submission){
        .queue = queue, .wait_count = wait_count, .wait_list = wait_list, .last = event};
    HN_TRY(hn_accept_call(runtime, op, call, &request));
    if (hn_problem_has_no_output(&request.problem))
        return hn_submit(runtime, NULL, NULL, 0, &request);

    hn_policy policy = hn_runtime_policy(runtime);
    hn_real_call real = {call, &request.submission};
    if (op->real_inputs)
        policy.source = (hn_data_source){hn_copy_real_data, &real};
    hn_executable executable;
    hn_selection selection;
    executable.count = 0;
    HN_TRY(hn_select(&policy, &request.problem, &executable, &selection));
    int64_t scratch_bytes = selection.recipe.scratch_bytes;
    if (executable.count > 1)
        HN_TRY(hn_prepare(runtime->device, &executable, &request.problem, &selection.recipe,
                          &scratch_bytes));
    return hn_submit(runtime, &executable, &selection.recipe, scratch_bytes, &request);
}

hone_status hone_infer(hone_runtime *runtime, const hone_call *call, size_t operand,
                       hone_tensor *output)
{
    if (!runtime || !output)
        return hn_fail(HONE_ERROR_ARGUMENT,
                       "hone_infer: the runtime or the result pointer is NULL");
    const hn_operator *op;
    hone_problem problem;
    HN_TRY(hn_call_operator(runtime->registry, call, &op));
    HN_TRY(hn_problem_infer(&problem, op, call));
    if (operand >= HONE_MAX_OPERANDS || !hn_is_output(&problem, (int)operand))
        return hone_reject(&problem, "operand %zu is not an output", operand);
    *output = problem.operands[operand];
    output->buffer = NULL;
    return HONE_OK;
}
