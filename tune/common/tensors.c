/* A case's tensors: views of the operator's operands, with their data files and aliases. */
#include "os/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/spelling.h"
#include "fields.h"
#include "npy.h"

typedef struct tensor_reader {
    hn_case *item;
    hone_runtime *runtime;
    const hn_sweep *sweep;
    hn_fault *fault;
} tensor_reader;

bool hn_read_dtype(const hn_sweep *sweep, const cJSON *json, hone_dtype *dtype, hn_fault *fault)
{
    const cJSON *name = hn_sweep_resolve(sweep, json);
    *dtype = cJSON_IsString(name) ? hn_dtype_spelt(name->valuestring) : 0;
    return *dtype ||
           hn_json_expected(name, "a type such as f32, f64, f16, bf16, i32 or i64", fault) ||
           hn_fault_at(fault, "dtype");
}

static bool some_operand_takes(const hone_operator *op, hone_dtype dtype)
{
    const hone_operand_def *definition = op->operands;
    while (definition->name && !(definition->types & HONE_TYPE(dtype)))
        definition++;
    return definition->name != NULL;
}

/* The case's type. But an operand that takes no floats gets the first type that it takes, and so
 * does one with a single type, if the case's is the default or is meant for another operand. */
static hone_dtype usual_dtype(const hn_case *item, const hone_operand_def *definition)
{
    const bool has_own_type =
        __builtin_popcount(definition->types) == 1 &&
        (item->dtype == HONE_F32 || some_operand_takes(item->op, item->dtype));
    if (definition->types == 0 ||
        ((definition->types & (HONE_FLOAT_TYPES | HONE_TYPE(HONE_F64))) && !has_own_type))
        return item->dtype;
    return (hone_dtype)__builtin_ctz(definition->types);
}

static bool read_axes(const tensor_reader *reader, const cJSON *json, int32_t rank, int64_t *values)
{
    int32_t count = 0;
    if (!hn_read_integers(reader->sweep, json, 0, values, &count, reader->fault))
        return false;
    return count == rank ||
           hn_fault_set(reader->fault, "it has %d entries, and the shape has %d", count, rank);
}

/* A size that overflows is left for the library to refuse, as it does for any caller. */
static void lay_out(hone_tensor *tensor, const int64_t *order)
{
    int64_t stride = 1;
    for (int32_t i = tensor->rank - 1; i >= 0; i--) {
        const int64_t axis = order ? order[i] : i;
        const int64_t extent = tensor->shape[axis] ? tensor->shape[axis] : 1;
        tensor->strides[axis] = stride;
        if (__builtin_mul_overflow(stride, extent, &stride))
            stride = INT64_MAX;
    }
}

static bool read_order(const tensor_reader *reader, const cJSON *json, hone_tensor *tensor)
{
    int64_t order[HONE_MAX_RANK];
    if (!read_axes(reader, json, tensor->rank, order))
        return false;
    bool seen[HONE_MAX_RANK] = {false};
    for (int32_t i = 0; i < tensor->rank; i++) {
        if (order[i] >= tensor->rank || seen[order[i]])
            return hn_fault_set(reader->fault, "it must hold each axis from 0 to %d once",
                                tensor->rank - 1);
        seen[order[i]] = true;
    }
    lay_out(tensor, order);
    return true;
}

static bool read_shape(const tensor_reader *reader, const cJSON *json, hone_tensor *tensor)
{
    hone_tensor given = {.dtype = tensor->dtype};
    if (!hn_read_integers(reader->sweep, json, 0, given.shape, &given.rank, reader->fault))
        return hn_fault_at(reader->fault, "shape");
    lay_out(&given, NULL);
    *tensor = given;
    return true;
}

static bool read_offset(const tensor_reader *reader, const cJSON *json, hone_tensor *tensor)
{
    const cJSON *offset = hn_sweep_resolve(reader->sweep, json);
    if (!hn_json_integer(offset, &tensor->offset, reader->fault))
        return false;
    return tensor->offset >= 0 || hn_json_expected(offset, "0 or more", reader->fault);
}

static bool read_view(const tensor_reader *reader, const cJSON *json, hone_tensor *tensor)
{
    const cJSON *dtype = hn_json_get(json, "dtype");
    const cJSON *order = hn_json_get(json, "order");
    const cJSON *strides = hn_json_get(json, "strides");
    const cJSON *offset = hn_json_get(json, "offset");
    if (dtype && !hn_read_dtype(reader->sweep, dtype, &tensor->dtype, reader->fault))
        return false;
    if (order && strides)
        return hn_fault_set(reader->fault, "order and strides both set the layout; keep one");
    if (order && !read_order(reader, order, tensor))
        return hn_fault_at(reader->fault, "order");
    if (strides && !read_axes(reader, strides, tensor->rank, tensor->strides))
        return hn_fault_at(reader->fault, "strides");
    return !offset || read_offset(reader, offset, tensor) || hn_fault_at(reader->fault, "offset");
}

static char *path_beside(const char *workload, const char *name)
{
    const int folder = hn_path_is_absolute(name) ? 0 : (int)hn_folder_length(workload);
    const size_t size = (size_t)folder + strlen(name) + 1;
    char *path = malloc(size);
    if (path)
        snprintf(path, size, "%.*s%s", folder, workload, name);
    return path;
}

static bool read_file(const tensor_reader *reader, const cJSON *json, size_t operand)
{
    hn_case *item = reader->item;
    const cJSON *name = hn_sweep_resolve(reader->sweep, json);
    if (!(item->op->operands[operand].flags & HONE_OPERAND_IN))
        return hn_fault_set(reader->fault, "only an input takes data");
    if (!cJSON_IsString(name))
        return hn_json_expected(name, "the path of a .npy file", reader->fault);
    item->files[operand] = path_beside(item->source, name->valuestring);
    if (!item->files[operand])
        return hn_fault_set(reader->fault, "out of memory");
    return hn_npy_load(item->files[operand], &item->tensors[operand], NULL, reader->fault);
}

static bool read_alias(const tensor_reader *reader, const cJSON *json, size_t operand)
{
    hn_case *item = reader->item;
    const hone_operand_def *definitions = item->op->operands;
    const cJSON *name = hn_sweep_resolve(reader->sweep, hn_json_get(json, "alias"));
    if (cJSON_GetArraySize(json) > 1)
        return hn_fault_set(reader->fault, "it takes that input's view; give nothing else");
    for (size_t i = 0; cJSON_IsString(name) && i < item->call.operand_count; i++) {
        const bool is_input =
            i != operand && item->operands[i] && (definitions[i].flags & HONE_OPERAND_IN);
        if (is_input && strcmp(definitions[i].name, name->valuestring) == 0) {
            item->tensors[operand] = item->tensors[i];
            item->operands[operand] = item->operands[i];
            return true;
        }
    }
    return hn_json_expected(name, "the name of one of the case's inputs", reader->fault);
}

/* The tensor holds the defaults, which for an output include its shape and layout. */
static bool read_tensor(const tensor_reader *reader, const cJSON *json, size_t operand)
{
    static const char *const keys[] = {"shape", "order", "strides", "offset",
                                       "dtype", "file",  "alias",   NULL};
    hone_tensor *tensor = &reader->item->tensors[operand];
    if (!cJSON_IsObject(json))
        return read_shape(reader, json, tensor);
    if (!hn_json_known_keys(json, keys, reader->fault))
        return false;
    if (hn_json_get(json, "alias"))
        return read_alias(reader, json, operand) || hn_fault_at(reader->fault, "alias");

    const bool is_input = reader->item->op->operands[operand].flags & HONE_OPERAND_IN;
    const cJSON *shape = hn_json_get(json, "shape");
    const cJSON *file = hn_json_get(json, "file");
    if ((shape || is_input) && !read_shape(reader, shape, tensor))
        return false;
    if (!read_view(reader, json, tensor))
        return false;
    return !file || read_file(reader, file, operand) || hn_fault_at(reader->fault, "file");
}

static bool infer(const tensor_reader *reader, size_t operand, hone_tensor *output)
{
    return hone_infer(reader->runtime, &reader->item->call, operand, output) == HONE_OK ||
           hn_fault_set(reader->fault, "%s", hone_last_error());
}

static bool read_operand(const tensor_reader *reader, const cJSON *tensors, size_t operand)
{
    hn_case *item = reader->item;
    const hone_operand_def *definition = &item->op->operands[operand];
    const cJSON *json = hn_json_get(tensors, definition->name);
    if (!json && (definition->flags & HONE_OPERAND_OPTIONAL))
        return true;

    const bool is_input = definition->flags & HONE_OPERAND_IN;
    item->tensors[operand].dtype = usual_dtype(item, definition);
    if (!is_input && item->operands[operand])
        return true;
    if (!is_input && !infer(reader, operand, &item->tensors[operand]))
        return false;
    item->operands[operand] = &item->tensors[operand];
    return (!json && !is_input) || read_tensor(reader, json, operand) ||
           hn_fault_at(reader->fault, "tensors: %s", definition->name);
}

/* An output may have a size that no input tells, such as a histogram's bins. */
static bool read_outputs_if_not_inferred(const tensor_reader *reader, const cJSON *tensors)
{
    hn_case *item = reader->item;
    const hone_operand_def *definitions = item->op->operands;
    for (size_t i = 0; i < item->call.operand_count; i++) {
        const cJSON *json = hn_json_get(tensors, definitions[i].name);
        const bool has_shape = json && (!cJSON_IsObject(json) || hn_json_get(json, "shape"));
        if ((definitions[i].flags & HONE_OPERAND_IN) || !has_shape ||
            infer(reader, i, &item->tensors[i]))
            continue;
        item->tensors[i].dtype = usual_dtype(item, &definitions[i]);
        item->operands[i] = &item->tensors[i];
        if (!read_tensor(reader, json, i))
            return hn_fault_at(reader->fault, "tensors: %s", definitions[i].name);
    }
    return true;
}

bool hn_read_tensors(hn_case *item, hone_runtime *runtime, const hn_sweep *sweep, const cJSON *json,
                     hn_fault *fault)
{
    const tensor_reader reader = {item, runtime, sweep, fault};
    const hone_operand_def *definitions = item->op->operands;
    const char *names[HONE_MAX_OPERANDS + 1] = {0};
    size_t count = 0;
    for (; definitions[count].name; count++)
        names[count] = definitions[count].name;
    item->call.operand_count = count;
    if (!hn_json_known_keys(json, names, fault))
        return hn_fault_at(fault, "tensors");

    for (size_t i = 0; i < count; i++)
        if ((definitions[i].flags & HONE_OPERAND_IN) && !read_operand(&reader, json, i))
            return false;
    if (!read_outputs_if_not_inferred(&reader, json))
        return false;
    size_t last_output = 0;
    for (size_t i = 0; i < count; i++) {
        if (!(definitions[i].flags & HONE_OPERAND_IN) && !read_operand(&reader, json, i))
            return false;
        if ((definitions[i].flags & HONE_OPERAND_OUT) && item->operands[i])
            last_output = i;
    }

    /* With every operand in place, inferring once more checks the outputs that were given. */
    hone_tensor ignored;
    return infer(&reader, last_output, &ignored);
}
