#include "rig.h"

#include "base/error.h"
#include "data_layout.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A larger input is watched at its two ends only. */
enum { WATCHED_BYTES = 1 << 18, SCRATCH_POISON = 0xFF };

struct hn_rig {
    const hn_device *device;
    hn_stopwatch *stopwatch;
    cl_command_queue queue;
    hone_data *data;
    const hone_problem *problem;
    hn_owned_call call;
    /* By leader. */
    cl_mem buffers[HONE_MAX_OPERANDS];
    cl_mem pristine[HONE_MAX_OPERANDS]; /* copies of the inputs that a run overwrites */
    cl_mem scratch;
    int64_t scratch_capacity;
    bool ran_unchecked; /* since the inputs were last known to be whole */
    /* The prepared candidate. */
    const hn_executable *executable;
    hone_recipe recipe;
    int64_t scratch_bytes;
    unsigned char watched[2 * WATCHED_BYTES];
};

static bool is_leader(const hone_problem *problem, int operand)
{
    return hone_operand(problem, operand) && problem->leaders[operand] == operand;
}

static bool leads(const hone_problem *problem, int leader, bool (*role)(const hone_problem *, int))
{
    for (int operand = leader; operand < problem->op->operand_count; operand++)
        if (role(problem, operand) && problem->leaders[operand] == leader)
            return true;
    return false;
}

hone_status hn_rig_fits(const hn_device *device, const hone_problem *problem)
{
    double total = 0;
    double largest = 0;
    for (int operand = 0; operand < problem->op->operand_count; operand++) {
        if (!is_leader(problem, operand))
            continue;
        double bytes = (double)hn_guarded_bytes(hone_operand(problem, operand));
        total +=
            bytes * (leads(problem, operand, hn_is_input) + leads(problem, operand, hn_is_output));
        largest = bytes > largest ? bytes : largest;
    }
    /* The caller has the same tensors on the device, and a CPU device shares the host's memory. */
    const hone_device_info *info = &device->info;
    double host_bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    if (largest > (double)info->max_buffer_bytes || total > (double)info->memory_bytes / 2 ||
        total > host_bytes / (info->kind == HONE_DEVICE_CPU ? 4 : 2))
        return hn_fail(HONE_ERROR_MEMORY, "%s: private buffers of %.0f MiB for trials do not fit",
                       problem->op->def.name, total / (1 << 20));
    return HONE_OK;
}

static hone_status create_buffer(const hn_rig *rig, size_t bytes, cl_mem *buffer)
{
    cl_int code;
    *buffer = clCreateBuffer(rig->device->context, CL_MEM_READ_WRITE, bytes, NULL, &code);
    return hn_cl(code, "clCreateBuffer");
}

/* Transfers take turns too: a busy bus delays the commands and time stamps of another process. */
static hone_status read_bytes(const hn_rig *rig, cl_mem buffer, size_t start, size_t size, void *to)
{
    hn_stopwatch_begin_turn(rig->stopwatch);
    cl_int code = clEnqueueReadBuffer(rig->queue, buffer, CL_TRUE, start, size, to, 0, NULL, NULL);
    hn_stopwatch_end_turn(rig->stopwatch);
    return hn_cl(code, "clEnqueueReadBuffer");
}

static hone_status write_bytes(const hn_rig *rig, cl_mem buffer, size_t size, const void *from)
{
    hn_stopwatch_begin_turn(rig->stopwatch);
    cl_int code = clEnqueueWriteBuffer(rig->queue, buffer, CL_TRUE, 0, size, from, 0, NULL, NULL);
    hn_stopwatch_end_turn(rig->stopwatch);
    return hn_cl(code, "clEnqueueWriteBuffer");
}

static hone_status poison(const hn_rig *rig, cl_mem buffer, size_t size, unsigned char byte)
{
    /* GPU drivers are quick with a word, and PoCL with a long pattern. */
    unsigned char pattern[128];
    memset(pattern, byte, sizeof pattern);
    size_t length = rig->device->info.kind == HONE_DEVICE_CPU ? sizeof pattern : sizeof(cl_uint);
    return hn_cl(clEnqueueFillBuffer(rig->queue, buffer, pattern, length, 0, size, 0, NULL, NULL),
                 "clEnqueueFillBuffer");
}

static hone_status upload_inputs(const hn_rig *rig)
{
    for (int leader = 0; leader < HONE_MAX_OPERANDS; leader++) {
        cl_mem buffer = rig->pristine[leader] ? rig->pristine[leader] : rig->buffers[leader];
        if (rig->data->inputs[leader])
            HN_TRY(write_bytes(rig, buffer, rig->data->bytes[leader], rig->data->inputs[leader]));
    }
    return HONE_OK;
}

static hone_status create_buffers(hn_rig *rig)
{
    hone_data *data = rig->data;
    for (int leader = 0; leader < rig->problem->op->operand_count; leader++) {
        if (!is_leader(rig->problem, leader))
            continue;
        HN_TRY(create_buffer(rig, data->bytes[leader], &rig->buffers[leader]));
        if (!leads(rig->problem, leader, hn_is_output))
            continue;
        if (data->inputs[leader])
            HN_TRY(create_buffer(rig, data->bytes[leader], &rig->pristine[leader]));
        if (!data->outputs[leader])
            data->outputs[leader] = hn_allocate_large(data->bytes[leader]);
        if (!data->outputs[leader])
            return hn_out_of_memory();
    }
    hn_problem_to_call(rig->problem, rig->buffers, &rig->call);
    return upload_inputs(rig);
}

hone_status hn_rig_restore(void *rig, cl_command_queue queue)
{
    const hn_rig *self = rig;
    for (int leader = 0; leader < HONE_MAX_OPERANDS; leader++)
        if (self->pristine[leader])
            HN_TRY(hn_cl(clEnqueueCopyBuffer(queue, self->pristine[leader], self->buffers[leader],
                                             0, 0, self->data->bytes[leader], 0, NULL, NULL),
                         "clEnqueueCopyBuffer"));
    return HONE_OK;
}

hone_status hn_rig_reset(hn_rig *rig)
{
    for (int leader = 0; leader < HONE_MAX_OPERANDS; leader++)
        if (rig->data->outputs[leader] && !rig->pristine[leader])
            HN_TRY(poison(rig, rig->buffers[leader], rig->data->bytes[leader],
                          hn_poison_byte(rig->problem->operands[leader].dtype)));
    return hn_rig_restore(rig, rig->queue);
}

static hone_status prepare(hn_rig *rig, const hn_executable *executable)
{
    rig->executable = executable;
    HN_TRY(hn_prepare(rig->device, executable, rig->problem, &rig->recipe, &rig->scratch_bytes));
    int64_t needed = rig->scratch_bytes + 2 * HN_GUARD_BYTES;
    if (rig->scratch_bytes == 0 || needed <= rig->scratch_capacity)
        return HONE_OK;
    if (rig->scratch)
        clReleaseMemObject(rig->scratch);
    rig->scratch_capacity = 0;
    HN_TRY(create_buffer(rig, (size_t)needed, &rig->scratch));
    rig->scratch_capacity = needed;
    return HONE_OK;
}

static hone_status enqueue_prepared(void *rig, cl_command_queue queue, cl_event *first,
                                    cl_event *last)
{
    const hn_rig *self = rig;
    hn_memory slots[HN_SLOT_COUNT];
    for (int slot = 0; slot < HONE_MAX_OPERANDS; slot++)
        slots[slot] = (hn_memory){self->buffers[slot], 0};
    slots[HN_SCRATCH_SLOT] =
        self->scratch_bytes ? (hn_memory){self->scratch, HN_GUARD_BYTES} : (hn_memory){NULL, 0};
    hn_submission submission = {.queue = queue, .first = first, .last = last};
    return hn_execute(self->device, self->executable, self->problem, &self->recipe, slots,
                      &submission);
}

static hone_status run_poisoned(hn_rig *rig, const hn_executable *executable)
{
    HN_TRY(prepare(rig, executable));
    hn_stopwatch_begin_turn(rig->stopwatch);
    hone_status status = hn_rig_reset(rig);
    if (status == HONE_OK && rig->scratch_bytes)
        status = poison(rig, rig->scratch, (size_t)rig->scratch_bytes + 2 * HN_GUARD_BYTES,
                        SCRATCH_POISON);
    if (status == HONE_OK)
        status = enqueue_prepared(rig, rig->queue, NULL, NULL);
    cl_int finished = clFinish(rig->queue);
    hn_stopwatch_end_turn(rig->stopwatch);
    return status == HONE_OK ? hn_cl(finished, "clFinish") : status;
}

static hone_status read_outputs(const hn_rig *rig)
{
    const hone_data *data = rig->data;
    for (int leader = 0; leader < HONE_MAX_OPERANDS; leader++)
        if (data->outputs[leader])
            HN_TRY(read_bytes(rig, rig->buffers[leader], 0, data->bytes[leader],
                              data->outputs[leader]));
    return HONE_OK;
}

static hone_status check_input(hn_rig *rig, int leader, hn_verdict *verdict)
{
    size_t bytes = rig->data->bytes[leader];
    size_t size = bytes <= sizeof rig->watched ? bytes : WATCHED_BYTES;
    size_t starts[] = {0, bytes - size};
    for (int end = 0; verdict->passed && end < (size == bytes ? 1 : 2); end++) {
        HN_TRY(read_bytes(rig, rig->buffers[leader], starts[end], size, rig->watched));
        verdict->passed = memcmp(rig->watched, rig->data->inputs[leader] + starts[end], size) == 0;
    }
    if (!verdict->passed)
        snprintf(verdict->reason, sizeof verdict->reason, "it wrote in or beside the input %s",
                 rig->problem->op->def.operands[leader].name);
    return HONE_OK;
}

static hone_status check_scratch(hn_rig *rig, hn_verdict *verdict)
{
    HN_TRY(read_bytes(rig, rig->scratch, 0, HN_GUARD_BYTES, rig->watched));
    HN_TRY(read_bytes(rig, rig->scratch, HN_GUARD_BYTES + (size_t)rig->scratch_bytes,
                      HN_GUARD_BYTES, rig->watched + HN_GUARD_BYTES));
    verdict->passed = hn_is_all(rig->watched, 2 * HN_GUARD_BYTES, SCRATCH_POISON);
    if (!verdict->passed)
        snprintf(verdict->reason, sizeof verdict->reason, "it wrote outside its scratch");
    return HONE_OK;
}

hone_status hn_rig_verify(hn_rig *rig, hn_verdict *verdict)
{
    const hone_data *data = rig->data;
    *verdict = (hn_verdict){.passed = true};
    HN_TRY(read_outputs(rig));
    for (int operand = 0; verdict->passed && operand < rig->problem->op->operand_count; operand++) {
        if (hn_is_output(rig->problem, operand))
            verdict->passed =
                hn_output_is_right(data, operand, verdict->reason, sizeof verdict->reason);
        else if (data->inputs[operand] && !rig->pristine[operand])
            HN_TRY(check_input(rig, operand, verdict));
    }
    /* What a wrong candidate did to the inputs must not be held against the next. */
    return verdict->passed ? HONE_OK : upload_inputs(rig);
}

hone_status hn_rig_judge(hn_rig *rig, hn_verdict *verdict)
{
    HN_TRY(hn_rig_verify(rig, verdict));
    return verdict->passed && rig->scratch_bytes ? check_scratch(rig, verdict) : HONE_OK;
}

hone_status hn_rig_mend_inputs(hn_rig *rig)
{
    hn_verdict verdict = {.passed = true};
    for (int operand = 0; verdict.passed && operand < rig->problem->op->operand_count; operand++)
        if (rig->data->inputs[operand] && !rig->pristine[operand])
            HN_TRY(check_input(rig, operand, &verdict));
    rig->ran_unchecked = false;
    return verdict.passed ? HONE_OK : upload_inputs(rig);
}

hone_status hn_rig_check(hn_rig *rig, const hn_executable *executable, hn_verdict *verdict)
{
    if (rig->ran_unchecked)
        HN_TRY(hn_rig_mend_inputs(rig));
    HN_TRY(run_poisoned(rig, executable));
    return hn_rig_judge(rig, verdict);
}

hone_status hn_rig_warm(hn_rig *rig, const hn_executable *executable)
{
    rig->ran_unchecked = true;
    return run_poisoned(rig, executable);
}

hone_status hn_rig_time(hn_rig *rig, const hn_executable *executable, int count,
                        double *microseconds)
{
    HN_TRY(prepare(rig, executable));
    rig->ran_unchecked = true;
    hn_timed_work work = {.reset = hn_rig_restore, .enqueue = enqueue_prepared, .user = rig};
    return hn_stopwatch_time(rig->stopwatch, &work, count, microseconds);
}

const hone_call *hn_rig_call(const hn_rig *rig)
{
    return &rig->call.call;
}

/* A reference variant's results are taken as right, but it must write all of them and no more. */
static hone_status expect_from_variant(hn_rig *rig, const hn_executable *reference)
{
    const char *name = rig->problem->op->def.name;
    if (!reference)
        return hn_fail(HONE_ERROR_DEFINITION, "%s: its reference variant was not built", name);
    HN_TRY(run_poisoned(rig, reference));
    HN_TRY(read_outputs(rig));
    HN_TRY(hn_compute_expected(rig->data));
    hn_verdict verdict;
    HN_TRY(hn_rig_verify(rig, &verdict));
    if (!verdict.passed)
        return hn_fail(HONE_ERROR_DEFINITION, "%s: its reference variant is wrong: %s", name,
                       verdict.reason);
    return HONE_OK;
}

static hone_status destroy_on_failure(hone_status status, hn_rig **rig)
{
    if (status != HONE_OK) {
        hn_rig_destroy(*rig);
        *rig = NULL;
    }
    return status;
}

hone_status hn_rig_create_unchecked(const hn_device *device, hn_stopwatch *stopwatch,
                                    hone_data *data, hn_rig **rig)
{
    hn_rig *made = *rig = calloc(1, sizeof **rig);
    if (!made)
        return hn_out_of_memory();
    made->device = device;
    made->stopwatch = stopwatch;
    made->queue = hn_stopwatch_queue(stopwatch);
    made->data = data;
    made->problem = hn_data_problem(data);
    return destroy_on_failure(create_buffers(made), rig);
}

hone_status hn_rig_create(const hn_device *device, hn_stopwatch *stopwatch, hone_data *data,
                          const hn_executable *reference, hn_rig **rig)
{
    HN_TRY(hn_rig_create_unchecked(device, stopwatch, data, rig));
    bool on_host = data->problem.op->def.reference != NULL;
    return destroy_on_failure(
        on_host ? hn_compute_expected(data) : expect_from_variant(*rig, reference), rig);
}

void hn_rig_destroy(hn_rig *rig)
{
    if (!rig)
        return;
    clFinish(rig->queue);
    hn_stopwatch_begin_turn(rig->stopwatch);
    for (int leader = 0; leader < HONE_MAX_OPERANDS; leader++) {
        if (rig->buffers[leader])
            clReleaseMemObject(rig->buffers[leader]);
        if (rig->pristine[leader])
            clReleaseMemObject(rig->pristine[leader]);
    }
    if (rig->scratch)
        clReleaseMemObject(rig->scratch);
    hn_stopwatch_end_turn(rig->stopwatch);
    free(rig);
}
