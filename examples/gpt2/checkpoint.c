/* The file is the header's length in 8 bytes, a JSON header, and then the tensors' bytes. */
#include "checkpoint.h"

#include <stdio.h>
#include <string.h>

enum { LENGTH_BYTES = 8 };

checkpoint open_checkpoint(const char *folder)
{
    checkpoint weights = {.file = map_file(folder, "model.safetensors")};
    uint64_t length = 0;
    for (size_t at = 0; at < LENGTH_BYTES && at < weights.file.size; at++)
        length |= (uint64_t)(unsigned char)weights.file.bytes[at] << (8 * at);
    if (weights.file.size > LENGTH_BYTES && length <= weights.file.size - LENGTH_BYTES)
        weights.header = cJSON_ParseWithLength(weights.file.bytes + LENGTH_BYTES, length);
    if (!cJSON_IsObject(weights.header))
        fail("%s/model.safetensors: it has no safetensors header", folder);
    weights.data_start = LENGTH_BYTES + length;
    return weights;
}

void close_checkpoint(checkpoint *weights)
{
    cJSON_Delete(weights->header);
    unmap_file(weights->file);
}

/* -1 if it is missing, or not a size. */
static int64_t size_at(const cJSON *entry, const char *field, int position)
{
    const cJSON *item =
        cJSON_GetArrayItem(cJSON_GetObjectItemCaseSensitive(entry, field), position);
    return cJSON_IsNumber(item) && item->valuedouble >= 0 && item->valuedouble < 0x1p53
               ? (int64_t)item->valuedouble
               : -1;
}

static const cJSON *find_entry(const checkpoint *weights, const char *name)
{
    char prefixed[128];
    snprintf(prefixed, sizeof prefixed, "transformer.%s", name);
    const cJSON *entry = cJSON_GetObjectItemCaseSensitive(weights->header, name);
    entry = entry ? entry : cJSON_GetObjectItemCaseSensitive(weights->header, prefixed);
    if (!entry)
        fail("model.safetensors: there is no tensor %s", name);
    return entry;
}

hone_tensor load_tensor(const checkpoint *weights, cl_context context, const char *name,
                        int64_t rows, int64_t columns)
{
    const cJSON *entry = find_entry(weights, name);
    const char *type = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(entry, "dtype"));
    if (!type || (strcmp(type, "F32") != 0 && strcmp(type, "F16") != 0))
        fail("model.safetensors: %s must be F32 or F16", name);

    int32_t rank = columns ? 2 : 1;
    hone_tensor tensor =
        hone_dense(NULL, strcmp(type, "F16") == 0 ? HONE_F16 : HONE_F32, rank,
                   (int64_t[]){size_at(entry, "shape", 0), size_at(entry, "shape", 1)});
    size_t bytes = hone_buffer_bytes(&tensor);
    if (bytes == 0 || size_at(entry, "shape", rank) >= 0 || (rows > 0 && tensor.shape[0] != rows) ||
        (columns > 0 && tensor.shape[1] != columns))
        fail("model.safetensors: the shape of %s does not fit the rest of the model", name);

    int64_t start = size_at(entry, "data_offsets", 0);
    int64_t end = size_at(entry, "data_offsets", 1);
    if (start < 0 || end - start != (int64_t)bytes ||
        (size_t)end > weights->file.size - weights->data_start)
        fail("model.safetensors: the data of %s is cut short", name);
    cl_int code;
    tensor.buffer =
        clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes,
                       (void *)(weights->file.bytes + weights->data_start + start), &code);
    check_cl(code);
    return tensor;
}
