#include "linked.h"

#include "base/error.h"
#include "base/hash.h"
#include "link.h"

#include <stdlib.h>
#include <string.h>

static hone_status fetch_ptx(const hn_kernel *kernel, hn_ptx_kernel *fetched)
{
    void *binary;
    size_t size;
    HN_TRY(hn_fetch_binary(kernel->part->device, kernel->part->handle, &binary, &size));
    *fetched = (hn_ptx_kernel){binary, kernel->name};
    return HONE_OK;
}

/* A model asks again with each plan. */
static bool is_linkable(const hn_kernel *kernel)
{
    atomic_int *known = &kernel->part->kernels[kernel - kernel->part->kernels].is_linkable;
    hn_ptx_kernel fetched = {0};
    if (*known == 0)
        *known =
            fetch_ptx(kernel, &fetched) == HONE_OK && hn_can_link(&fetched) == HONE_OK ? 1 : -1;
    free((void *)fetched.ptx);
    return *known > 0;
}

static uint32_t find_kernel(const hn_kernel_set *set, const hn_kernel *kernel)
{
    uint32_t place = 0;
    while (place < set->count && set->kernels[place] != kernel)
        place++;
    return place;
}

bool hn_add_to_set(hn_kernel_set *set, const hn_chain_step *step)
{
    const uint32_t place = find_kernel(set, step->kernel);
    if (place == HN_MAX_LINKED || !is_linkable(step->kernel))
        return false;
    set->kernels[place] = step->kernel;
    set->count += place == set->count;
    set->items = step->items > set->items ? step->items : set->items;
    return true;
}

int hn_place_in_set(const hn_kernel_set *set, const hn_chain_step *step)
{
    const uint32_t place = find_kernel(set, step->kernel);
    return place < set->count && step->items <= set->items ? (int)place : -1;
}

hone_status hn_link(const hn_kernel_set *set, hn_linked *linked)
{
    hn_ptx_kernel fetched[HN_MAX_LINKED] = {{0}};
    hone_status status = HONE_OK;
    *linked = (hn_linked){.set = *set};
    for (uint32_t at = 0; at < set->count && status == HONE_OK; at++)
        status = fetch_ptx(set->kernels[at], &fetched[at]);
    if (status == HONE_OK)
        status = hn_link_ptx(fetched, (int)set->count, &linked->ptx, &linked->record_words);
    for (uint32_t at = 0; at < set->count; at++)
        free((void *)fetched[at].ptx);
    linked->hash = hn_hash_text(0, linked->ptx);
    return status;
}

hone_status hn_build_linked(hn_linked *linked)
{
    if (linked->program)
        return HONE_OK;
    const hn_device *device = linked->set.kernels[0]->part->device;
    const unsigned char *binary = (const unsigned char *)linked->ptx;
    const size_t size = strlen(linked->ptx) + 1;
    cl_int code;
    cl_program program =
        clCreateProgramWithBinary(device->context, 1, &device->id, &size, &binary, NULL, &code);
    HN_TRY(hn_cl(code, "clCreateProgramWithBinary"));
    code = clBuildProgram(program, 1, &device->id, "", NULL, NULL);
    if (code == CL_SUCCESS)
        linked->program = program;
    else
        clReleaseProgram(program);
    return hn_cl(code, "clBuildProgram");
}

void hn_free_linked(hn_linked *linked)
{
    if (linked->program)
        clReleaseProgram(linked->program);
    free(linked->ptx);
}
