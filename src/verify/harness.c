#include "harness_layout.h"

#include "base/error.h"
#include "device/scratch.h"
#include "images.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SCRATCH_POISON = 0xFF, COUNTER_BYTES = HN_MAX_COUNTERS * sizeof(cl_uint) };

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

hone_status hn_harness_fits(const hn_device *device, const hone_problem *problem)
{
    double total = 0;
    double largest = 0;
    for (int operand = 0; operand < problem->op->operand_count; operand++) {
        if (!is_leader(problem, operand))
            continue;
        double bytes = (double)hn_guarded_bytes(hone_operand(problem, operand));
        total +=
            bytes * ((problem->op->images >> operand & 1) + leads(problem, operand, hn_is_input) +
                     leads(problem, operand, hn_is_output));
        largest = bytes > largest ? bytes : largest;
    }
    /* The caller has the same tensors on the device, and a CPU device shares the host's memory. */
    const hone_device_info *info = &device->info;
    double host_bytes = hn_physical_bytes();
    if (largest > (double)info->max_buffer_bytes || total > (double)info->memory_bytes / 2 ||
        total > host_bytes / (info->kind == HONE_DEVICE_CPU ? 4 : 2))
        return hn_fail(HONE_ERROR_MEMORY, "%s: private buffers of %.0f MiB for trials do not fit",
                       problem->op->def.name, total / (1 << 20));
    return HONE_OK;
}

static hone_status create_buffer(const hn_harness *harness, size_t bytes, cl_mem *buffer)
{
    cl_int code;
    *buffer = clCreateBuffer(harness->device->context, CL_MEM_READ_WRITE, bytes, NULL, &code);
    return hn_cl(code, "clCreateBuffer");
}

/* Transfers take turns too: a busy bus delays the commands and time stamps of another process. */
hone_status hn_harness_read(const hn_harness *harness, cl_mem buffer, size_t start, size_t size,
                            void *to)
{
    hn_stopwatch_begin_turn(harness->stopwatch);
    cl_int code =
        clEnqueueReadBuffer(harness->queue, buffer, CL_TRUE, start, size, to, 0, NULL, NULL);
    hn_stopwatch_end_turn(harness->stopwatch);
    return hn_cl(code, "clEnqueueReadBuffer");
}

static hone_status write_bytes(const hn_harness *harness, cl_mem buffer, size_t size,
                               const void *from)
{
    hn_stopwatch_begin_turn(harness->stopwatch);
    cl_int code =
        clEnqueueWriteBuffer(harness->queue, buffer, CL_TRUE, 0, size, from, 0, NULL, NULL);
    hn_stopwatch_end_turn(harness->stopwatch);
    return hn_cl(code, "clEnqueueWriteBuffer");
}

static hone_status poison(const hn_harness *harness, cl_mem buffer, size_t size, unsigned char byte)
{
    /* GPU drivers are quick with a word, and PoCL with a long pattern. */
    unsigned char pattern[128];
    memset(pattern, byte, sizeof pattern);
    size_t length =
        harness->device->info.kind == HONE_DEVICE_CPU ? sizeof pattern : sizeof(cl_uint);
    return hn_cl(
        clEnqueueFillBuffer(harness->queue, buffer, pattern, length, 0, size, 0, NULL, NULL),
        "clEnqueueFillBuffer");
}

static bool shares_memory(const hn_harness *harness)
{
    return harness->device->info.kind == HONE_DEVICE_CPU;
}

/* A CPU restores straight from the host's copy, which saves the memory for another. */
static hone_status create_pristine(hn_harness *harness, int leader)
{
    const hone_data *data = harness->data;
    if (!shares_memory(harness))
        return create_buffer(harness, data->bytes[leader], &harness->pristine[leader]);
    cl_int code;
    harness->pristine[leader] =
        clCreateBuffer(harness->device->context, CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR,
                       data->bytes[leader], data->inputs[leader], &code);
    return hn_cl(code, "clCreateBuffer");
}

static hone_status upload_inputs(const hn_harness *harness)
{
    for (int leader = 0; leader < HONE_MAX_OPERANDS; leader++) {
        cl_mem buffer =
            harness->pristine[leader] ? harness->pristine[leader] : harness->buffers[leader];
        if (harness->data->inputs[leader] && !(harness->pristine[leader] && shares_memory(harness)))
            HN_TRY(write_bytes(harness, buffer, harness->data->bytes[leader],
                               harness->data->inputs[leader]));
        if (harness->data->inputs[leader] && !harness->pristine[leader])
            HN_TRY(hn_load_image(harness, leader, harness->queue));
    }
    return HONE_OK;
}

static hone_status create_buffers(hn_harness *harness)
{
    hone_data *data = harness->data;
    for (int leader = 0; leader < harness->problem->op->operand_count; leader++) {
        if (!is_leader(harness->problem, leader))
            continue;
        HN_TRY(create_buffer(harness, data->bytes[leader], &harness->buffers[leader]));
        HN_TRY(hn_create_image(harness, leader));
        harness->arguments[leader] =
            harness->images[leader] ? harness->images[leader] : harness->buffers[leader];
        if (!leads(harness->problem, leader, hn_is_output))
            continue;
        if (data->inputs[leader])
            HN_TRY(create_pristine(harness, leader));
        if (!data->outputs[leader])
            data->outputs[leader] = hn_allocate_huge(data->bytes[leader]);
        if (!data->outputs[leader])
            return hn_out_of_memory();
    }
    hn_problem_to_call(harness->problem, harness->arguments, &harness->call);
    return upload_inputs(harness);
}

hone_status hn_harness_restore(void *harness, cl_command_queue queue)
{
    const hn_harness *self = harness;
    for (int leader = 0; leader < HONE_MAX_OPERANDS; leader++) {
        if (!self->pristine[leader])
            continue;
        HN_TRY(hn_cl(clEnqueueCopyBuffer(queue, self->pristine[leader], self->buffers[leader], 0, 0,
                                         self->data->bytes[leader], 0, NULL, NULL),
                     "clEnqueueCopyBuffer"));
        HN_TRY(hn_load_image(self, leader, queue));
    }
    return HONE_OK;
}

hone_status hn_harness_reset(hn_harness *harness)
{
    for (int leader = 0; leader < HONE_MAX_OPERANDS; leader++) {
        if (!harness->data->outputs[leader] || harness->pristine[leader])
            continue;
        HN_TRY(poison(harness, harness->buffers[leader], harness->data->bytes[leader],
                      hn_poison_byte(harness->problem->operands[leader].dtype)));
        HN_TRY(hn_load_image(harness, leader, harness->queue));
    }
    return hn_harness_restore(harness, harness->queue);
}

static hone_status prepare(hn_harness *harness, const hn_executable *executable)
{
    harness->executable = executable;
    HN_TRY(hn_prepare(harness->device, executable, harness->problem, &harness->recipe,
                      &harness->scratch_bytes));
    int64_t needed = harness->scratch_bytes + 2 * HN_GUARD_BYTES;
    if (harness->scratch_bytes == 0 || needed <= harness->scratch_capacity)
        return HONE_OK;
    if (!harness->counters)
        HN_TRY(hn_create_counters(harness->device, &harness->counters));
    if (harness->scratch)
        clReleaseMemObject(harness->scratch);
    harness->scratch_capacity = 0;
    HN_TRY(create_buffer(harness, (size_t)needed, &harness->scratch));
    harness->scratch_capacity = needed;
    return HONE_OK;
}

hone_status hn_harness_execute(const hn_harness *self, const hn_submission *submission)
{
    hn_memory slots[HN_SLOT_COUNT];
    for (int slot = 0; slot < HONE_MAX_OPERANDS; slot++)
        slots[slot] = (hn_memory){self->arguments[slot], 0};
    slots[HN_SCRATCH_SLOT] =
        self->scratch_bytes ? (hn_memory){self->scratch, HN_GUARD_BYTES} : (hn_memory){NULL, 0};
    slots[HN_COUNTER_SLOT] = (hn_memory){self->counters, 0};
    return hn_execute(self->device, self->executable, self->problem, &self->recipe, slots,
                      submission);
}

static hone_status enqueue_prepared(void *harness, cl_command_queue queue, cl_event *first,
                                    cl_event *last)
{
    hn_harness *self = harness;
    self->launches = 0;
    const hn_submission submission = {
        .queue = queue, .first = first, .last = last, .count = &self->launches};
    return hn_harness_execute(self, &submission);
}

static hone_status run_poisoned(hn_harness *harness, const hn_executable *executable)
{
    HN_TRY(prepare(harness, executable));
    hn_stopwatch_begin_turn(harness->stopwatch);
    hone_status status = hn_harness_reset(harness);
    if (status == HONE_OK && harness->scratch_bytes)
        status = poison(harness, harness->scratch,
                        (size_t)harness->scratch_bytes + 2 * HN_GUARD_BYTES, SCRATCH_POISON);
    if (status == HONE_OK && harness->scratch_bytes && harness->counters)
        status = poison(harness, harness->counters, COUNTER_BYTES, 0);
    if (status == HONE_OK)
        status = enqueue_prepared(harness, harness->queue, NULL, NULL);
    cl_int finished = clFinish(harness->queue);
    hn_stopwatch_end_turn(harness->stopwatch);
    return status == HONE_OK ? hn_cl(finished, "clFinish") : status;
}

hone_status hn_harness_read_outputs(const hn_harness *harness)
{
    const hone_data *data = harness->data;
    for (int leader = 0; leader < HONE_MAX_OPERANDS; leader++) {
        if (!data->outputs[leader])
            continue;
        HN_TRY(hn_unload_image(harness, leader));
        HN_TRY(hn_harness_read(harness, harness->buffers[leader], 0, data->bytes[leader],
                               data->outputs[leader]));
    }
    return HONE_OK;
}

static hone_status check_input(hn_harness *harness, int leader, hn_verdict *verdict)
{
    size_t bytes = harness->data->bytes[leader];
    size_t size = bytes <= sizeof harness->watched ? bytes : HN_WATCHED_BYTES;
    size_t starts[] = {0, bytes - size};
    HN_TRY(hn_unload_image(harness, leader));
    for (int end = 0; verdict->passed && end < (size == bytes ? 1 : 2); end++) {
        HN_TRY(hn_harness_read(harness, harness->buffers[leader], starts[end], size,
                               harness->watched));
        verdict->passed =
            memcmp(harness->watched, harness->data->inputs[leader] + starts[end], size) == 0;
    }
    if (!verdict->passed)
        snprintf(verdict->reason, sizeof verdict->reason, "it wrote in or beside the input %s",
                 harness->problem->op->def.operands[leader].name);
    return HONE_OK;
}

static hone_status check_scratch(hn_harness *harness, hn_verdict *verdict)
{
    HN_TRY(hn_harness_read(harness, harness->scratch, 0, HN_GUARD_BYTES, harness->watched));
    HN_TRY(hn_harness_read(harness, harness->scratch,
                           HN_GUARD_BYTES + (size_t)harness->scratch_bytes, HN_GUARD_BYTES,
                           harness->watched + HN_GUARD_BYTES));
    verdict->passed = hn_is_all(harness->watched, 2 * HN_GUARD_BYTES, SCRATCH_POISON);
    if (!verdict->passed)
        snprintf(verdict->reason, sizeof verdict->reason, "it wrote outside its scratch");
    return HONE_OK;
}

static hone_status check_counters(hn_harness *harness, hn_verdict *verdict)
{
    HN_TRY(hn_harness_read(harness, harness->counters, 0, COUNTER_BYTES, harness->watched));
    verdict->passed = hn_is_all(harness->watched, COUNTER_BYTES, 0);
    if (!verdict->passed)
        snprintf(verdict->reason, sizeof verdict->reason, "it did not leave its counters at zero");
    return HONE_OK;
}

hone_status hn_harness_verify(hn_harness *harness, hn_verdict *verdict)
{
    const hone_data *data = harness->data;
    *verdict = (hn_verdict){.passed = true};
    HN_TRY(hn_harness_read_outputs(harness));
    for (int operand = 0; verdict->passed && operand < harness->problem->op->operand_count;
         operand++) {
        if (hn_is_output(harness->problem, operand))
            verdict->passed =
                hn_output_is_right(data, operand, verdict->reason, sizeof verdict->reason);
        else if (data->inputs[operand] && !harness->pristine[operand])
            HN_TRY(check_input(harness, operand, verdict));
    }
    /* What a wrong candidate did to the inputs must not be held against the next. */
    return verdict->passed ? HONE_OK : upload_inputs(harness);
}

hone_status hn_harness_judge(hn_harness *harness, hn_verdict *verdict)
{
    HN_TRY(hn_harness_verify(harness, verdict));
    if (verdict->passed && harness->scratch_bytes)
        HN_TRY(check_scratch(harness, verdict));
    if (verdict->passed && harness->scratch_bytes && harness->counters)
        HN_TRY(check_counters(harness, verdict));
    return HONE_OK;
}

hone_status hn_harness_mend_inputs(hn_harness *harness)
{
    hn_verdict verdict = {.passed = true};
    for (int operand = 0; verdict.passed && operand < harness->problem->op->operand_count;
         operand++)
        if (harness->data->inputs[operand] && !harness->pristine[operand])
            HN_TRY(check_input(harness, operand, &verdict));
    harness->ran_unchecked = false;
    return verdict.passed ? HONE_OK : upload_inputs(harness);
}

hone_status hn_harness_check(hn_harness *harness, const hn_executable *executable,
                             hn_verdict *verdict)
{
    if (harness->ran_unchecked)
        HN_TRY(hn_harness_mend_inputs(harness));
    HN_TRY(run_poisoned(harness, executable));
    return hn_harness_judge(harness, verdict);
}

hone_status hn_harness_warm(hn_harness *harness, const hn_executable *executable)
{
    harness->ran_unchecked = true;
    return run_poisoned(harness, executable);
}

hone_status hn_harness_time(hn_harness *harness, const hn_executable *executable, int count,
                            double *microseconds)
{
    HN_TRY(prepare(harness, executable));
    /* A candidate that failed may have left them counting. */
    if (harness->scratch_bytes && harness->counters)
        HN_TRY(poison(harness, harness->counters, COUNTER_BYTES, 0));
    harness->ran_unchecked = true;
    hn_timed_work work = {
        .reset = hn_harness_restore, .enqueue = enqueue_prepared, .user = harness};
    HN_TRY(hn_stopwatch_time(harness->stopwatch, &work, count, microseconds));
    double price = 0;
    if (harness->launches > 1)
        HN_TRY(hn_stopwatch_launch_price(harness->stopwatch, &price));
    for (int run = 0; run < count; run++)
        microseconds[run] = fmax(microseconds[run], harness->launches * price);
    return HONE_OK;
}

const hone_call *hn_harness_call(const hn_harness *harness)
{
    return &harness->call.call;
}

/* A reference variant's results are taken as right, but it must write all of them and no more. */
static hone_status expect_from_variant(hn_harness *harness, const hn_executable *reference)
{
    const char *name = harness->problem->op->def.name;
    if (!reference)
        return hn_fail(HONE_ERROR_DEFINITION, "%s: its reference variant was not built", name);
    HN_TRY(run_poisoned(harness, reference));
    HN_TRY(hn_harness_read_outputs(harness));
    HN_TRY(hn_compute_expected(harness->data));
    hn_verdict verdict;
    HN_TRY(hn_harness_verify(harness, &verdict));
    if (!verdict.passed)
        return hn_fail(HONE_ERROR_DEFINITION, "%s: its reference variant is wrong: %s", name,
                       verdict.reason);
    return HONE_OK;
}

static hone_status destroy_on_failure(hone_status status, hn_harness **harness)
{
    if (status != HONE_OK) {
        hn_harness_destroy(*harness);
        *harness = NULL;
    }
    return status;
}

hone_status hn_harness_create_unchecked(const hn_device *device, hn_stopwatch *stopwatch,
                                        hone_data *data, hn_harness **harness)
{
    *harness = NULL;
    HN_TRY(hn_data_is_complete(data));
    hn_harness *made = *harness = calloc(1, sizeof **harness);
    if (!made)
        return hn_out_of_memory();
    made->device = device;
    made->stopwatch = stopwatch;
    made->queue = hn_stopwatch_queue(stopwatch);
    made->data = data;
    made->problem = hn_data_problem(data);
    return destroy_on_failure(create_buffers(made), harness);
}

hone_status hn_harness_create(const hn_device *device, hn_stopwatch *stopwatch, hone_data *data,
                              const hn_executable *reference, hn_harness **harness)
{
    HN_TRY(hn_harness_create_unchecked(device, stopwatch, data, harness));
    bool on_host = data->problem.op->def.reference != NULL;
    return destroy_on_failure(
        on_host ? hn_compute_expected(data) : expect_from_variant(*harness, reference), harness);
}

void hn_harness_destroy(hn_harness *harness)
{
    if (!harness)
        return;
    clFinish(harness->queue);
    hn_stopwatch_begin_turn(harness->stopwatch);
    for (int leader = 0; leader < HONE_MAX_OPERANDS; leader++) {
        if (harness->buffers[leader])
            clReleaseMemObject(harness->buffers[leader]);
        if (harness->images[leader])
            clReleaseMemObject(harness->images[leader]);
        if (harness->pristine[leader])
            clReleaseMemObject(harness->pristine[leader]);
    }
    if (harness->scratch)
        clReleaseMemObject(harness->scratch);
    if (harness->counters)
        clReleaseMemObject(harness->counters);
    hn_stopwatch_end_turn(harness->stopwatch);
    free(harness);
}
