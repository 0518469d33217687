#include "case_data.h"

#include <stdlib.h>

#include "npy.h"
#include "private.h"

bool hn_case_has_files(const hn_case *item)
{
    for (size_t i = 0; i < item->call.operand_count; i++)
        if (item->files[i])
            return true;
    return false;
}

hone_status hn_load_case_files(void *user, hone_data *data)
{
    const hn_case *item = user;
    for (int i = 0; i < (int)item->call.operand_count; i++) {
        if (!item->files[i])
            continue;
        const hone_tensor *tensor = &item->tensors[i];
        const hone_tensor dense = hone_dense(NULL, tensor->dtype, tensor->rank, tensor->shape);
        char *memory = malloc(hone_buffer_bytes(tensor) + hone_buffer_bytes(&dense) + 1);
        if (!memory)
            return hn_out_of_memory();

        /* Loading the view as well shows whether its strides can hold the data. */
        hn_fault fault;
        const bool loaded = hn_npy_load(item->files[i], tensor, memory, &fault) &&
                            hn_npy_load(item->files[i], &dense, memory, &fault);
        if (loaded)
            hn_data_set(data, i, memory, tensor->dtype);
        free(memory);
        if (!loaded)
            return hn_fail(HONE_ERROR_ARGUMENT, "%s", fault.text);
    }
    return HONE_OK;
}
