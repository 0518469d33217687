#include "real_data.h"

#include "base/error.h"
#include "problem/image.h"

#include <stdlib.h>

static hone_status read_back(const hn_submission *after, const hone_operand_def *def,
                             const hone_tensor *tensor, size_t bytes, void *memory)
{
    const cl_event *wait_list = after->wait_count ? after->wait_list : NULL;
    if (!(def->flags & HN_OPERAND_IMAGE))
        return hn_cl(clEnqueueReadBuffer(after->queue, tensor->buffer, CL_TRUE,
                                         (size_t)tensor->offset * hone_dtype_size(tensor->dtype),
                                         bytes, memory, after->wait_count, wait_list, NULL),
                     "clEnqueueReadBuffer");
    const hn_image image = hn_image_of(def, tensor);
    const size_t corner[3] = {0}, region[3] = {image.region[0], image.region[1], image.region[2]};
    return hn_cl(clEnqueueReadImage(after->queue, tensor->buffer, CL_TRUE, corner, region, 0, 0,
                                    memory, after->wait_count, wait_list, NULL),
                 "clEnqueueReadImage");
}

hone_status hn_copy_real_data(void *user, hone_data *data)
{
    const hn_real_call *real = user;
    const hone_problem *problem = hn_data_problem(data);
    for (int operand = 0; operand < (int)real->call->operand_count; operand++) {
        const hone_operand_def *def = &problem->op->def.operands[operand];
        const hone_tensor *tensor = real->call->operands[operand];
        if (!(def->flags & HONE_OPERAND_REAL_DATA) || !tensor || !tensor->buffer)
            continue;
        hone_tensor view = *tensor;
        view.offset = 0;
        const size_t bytes = hone_buffer_bytes(&view);
        void *memory = malloc(bytes);
        if (!memory)
            return hn_out_of_memory();
        const hone_status status = read_back(real->submission, def, tensor, bytes, memory);
        if (status == HONE_OK)
            hn_data_set_view(data, operand, memory, &view);
        free(memory);
        if (status != HONE_OK)
            return hn_fail(status, "%s: copying %s for trials: %s", problem->op->def.name,
                           def->name, hone_last_error());
    }
    return HONE_OK;
}
