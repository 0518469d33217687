#include "program_layout.h"

#include "base/error.h"
#include "build_log.h"
#include "parameters.h"
#include "retarget.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Emulated PTX exchanges registers through local memory. */
enum { EMULATION_LOCAL_BYTES = 64 * 1024 };

static hone_status fail_with_log(const hn_device *device, cl_program handle, const char *variant,
                                 const char *options)
{
    size_t size = 0, source_size = 0;
    clGetProgramBuildInfo(handle, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    clGetProgramInfo(handle, CL_PROGRAM_SOURCE, 0, NULL, &source_size);
    char *log = calloc(size + 1, 1), *source = calloc(source_size + 1, 1),
         placed[HN_MESSAGE_BYTES] = "";
    if (log && source) {
        clGetProgramBuildInfo(handle, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
        clGetProgramInfo(handle, CL_PROGRAM_SOURCE, source_size, source, NULL);
        hn_place_messages(log, source, placed, sizeof placed);
    }
    hn_set_error("the variant %s did not build with %s:\n%s", variant, options, placed);
    free(source);
    free(log);
    return HONE_ERROR_BUILD;
}

static hone_status compile(const hn_device *device, cl_program handle, const hone_recipe *recipe,
                           const char *options)
{
    cl_int code = clBuildProgram(handle, 1, &device->id, options, NULL, NULL);
    if (code == CL_SUCCESS || code == CL_OUT_OF_HOST_MEMORY || code == CL_OUT_OF_RESOURCES)
        return hn_cl(code, "clBuildProgram");
    /* Whatever the code: NVIDIA has one of its own for when its compiler breaks down. */
    return fail_with_log(device, handle, recipe->candidate->variant->def.name, options);
}

static hone_status describe_kernel(const hn_device *device, hn_kernel *described)
{
    cl_kernel handle = described->handle;
    HN_TRY(hn_cl(clGetKernelInfo(handle, CL_KERNEL_FUNCTION_NAME, HN_KERNEL_NAME_BYTES,
                                 described->name, NULL),
                 "clGetKernelInfo"));
    HN_TRY(hn_cl(clGetKernelInfo(handle, CL_KERNEL_NUM_ARGS, sizeof described->arg_count,
                                 &described->arg_count, NULL),
                 "clGetKernelInfo"));
    HN_TRY(hn_cl(clGetKernelWorkGroupInfo(handle, device->id, CL_KERNEL_WORK_GROUP_SIZE,
                                          sizeof described->max_group, &described->max_group, NULL),
                 "clGetKernelWorkGroupInfo"));
    /* NVIDIA says 256 for every kernel, and launches larger groups whose registers fit. */
    if (device->info.nvidia_sm)
        described->max_group = (size_t)device->info.max_group;
    return hn_cl(clGetKernelWorkGroupInfo(handle, device->id, CL_KERNEL_LOCAL_MEM_SIZE,
                                          sizeof described->local_bytes, &described->local_bytes,
                                          NULL),
                 "clGetKernelWorkGroupInfo");
}

static hone_status create_kernels(hn_program *program)
{
    cl_uint count = 0;
    HN_TRY(hn_cl(clCreateKernelsInProgram(program->handle, 0, NULL, &count),
                 "clCreateKernelsInProgram"));
    cl_kernel *handles = calloc(count + 1, sizeof *handles);
    program->kernels = calloc(count + 1, sizeof *program->kernels);
    hone_status status = handles && program->kernels ? HONE_OK : hn_out_of_memory();
    if (status == HONE_OK && count > 0)
        status = hn_cl(clCreateKernelsInProgram(program->handle, count, handles, NULL),
                       "clCreateKernelsInProgram");
    for (cl_uint at = 0; status == HONE_OK && at < count; at++)
        program->kernels[program->kernel_count++] =
            (hn_kernel){.part = program, .handle = handles[at]};
    free(handles);
    for (cl_uint at = 0; status == HONE_OK && at < count; at++)
        status = describe_kernel(program->device, &program->kernels[at]);
    return status;
}

/* Takes over the handle, which `status` says was or was not built. */
static hone_status adopt(const hn_device *device, const hone_recipe *recipe, cl_program handle,
                         hone_status status, hn_program **program)
{
    *program = status == HONE_OK ? calloc(1, sizeof **program) : NULL;
    if (!*program) {
        clReleaseProgram(handle);
        return status == HONE_OK ? hn_out_of_memory() : status;
    }
    (*program)->device = device;
    (*program)->handle = handle;
    (*program)->source_bytes = strlen(recipe->candidate->variant->def.source);
    hn_mutex_init(&(*program)->launching);
    status = create_kernels(*program);
    for (cl_uint at = 0; status == HONE_OK && at < (*program)->kernel_count; at++)
        status = hn_find_parameters(recipe, &(*program)->kernels[at]);
    if (status != HONE_OK) {
        hn_program_destroy(*program);
        *program = NULL;
    }
    return status;
}

static hone_status position_of_device(const hn_device *device, cl_program handle, size_t *position,
                                      size_t *count)
{
    cl_device_id devices[HN_MAX_DEVICES];
    size_t bytes = 0;
    HN_TRY(hn_cl(clGetProgramInfo(handle, CL_PROGRAM_DEVICES, sizeof devices, devices, &bytes),
                 "clGetProgramInfo"));
    *count = bytes / sizeof devices[0];
    for (*position = 0; *position < *count; ++*position)
        if (devices[*position] == device->id)
            return HONE_OK;
    /* A sub-device's programs may list its parent. */
    *position = 0;
    return HONE_OK;
}

hone_status hn_fetch_binary(const hn_device *device, cl_program handle, void **binary, size_t *size)
{
    size_t position;
    size_t count;
    size_t sizes[HN_MAX_DEVICES] = {0};
    HN_TRY(position_of_device(device, handle, &position, &count));
    HN_TRY(hn_cl(
        clGetProgramInfo(handle, CL_PROGRAM_BINARY_SIZES, count * sizeof sizes[0], sizes, NULL),
        "clGetProgramInfo"));
    if (sizes[position] == 0)
        return hn_fail(HONE_ERROR_OPENCL, "the driver gives no program binaries");

    /* Some drivers write every device's binary, whether or not its pointer is NULL. */
    size_t total = 0;
    for (size_t at = 0; at < count; at++)
        total += sizes[at];
    unsigned char *all = malloc(total + 1);
    if (!all)
        return hn_out_of_memory();
    unsigned char *binaries[HN_MAX_DEVICES];
    binaries[0] = all;
    for (size_t at = 1; at < count; at++)
        binaries[at] = binaries[at - 1] + sizes[at - 1];
    cl_int code =
        clGetProgramInfo(handle, CL_PROGRAM_BINARIES, count * sizeof binaries[0], binaries, NULL);
    if (code != CL_SUCCESS) {
        free(all);
        return hn_cl(code, "clGetProgramInfo");
    }
    *binary = memmove(all, binaries[position], sizes[position]);
    *size = sizes[position];
    all[*size] = '\0';
    return HONE_OK;
}

static hone_status append_binary(const hn_program *part, void **binary, size_t *size)
{
    void *own = NULL;
    size_t own_size = 0;
    HN_TRY(hn_fetch_binary(part->device, part->handle, &own, &own_size));
    const uint64_t length = own_size;
    char *longer = realloc(*binary, *size + sizeof length + own_size);
    if (longer) {
        memcpy(longer + *size, &length, sizeof length);
        memcpy(longer + *size + sizeof length, own, own_size);
        *binary = longer;
        *size += sizeof length + own_size;
    }
    free(own);
    return longer ? HONE_OK : hn_out_of_memory();
}

hone_status hn_program_binary(hn_program *program, void **binary, size_t *size)
{
    if (!program->has_parts)
        return hn_fetch_binary(program->device, program->handle, binary, size);
    hone_status status = HONE_OK;
    *binary = NULL;
    *size = 0;
    for (; program && status == HONE_OK; program = program->next)
        status = append_binary(program, binary, size);
    if (status != HONE_OK)
        free(*binary);
    return status;
}

static void get_options(const hn_device *device, const hone_recipe *recipe, const hn_step *launch,
                        char *options)
{
    hn_build_options(recipe, launch, options);
    size_t length = strlen(options);
    if (device->is_emulated)
        snprintf(options + length, HN_OPTIONS_BYTES - length, " -DHONE_EMULATED=1");
}

static hone_status load_part(const hn_device *device, const hone_recipe *recipe,
                             const char *options, const void *binary, size_t size,
                             hn_program **program)
{
    cl_int code;
    const unsigned char *bytes = binary;
    cl_program handle =
        clCreateProgramWithBinary(device->context, 1, &device->id, &size, &bytes, NULL, &code);
    if (code == CL_INVALID_BINARY)
        return hn_fail(HONE_ERROR_BUILD, "the driver refused a binary of the variant %s",
                       recipe->candidate->variant->def.name);
    HN_TRY(hn_cl(code, "clCreateProgramWithBinary"));
    return adopt(device, recipe, handle, compile(device, handle, recipe, options), program);
}

static hone_status load_retargeted(const hn_device *device, const hone_recipe *recipe,
                                   const char *options, cl_program handle, hn_program **program)
{
    void *ptx = NULL;
    size_t size = 0;
    HN_TRY(hn_fetch_binary(device, handle, &ptx, &size));
    char *retargeted;
    hone_status status = hn_retarget_sm90a(ptx, size, &retargeted, &size);
    free(ptx);
    HN_TRY(status);
    status = load_part(device, recipe, options, retargeted, size, program);
    free(retargeted);
    return status;
}

static hone_status build_part(const hn_device *device, const hone_recipe *recipe,
                              const char *options, hn_program **program)
{
    const hone_variant *def = &recipe->candidate->variant->def;
    char prelude[HN_EXPRESSION_SOURCE_BYTES];
    hn_build_prelude(recipe, prelude);
    const char *sources[] = {prelude, def->source};
    cl_int code;
    cl_program handle = clCreateProgramWithSource(device->context, 2, sources, NULL, &code);
    HN_TRY(hn_cl(code, "clCreateProgramWithSource"));

    hone_status status = compile(device, handle, recipe, options);
    if (status != HONE_OK || !(def->flags & HONE_VARIANT_SM90A) || device->is_emulated)
        return adopt(device, recipe, handle, status, program);
    status = load_retargeted(device, recipe, options, handle, program);
    clReleaseProgram(handle);
    return status;
}

static const hn_program *part_for(const hn_program *program, const hn_step *launch)
{
    while (program && program->own_defines != launch->own_defines)
        program = program->next;
    return program;
}

/* Takes the part's binary from the start of what is `left`. */
static hone_status load_next_part(const hn_device *device, const hone_recipe *recipe,
                                  const char *options, const char **binary, size_t *left,
                                  hn_program **part)
{
    uint64_t length = *left;
    const size_t header = recipe->has_own_defines ? sizeof length : 0;
    if (*left >= header)
        memcpy(&length, *binary, header);
    if (*left < header || length > *left - header)
        return hn_fail(HONE_ERROR_BUILD, "a binary of the variant %s is cut short",
                       recipe->candidate->variant->def.name);
    const char *start = *binary + header;
    *binary = start + length;
    *left -= header + length;
    return load_part(device, recipe, options, start, length, part);
}

/* From source if `binary` is NULL. */
static hone_status make_parts(const hn_device *device, const hone_recipe *recipe,
                              const char *binary, size_t size, hn_program **program)
{
    *program = NULL;
    hn_program **next = program;
    for (const hn_step *step = recipe->steps; step < recipe->steps + recipe->step_count; step++) {
        if (step->kind != HN_STEP_LAUNCH || part_for(*program, step))
            continue;
        char options[HN_OPTIONS_BYTES];
        get_options(device, recipe, step, options);
        const hone_status status =
            binary ? load_next_part(device, recipe, options, &binary, &size, next)
                   : build_part(device, recipe, options, next);
        if (status != HONE_OK) {
            hn_program_destroy(*program);
            *program = NULL;
            return status;
        }
        (*next)->has_parts = recipe->has_own_defines;
        (*next)->own_defines = step->own_defines;
        next = &(*next)->next;
    }
    return HONE_OK;
}

hone_status hn_program_build(const hn_device *device, const hone_recipe *recipe,
                             hn_program **program)
{
    return make_parts(device, recipe, NULL, 0, program);
}

hone_status hn_program_load(const hn_device *device, const hone_recipe *recipe, const void *binary,
                            size_t size, hn_program **program)
{
    return make_parts(device, recipe, binary, size, program);
}

void hn_program_destroy(hn_program *program)
{
    if (!program)
        return;
    hn_program_destroy(program->next);
    for (int at = 0; at < HN_SAMPLERS; at++)
        if (program->samplers[at])
            clReleaseSampler(program->samplers[at]);
    for (cl_uint at = 0; at < program->kernel_count; at++) {
        clReleaseKernel(program->kernels[at].handle);
        free(program->kernels[at].takes);
    }
    clReleaseProgram(program->handle);
    hn_mutex_destroy(&program->launching);
    free(program->kernels);
    free(program);
}

hone_status hn_find_kernel(const hn_program *program, const hone_recipe *recipe,
                           const hn_step *step, const hn_kernel **found)
{
    const char *variant = recipe->candidate->variant->def.name;
    program = part_for(program, step);
    *found = program->kernels;
    while (*found < program->kernels + program->kernel_count &&
           strcmp((*found)->name, step->name) != 0)
        ++*found;
    if (*found == program->kernels + program->kernel_count)
        return hn_fail(HONE_ERROR_BUILD,
                       "the variant %s launches %s, but its source has no such kernel", variant,
                       step->name);
    return HONE_OK;
}

/* 0 if the driver chooses. */
static size_t group_of(const hn_step *step)
{
    size_t group = 1;
    for (int at = 0; at < step->dimensions; at++)
        group *= step->group[at];
    return group;
}

int32_t hn_program_group_limit(const hn_program *program, const hone_recipe *recipe)
{
    const hn_kernel *built;
    for (const hn_step *step = recipe->steps; step < recipe->steps + recipe->step_count; step++)
        if (step->kind == HN_STEP_LAUNCH &&
            hn_find_kernel(program, recipe, step, &built) == HONE_OK &&
            group_of(step) > built->max_group)
            return (int32_t)built->max_group;
    return 0;
}

/* PoCL compiles every kernel anew when it is asked for a binary. This errs on the long side. */
double hn_program_binary_seconds(const hn_program *program)
{
    const double a_kernel = fmin(0.15 + (double)program->source_bytes / 1e4, 2);
    const double rest = program->next ? hn_program_binary_seconds(program->next) : 0;
    return program->device->info.kind == HONE_DEVICE_CPU ? a_kernel * program->kernel_count + rest
                                                         : 0;
}

static hone_status kernel_accepts(const hn_program *program, const hone_recipe *recipe,
                                  const hn_step *step)
{
    const char *variant = recipe->candidate->variant->def.name;
    const hn_kernel *built;
    HN_TRY(hn_find_kernel(program, recipe, step, &built));
    cl_uint arg_count = 0;
    for (int at = 0; at < step->count; at++)
        arg_count += recipe->args[step->first + at].kind == HN_ARG_TENSOR ? 2 : 1;
    if (arg_count != built->arg_count)
        return hn_fail(
            HONE_ERROR_BUILD, "the variant %s gives %u arguments to %s, which takes %u%s", variant,
            arg_count, step->name, built->arg_count,
            arg_count > (cl_uint)step->count ? "; a tensor is two, a pointer and a long offset"
                                             : "");
    HN_TRY(hn_check_arguments(built, recipe, step));

    size_t group = group_of(step);
    if (group > built->max_group)
        return hn_fail(HONE_ERROR_BUILD,
                       "the variant %s launches %s in groups of %zu; the limit is %zu", variant,
                       step->name, group, built->max_group);

    /* NVIDIA's count includes a kilobyte that it reserves on top of the limit. */
    const hone_device_info *info = &program->device->info;
    int64_t limit = info->declared_local_bytes + (info->nvidia_sm ? 2048 : 0);
    if (program->device->is_emulated)
        limit += EMULATION_LOCAL_BYTES;
    int64_t local_bytes = (int64_t)built->local_bytes + step->local_bytes;
    if (local_bytes > limit)
        return hn_fail(HONE_ERROR_BUILD,
                       "the variant %s needs %" PRId64
                       " bytes of local memory for %s; the limit is %" PRId64,
                       variant, local_bytes, step->name, info->declared_local_bytes);
    return HONE_OK;
}

hone_status hn_program_accepts(const hn_program *program, const hone_recipe *recipe)
{
    for (const hn_step *step = recipe->steps; step < recipe->steps + recipe->step_count; step++)
        if (step->kind == HN_STEP_LAUNCH)
            HN_TRY(kernel_accepts(program, recipe, step));
    return HONE_OK;
}
