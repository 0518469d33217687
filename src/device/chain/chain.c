#include "chain.h"

#include "base/error.h"
#include "link.h"

#include <stdlib.h>
#include <string.h>

typedef struct buffer_list {
    cl_mem items[HN_CHAIN_BUFFERS];
    size_t count;
} buffer_list;

/* Adds it if it is new. HN_CHAIN_BUFFERS if there is no room. */
static size_t number_of(buffer_list *buffers, cl_mem buffer)
{
    size_t number = 0;
    while (number < buffers->count && buffers->items[number] != buffer)
        number++;
    if (number == buffers->count && number < HN_CHAIN_BUFFERS)
        buffers->items[buffers->count++] = buffer;
    return number;
}

/* All of them, or none. */
static bool add_buffers(buffer_list *buffers, const hn_chain_step *step)
{
    const buffer_list before = *buffers;
    for (size_t at = 0; at < step->word_count; at++) {
        if (number_of(buffers, step->words[at].buffer) == HN_CHAIN_BUFFERS) {
            *buffers = before;
            return false;
        }
    }
    return true;
}

static void write_record(const hn_linked *linked, const hn_chain_step *step, uint32_t earlier,
                         buffer_list *buffers, hn_chain_word *record)
{
    for (size_t at = 0; at < step->word_count; at++)
        record[at] =
            (hn_chain_word){step->words[at].value, number_of(buffers, step->words[at].buffer)};
    const hn_chain_header header = {.kernel = (uint32_t)hn_place_in_set(&linked->set, step),
                                    .items = step->items,
                                    .earlier = earlier,
                                    .range_count = step->range_count,
                                    .groups = {step->groups[0], step->groups[1], step->groups[2]},
                                    .running = step->items};
    for (size_t at = 0; at < HN_COUNT_WORDS; at++)
        memcpy(&record[at].value, (const char *)&header + at * sizeof(uint64_t), sizeof(uint64_t));
}

/* Now, or the driver would do it in the first launch, and wait there for the caller's queue. */
static hone_status upload(const hn_device *device, const void *table, size_t bytes, cl_mem *made)
{
    cl_int code;
    hn_side_queue *side;
    *made = clCreateBuffer(device->context, CL_MEM_READ_WRITE, bytes, NULL, &code);
    HN_TRY(hn_cl(code, "clCreateBuffer"));
    HN_TRY(hn_side_queue_take(device->side_queues, &side));
    code = clEnqueueWriteBuffer(side->queue, *made, CL_TRUE, 0, bytes, table, 0, NULL, NULL);
    if (code == CL_SUCCESS)
        code = clFinish(side->queue);
    hn_side_queue_return(device->side_queues, side);
    return hn_cl(code, "clEnqueueWriteBuffer");
}

static hone_status make_table(const hn_linked *linked, const hn_chain_step *const *steps,
                              size_t count, size_t groups, buffer_list *buffers, cl_mem *made)
{
    const size_t record_bytes = linked->record_words * sizeof(hn_chain_word),
                 lines = (groups + HN_LINE_WORDS - 1) / HN_LINE_WORDS;
    size_t bytes = sizeof(hn_chain_table) + lines * HN_LINE_WORDS * sizeof(uint32_t);
    hn_chain_table *table = calloc(1, bytes + count * record_bytes);
    if (!table)
        return hn_out_of_memory();
    uint32_t ticket = 0;
    for (size_t at = 0; at < count; at++, bytes += record_bytes) {
        write_record(linked, steps[at], ticket, buffers, (hn_chain_word *)((char *)table + bytes));
        for (size_t group = 0; group < hn_step_groups(steps[at]); group++)
            table->records[ticket++] = (uint32_t)bytes;
    }
    const hone_status status = upload(steps[0]->kernel->part->device, table, bytes, made);
    free(table);
    return status;
}

hone_status hn_bind_chain(const hn_linked *linked, const hn_chain_step *const *steps, size_t count,
                          size_t *taken, hn_launch *launch)
{
    buffer_list buffers = {.count = 1};
    size_t groups = 0;
    for (*taken = 0;
         *taken < count && *taken < HN_MOST_CHAINED && add_buffers(&buffers, steps[*taken]);)
        groups += hn_step_groups(steps[(*taken)++]);

    cl_int code;
    hn_unbind_launch(launch);
    *launch = (hn_launch){.kernel = clCreateKernel(linked->program, HN_CHAIN_KERNEL, &code),
                          .name = HN_CHAIN_KERNEL,
                          .dimensions = 1,
                          .items = {groups * linked->set.items},
                          .group = {linked->set.items},
                          .own_buffers = calloc(2, sizeof(cl_mem))};
    HN_TRY(hn_cl(code, "clCreateKernel"));
    if (!launch->own_buffers)
        return hn_out_of_memory();
    HN_TRY(make_table(linked, steps, *taken, groups, &buffers, launch->own_buffers));
    code = clSetKernelArg(launch->kernel, 0, sizeof(cl_mem), launch->own_buffers);
    for (cl_uint at = 0; at < HN_CHAIN_BUFFERS && code == CL_SUCCESS; at++)
        code = clSetKernelArg(launch->kernel, at + 1, sizeof(cl_mem), &buffers.items[at]);
    return hn_cl(code, "clSetKernelArg");
}
