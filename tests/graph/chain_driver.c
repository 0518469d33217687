/* A program's "PTX" only names its kernels and their arguments, which linking turns into places in
 * a record. A chain's launch then reads its table as the device would, and launches each step. */
#include "chain_driver.h"

#include "base/hash.h"
#include "base/writer.h"
#include "device/chain/layout.h"
#include "os/clock.h"
#include "problem/recipe.h"
#include "support/opencl.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) (__extension__(__typeof__(&(name))) dlsym(RTLD_NEXT, #name))

enum { NAME_BYTES = 64, MOST_KERNELS = 1 << 14, MOST_ARGUMENTS = HN_CHAIN_BUFFERS + 1 };

/* As on a GPU, it is far more than a step's. */
static const double LAUNCH_SECONDS = 1e-3;

chain_habit chains_habit;
int chain_builds;

/* The last to have its arguments set, of those with this handle. */
typedef struct known_kernel {
    cl_kernel handle;
    cl_program program;
    size_t number; /* of that */
    char name[NAME_BYTES];
    cl_uint count;
    size_t sizes[MOST_ARGUMENTS];
    cl_mem buffers[MOST_ARGUMENTS]; /* a chain's */
} known_kernel;

static known_kernel *kernels[MOST_KERNELS];
static _Atomic int kernel_count;

static known_kernel *find_kernel(cl_kernel handle)
{
    int at = kernel_count - 1;
    while (!kernels[at] || kernels[at]->handle != handle)
        at--;
    return kernels[at];
}

/* Hone does not set a zero offset again. */
static bool is_whole(const known_kernel *kernel)
{
    for (cl_uint at = 0; at < kernel->count; at++)
        if (kernel->sizes[at] == 0)
            return false;
    return true;
}

/* Unlike its handle, this is the same in every runtime. The tests' programs all differ in it. */
static size_t number_of(cl_program program)
{
    char options[HN_OPTIONS_BYTES] = "";
    size_t source_bytes = 0;
    clGetProgramBuildInfo(program, test_opencl()->device, CL_PROGRAM_BUILD_OPTIONS, sizeof options,
                          options, NULL);
    REAL(clGetProgramInfo)(program, CL_PROGRAM_SOURCE, 0, NULL, &source_bytes);
    return hn_hash_text(source_bytes, options);
}

static void describe(const known_kernel *kernel, hn_writer *out)
{
    hn_write(out, ".entry %s(\n", kernel->name);
    for (cl_uint at = 0; at < kernel->count; at++)
        hn_write(out, ".param .b8 argument%u[%zu],\n", at, kernel->sizes[at]);
    hn_write(out, ")\n{\nlaunch %s %zu", kernel->name, kernel->number);
    for (cl_uint at = 0; at < kernel->count; at++)
        hn_write(out, " argument%u %zu", at, kernel->sizes[at]);
    hn_write(out, "\n}\n");
}

static void launch_step(cl_command_queue queue, const char *source, const hn_chain_word *record,
                        const hn_chain_header *header, const cl_mem *buffers)
{
    char label[NAME_BYTES], name[NAME_BYTES];
    int used;
    snprintf(label, sizeof label, "\nchain_kernel%u:", header->kernel);
    source = strstr(strstr(source, label), "launch ");
    ck_assert_int_eq(sscanf(source, "launch %63s%n", name, &used), 1);
    char *rest;
    const size_t number = strtoul(source + used, &rest, 10);
    int known = kernel_count - 1;
    while (kernels[known]->number != number)
        known--;
    cl_kernel kernel = clCreateKernel(kernels[known]->program, name, NULL);
    for (cl_uint position = 0; *rest == ' '; position++) {
        const hn_chain_word *first = record + strtoul(strchr(rest, '+'), &rest, 10) / 8;
        const size_t size = strtoul(rest, &rest, 10);
        uint64_t value[512];
        for (size_t at = 0; at * 8 < size; at++)
            value[at] = first[at].value + (uintptr_t)buffers[first[at].buffer];
        ck_assert_int_eq(REAL(clSetKernelArg)(kernel, position, size, value), CL_SUCCESS);
    }
    const size_t items[] = {(size_t)header->groups[0] * header->items, header->groups[1],
                            header->groups[2]};
    ck_assert_int_eq(REAL(clEnqueueNDRangeKernel)(queue, kernel, 3, NULL, items,
                                                  (size_t[]){header->items, 1, 1}, 0, NULL, NULL),
                     CL_SUCCESS);
    clReleaseKernel(kernel);
}

static void check_ranges(const hn_chain_word *record, uint32_t count, const cl_mem *buffers)
{
    for (const hn_chain_word *range = record + HN_COUNT_WORDS; count-- > 0; range += 2) {
        size_t size = 0;
        clGetMemObjectInfo(buffers[range->buffer], CL_MEM_SIZE, sizeof size, &size, NULL);
        ck_assert_uint_le(range[0].value + range[1].value, size);
    }
}

static void launch_chain(cl_command_queue queue, const known_kernel *chain, size_t groups)
{
    static char source[1 << 16];
    size_t bytes;
    REAL(clGetProgramInfo)(chain->program, CL_PROGRAM_SOURCE, sizeof source, source, NULL);
    clGetMemObjectInfo(chain->buffers[0], CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    hn_chain_table *table = malloc(bytes);
    clEnqueueReadBuffer(queue, chain->buffers[0], CL_TRUE, 0, bytes, table, 0, NULL, NULL);
    for (uint32_t ticket = 0; ticket < groups;) {
        const uint32_t place = table->records[ticket];
        const hn_chain_word *record = (hn_chain_word *)((char *)table + place);
        hn_chain_header header;
        for (int at = 0; at < HN_HEADER_WORDS; at++)
            memcpy((char *)&header + 8 * at, &record[at].value, 8);
        ck_assert_uint_eq(header.earlier, ticket);
        check_ranges(record, header.range_count, chain->buffers + 1);
        launch_step(queue, source, record, &header, chain->buffers + 1);
        for (uint32_t left = header.groups[0] * header.groups[1] * header.groups[2]; left; left--)
            ck_assert(ticket < groups && table->records[ticket++] == place);
    }
    free(table);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the header is Khronos's
cl_int clSetKernelArg(cl_kernel handle, cl_uint position, size_t size, const void *value)
{
    if (chains_habit == CHAINS_REAL)
        return REAL(clSetKernelArg)(handle, position, size, value);
    if (position == 0) {
        known_kernel *fresh = calloc(1, sizeof *fresh);
        fresh->handle = handle;
        clGetKernelInfo(handle, CL_KERNEL_PROGRAM, sizeof(cl_program), &fresh->program, NULL);
        clGetKernelInfo(handle, CL_KERNEL_FUNCTION_NAME, NAME_BYTES, fresh->name, NULL);
        clGetKernelInfo(handle, CL_KERNEL_NUM_ARGS, sizeof fresh->count, &fresh->count, NULL);
        fresh->number = number_of(fresh->program);
        kernels[kernel_count++] = fresh;
    }
    known_kernel *kernel = find_kernel(handle);
    kernel->sizes[position] = size;
    if (strcmp(kernel->name, "chain") != 0)
        return REAL(clSetKernelArg)(handle, position, size, value);
    kernel->buffers[position] = *(const cl_mem *)value;
    return CL_SUCCESS;
}

cl_int clGetProgramInfo(cl_program program, cl_program_info what, size_t room, void *to,
                        size_t *needed)
{
    if (chains_habit == CHAINS_REAL ||
        (what != CL_PROGRAM_BINARY_SIZES && what != CL_PROGRAM_BINARIES))
        return REAL(clGetProgramInfo)(program, what, room, to, needed);
    hn_writer out = {0};
    hn_write_text(&out, ".address_size 64\n");
    for (int at = kernel_count; at-- > 0;)
        if (kernels[at] && kernels[at]->program == program && is_whole(kernels[at]))
            describe(kernels[at], &out);
    if (what == CL_PROGRAM_BINARIES)
        memcpy(*(char **)to, out.text, out.length);
    else
        *(size_t *)to = out.length;
    free(out.text);
    return CL_SUCCESS;
}

/* The linked text stays in the program, as a comment. */
cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *sizes, const unsigned char **binaries,
                                     cl_int *statuses, cl_int *code)
{
    if (chains_habit == CHAINS_REAL)
        return REAL(clCreateProgramWithBinary)(context, count, devices, sizes, binaries, statuses,
                                               code);
    const char *parts[] = {"kernel void chain(void) {}\n/*", (const char *)*binaries, "*/"};
    const bool is_chain = memmem(*binaries, *sizes, "chain_done", strlen("chain_done"));
    chain_builds += is_chain;
    *code = CL_INVALID_BINARY;
    return is_chain && chains_habit != CHAINS_REFUSED
               ? clCreateProgramWithSource(context, COUNT_OF(parts), parts, NULL, code)
               : NULL;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel handle, cl_uint dimensions,
                              const size_t *offset, const size_t *items, const size_t *group,
                              cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    if (chains_habit != CHAINS_REAL)
        hn_sleep(LAUNCH_SECONDS);
    if (chains_habit == CHAINS_REAL || strcmp(find_kernel(handle)->name, "chain") != 0)
        return REAL(clEnqueueNDRangeKernel)(queue, handle, dimensions, offset, items, group,
                                            wait_count, wait_list, event);
    clEnqueueBarrierWithWaitList(queue, wait_count, wait_list, NULL);
    if (chains_habit == CHAINS_SLOW)
        hn_sleep(300 * LAUNCH_SECONDS);
    if (chains_habit != CHAINS_WRONG)
        launch_chain(queue, find_kernel(handle), *items / *group);
    return clEnqueueMarkerWithWaitList(queue, 0, NULL, event);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
