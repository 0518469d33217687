#include "launch.h"

#include "base/element.h"
#include "base/error.h"
#include "program_layout.h"

#include <stdlib.h>
#include <string.h>

/* Most offsets are zero, and a driver's call costs more than remembering that. */
typedef struct zero_offsets {
    uint64_t before, after;
} zero_offsets;

static cl_int set_tensor(cl_kernel handle, cl_uint *position, const hn_arg *arg,
                         const hn_memory *slots, zero_offsets *zeros)
{
    hn_memory memory = arg->slot < 0 ? (hn_memory){NULL, 0} : slots[arg->slot];
    cl_long offset = hn_tensor_offset(arg, memory);
    cl_int code = clSetKernelArg(handle, *position, sizeof(cl_mem), &memory.buffer);
    if (code != CL_SUCCESS)
        return code;
    const uint64_t bit = ++*position < 64 && offset == 0 ? 1ULL << *position : 0;
    zeros->after |= bit;
    return zeros->before & bit ? CL_SUCCESS
                               : clSetKernelArg(handle, *position, sizeof offset, &offset);
}

/* The buffer from `start` to its end. OpenCL makes no sub-buffer of a sub-buffer. */
static cl_int make_sub_buffer(cl_mem buffer, size_t start, cl_mem *made)
{
    cl_mem parent = NULL;
    size_t origin = 0;
    size_t size = 0;
    cl_int code = clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL);
    if (code == CL_SUCCESS)
        code =
            clGetMemObjectInfo(buffer, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof parent, &parent, NULL);
    if (code == CL_SUCCESS && parent)
        code = clGetMemObjectInfo(buffer, CL_MEM_OFFSET, sizeof origin, &origin, NULL);
    const cl_buffer_region region = {origin + start, size - start};
    if (code == CL_SUCCESS)
        *made = clCreateSubBuffer(parent ? parent : buffer, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                  &region, &code);
    return code;
}

/* A new sub-buffer goes in the next place of the list, which still ends in NULL. */
static cl_int set_pointer(cl_kernel handle, cl_uint position, const hn_arg *arg,
                          const hn_memory *slots, cl_mem **sub_buffers)
{
    hn_memory memory = arg->slot < 0 ? (hn_memory){NULL, 0} : slots[arg->slot];
    const int64_t start = memory.origin + arg->offset * arg->element_size;
    if (start != 0) {
        const cl_int code = make_sub_buffer(memory.buffer, (size_t)start, &memory.buffer);
        if (code != CL_SUCCESS)
            return code;
        *(*sub_buffers)++ = memory.buffer;
        **sub_buffers = NULL;
    }
    return clSetKernelArg(handle, position, sizeof(cl_mem), &memory.buffer);
}

static void release_all(cl_mem *sub_buffers)
{
    for (; *sub_buffers; sub_buffers++)
        clReleaseMemObject(*sub_buffers);
}

static cl_int set_sampler(cl_kernel handle, cl_uint position, hn_program *part, cl_uint number)
{
    cl_int code = CL_SUCCESS;
    cl_sampler *sampler = &part->samplers[number];
    if (!*sampler)
        *sampler = clCreateSampler(part->device->context, number % 2, CL_ADDRESS_NONE + number / 4,
                                   CL_FILTER_NEAREST + number / 2 % 2, &code);
    return code != CL_SUCCESS ? code : clSetKernelArg(handle, position, sizeof *sampler, sampler);
}

/* Called with the part's lock held. `sub_buffers` starts with NULL, and has room for more. */
static hone_status set_args(const hn_kernel *built, cl_kernel handle, const hone_recipe *recipe,
                            const hn_step *step, const hn_memory *slots, cl_mem *sub_buffers)
{
    hn_program *part = built->part;
    uint64_t of_new_handle = 0;
    uint64_t *known = handle == built->handle ? &part->kernels[built - part->kernels].zero_offsets
                                              : &of_new_handle;
    zero_offsets zeros = {*known, 0};
    *known = 0;
    cl_uint position = 0;
    for (int at = 0; at < step->count; at++, position++) {
        const hn_arg *arg = &recipe->args[step->first + at];
        const void *value = arg->kind == HN_ARG_VALUE ? recipe->raw + arg->offset : NULL;
        cl_int code;
        if (arg->kind == HN_ARG_TENSOR)
            code = set_tensor(handle, &position, arg, slots, &zeros);
        else if (arg->kind == HN_ARG_POINTER)
            code = set_pointer(handle, position, arg, slots, &sub_buffers);
        else if (arg->kind == HN_ARG_IMAGE)
            code = clSetKernelArg(handle, position, sizeof(cl_mem), &slots[arg->slot].buffer);
        else if (arg->kind == HN_ARG_SAMPLER)
            code = set_sampler(handle, position, part, (cl_uint)arg->offset);
        else
            code = clSetKernelArg(handle, position, (size_t)arg->bytes, value);
        if (code != CL_SUCCESS) {
            hone_status status = hn_cl(code, "clSetKernelArg");
            return hn_fail(status, "%s, on argument %u of %s in the variant %s", hone_last_error(),
                           position, step->name, recipe->candidate->variant->def.name);
        }
    }
    *known = zeros.after;
    return HONE_OK;
}

hone_status hn_program_launch(const hn_program *program, const hone_recipe *recipe,
                              const hn_step *step, const hn_memory slots[HN_SLOT_COUNT],
                              cl_command_queue queue, cl_uint wait_count, const cl_event *wait_list,
                              cl_event *event)
{
    if (step->kind != HN_STEP_LAUNCH) {
        hn_launch launch = {0};
        HN_TRY(hn_bind_step(program, recipe, step, slots, &launch));
        return hn_enqueue_launch(&launch, queue, wait_count, wait_list, event);
    }
    const hn_kernel *built;
    cl_mem sub_buffers[HN_MAX_ARGS + 1];
    sub_buffers[0] = NULL;
    HN_TRY(hn_find_kernel(program, recipe, step, &built));
    hn_mutex_lock(&built->part->launching);
    hone_status status = set_args(built, built->handle, recipe, step, slots, sub_buffers);
    if (status == HONE_OK)
        status = hn_cl(clEnqueueNDRangeKernel(queue, built->handle, (cl_uint)step->dimensions, NULL,
                                              step->items, step->group[0] ? step->group : NULL,
                                              wait_count, wait_list, event),
                       "clEnqueueNDRangeKernel");
    hn_mutex_unlock(&built->part->launching);
    release_all(sub_buffers);
    return status;
}

static void drop_arguments(hn_launch *launch)
{
    if (launch->own_buffers)
        release_all(launch->own_buffers);
    free(launch->own_buffers);
    free(launch->step);
    launch->own_buffers = NULL;
    launch->step = NULL;
    launch->chain = 0;
}

void hn_unbind_launch(hn_launch *launch)
{
    if (launch->kernel)
        clReleaseKernel(launch->kernel);
    drop_arguments(launch);
    *launch = (hn_launch){0};
}

static hn_memory place_of(const hone_tensor *tensor, const hn_memory *slots)
{
    hn_memory place = slots[hn_slot_of(tensor->buffer)];
    place.origin += tensor->offset * (int64_t)hone_dtype_size(tensor->dtype);
    return place;
}

static void bind_transfer(const hone_recipe *recipe, const hn_step *step, const hn_memory *slots,
                          hn_launch *launch)
{
    const hone_tensor *to = &recipe->tensors[step->first];
    hn_unbind_launch(launch);
    launch->name = step->name;
    hn_transfer *transfer = &launch->transfer;
    transfer->to = place_of(to, slots);
    transfer->pattern_bytes = hone_dtype_size(to->dtype);
    transfer->bytes = (size_t)hone_element_count(to) * transfer->pattern_bytes;
    if (step->kind == HN_STEP_COPY)
        transfer->from = place_of(to + 1, slots);
    else
        hn_store_element(&transfer->pattern, to->dtype, 0, step->value);
}

hone_status hn_bind_step(const hn_program *program, const hone_recipe *recipe, const hn_step *step,
                         const hn_memory slots[HN_SLOT_COUNT], hn_launch *launch)
{
    if (step->kind != HN_STEP_LAUNCH) {
        bind_transfer(recipe, step, slots, launch);
        return HONE_OK;
    }
    const hn_kernel *built;
    HN_TRY(hn_find_kernel(program, recipe, step, &built));
    if (launch->name != built->name) {
        cl_int code;
        hn_unbind_launch(launch);
        launch->kernel = clCreateKernel(built->part->handle, built->name, &code);
        HN_TRY(hn_cl(code, "clCreateKernel"));
        launch->name = built->name;
    }
    drop_arguments(launch);
    if (recipe->has_pointers && !(launch->own_buffers = calloc(step->count + 1, sizeof(cl_mem))))
        return hn_out_of_memory();
    launch->dimensions = (cl_uint)step->dimensions;
    memcpy(launch->items, step->items, sizeof launch->items);
    memcpy(launch->group, step->group, sizeof launch->group);
    hn_mutex_lock(&built->part->launching);
    const hone_status status =
        set_args(built, launch->kernel, recipe, step, slots, launch->own_buffers);
    hn_mutex_unlock(&built->part->launching);
    return status;
}

hone_status hn_enqueue_launch(const hn_launch *launch, cl_command_queue queue, cl_uint wait_count,
                              const cl_event *wait_list, cl_event *event)
{
    if (launch->kernel)
        return hn_cl(clEnqueueNDRangeKernel(queue, launch->kernel, launch->dimensions, NULL,
                                            launch->items, launch->group[0] ? launch->group : NULL,
                                            wait_count, wait_list, event),
                     "clEnqueueNDRangeKernel");
    const hn_transfer *transfer = &launch->transfer;
    const hn_memory to = transfer->to, from = transfer->from;
    if (from.buffer)
        return hn_cl(clEnqueueCopyBuffer(queue, from.buffer, to.buffer, (size_t)from.origin,
                                         (size_t)to.origin, transfer->bytes, wait_count, wait_list,
                                         event),
                     "clEnqueueCopyBuffer");
    return hn_cl(clEnqueueFillBuffer(queue, to.buffer, &transfer->pattern, transfer->pattern_bytes,
                                     (size_t)to.origin, transfer->bytes, wait_count, wait_list,
                                     event),
                 "clEnqueueFillBuffer");
}
