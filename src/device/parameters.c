#include "parameters.h"

#include "base/error.h"
#include "base/text.h"

#include <stdlib.h>

/* HN_ARG_TENSOR, which no parameter is, stands for one that the driver does not describe. */
static hn_arg_kind kind_of_parameter(cl_kernel handle, cl_uint position)
{
    cl_kernel_arg_address_qualifier space;
    cl_kernel_arg_access_qualifier access;
    char type[HN_KERNEL_NAME_BYTES];
    if (clGetKernelArgInfo(handle, position, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space,
                           NULL) ||
        clGetKernelArgInfo(handle, position, CL_KERNEL_ARG_ACCESS_QUALIFIER, sizeof access, &access,
                           NULL) ||
        clGetKernelArgInfo(handle, position, CL_KERNEL_ARG_TYPE_NAME, sizeof type, type, NULL))
        return HN_ARG_TENSOR;
    if (strchr(type, '*'))
        return space == CL_KERNEL_ARG_ADDRESS_LOCAL ? HN_ARG_LOCAL : HN_ARG_POINTER;
    if (access != CL_KERNEL_ARG_ACCESS_NONE)
        return hn_starts_with(type, "image") ? HN_ARG_IMAGE : HN_ARG_TENSOR;
    if (space != CL_KERNEL_ARG_ADDRESS_PRIVATE)
        return HN_ARG_TENSOR;
    return strcmp(type, "sampler_t") == 0 ? HN_ARG_SAMPLER : HN_ARG_VALUE;
}

hone_status hn_find_parameters(const hone_recipe *recipe, hn_kernel *kernel)
{
    if (!recipe->candidate->variant->checks_arguments)
        return HONE_OK;
    kernel->takes = calloc(kernel->arg_count + 1, sizeof *kernel->takes);
    for (cl_uint at = 0; kernel->takes && at < kernel->arg_count; at++)
        kernel->takes[at] = kind_of_parameter(kernel->handle, at);
    return kernel->takes ? HONE_OK : hn_out_of_memory();
}

hone_status hn_check_arguments(const hn_kernel *kernel, const hone_recipe *recipe,
                               const hn_step *step)
{
    static const char *const names[] = {[HN_ARG_VALUE] = "a number",
                                        [HN_ARG_LOCAL] = "local memory",
                                        [HN_ARG_POINTER] = "a buffer",
                                        [HN_ARG_IMAGE] = "an image",
                                        [HN_ARG_SAMPLER] = "a sampler"};
    for (int at = 0; kernel->takes && at < step->count; at++) {
        const hn_arg_kind given = recipe->args[step->first + at].kind, taken = kernel->takes[at];
        /* A sampler's type may have another name. */
        if (given == taken || taken == HN_ARG_TENSOR ||
            (given == HN_ARG_SAMPLER && taken == HN_ARG_VALUE))
            continue;
        return hn_fail(
            HONE_ERROR_BUILD, "the variant %s gives %s as argument %d of %s, which takes %s there",
            recipe->candidate->variant->def.name, names[given], at + 1, step->name, names[taken]);
    }
    return HONE_OK;
}
