#include "attrs.h"

#include <cjson/cJSON.h>
#include <string.h>

/* Only an offset's alignment matters to tuning, and this keeps it. */
enum { OFFSET_PERIOD = 4096 };

static bool add_list(cJSON *object, const char *name, const int64_t *values, int count)
{
    cJSON *list = cJSON_AddArrayToObject(object, name);
    bool added = list != NULL;
    for (int at = 0; added && at < count; at++)
        added = cJSON_AddItemToArray(list, cJSON_CreateNumber((double)values[at]));
    return added;
}

static bool is_row_major(const hone_tensor *tensor)
{
    hone_tensor dense = hone_dense(NULL, tensor->dtype, tensor->rank, tensor->shape);
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->strides[axis] != dense.strides[axis])
            return false;
    return true;
}

static int overwritten_input(const hone_problem *problem, int output)
{
    for (int input = 0; hn_is_output(problem, output) && input < problem->op->operand_count;
         input++)
        if (input != output && hone_in_place(problem, output, input))
            return input;
    return -1;
}

static bool add_tensor(cJSON *tensors, const hone_problem *problem, int operand)
{
    const hone_operand_def *defs = problem->op->def.operands;
    const hone_tensor *tensor = hone_operand(problem, operand);
    cJSON *object = cJSON_AddObjectToObject(tensors, defs[operand].name);
    if (!object)
        return false;
    int input = overwritten_input(problem, operand);
    if (input >= 0)
        return cJSON_AddStringToObject(object, "alias", defs[input].name);

    /* An output's strides are always given, since an inferred one need not be row-major. */
    bool plain = is_row_major(tensor) && !hn_is_output(problem, operand);
    int64_t offset = tensor->offset % OFFSET_PERIOD;
    return cJSON_AddStringToObject(object, "dtype", hone_dtype_name(tensor->dtype)) &&
           add_list(object, "shape", tensor->shape, tensor->rank) &&
           (plain || add_list(object, "strides", tensor->strides, tensor->rank)) &&
           (offset == 0 || cJSON_AddNumberToObject(object, "offset", (double)offset));
}

static bool add_attr(cJSON *attrs, hone_attr attr)
{
    switch (attr.type) {
    case HONE_ATTR_INT:
        return cJSON_AddNumberToObject(attrs, attr.name, (double)attr.ints[0]);
    case HONE_ATTR_REAL:
        return cJSON_AddNumberToObject(attrs, attr.name, attr.real);
    case HONE_ATTR_BOOL:
        return cJSON_AddBoolToObject(attrs, attr.name, attr.ints[0] != 0);
    case HONE_ATTR_INTS:
        return add_list(attrs, attr.name, attr.ints, attr.count);
    default:
        return cJSON_AddStringToObject(attrs, attr.name, attr.choice);
    }
}

static bool fill_case(cJSON *root, const hone_problem *problem)
{
    if (!cJSON_AddStringToObject(root, "op", problem->op->def.name))
        return false;
    cJSON *tensors = cJSON_AddObjectToObject(root, "tensors");
    bool added = tensors != NULL;
    for (int operand = 0; added && operand < problem->op->operand_count; operand++)
        added = !hone_operand(problem, operand) || add_tensor(tensors, problem, operand);
    if (!added || !problem->given_attrs)
        return added;

    cJSON *attrs = cJSON_AddObjectToObject(root, "attrs");
    added = attrs != NULL;
    char text[HN_EXPRESSION_TEXT_BYTES];
    for (int attr = 0; added && attr < problem->op->attr_count; attr++)
        added =
            !hone_has_attr(problem, attr) || add_attr(attrs, hn_given_attr(problem, attr, text));
    return added;
}

/* With our own allocation, since an application may have given cJSON other allocators. */
char *hn_problem_to_json(const hone_problem *problem)
{
    cJSON *root = cJSON_CreateObject();
    char *printed = root && fill_case(root, problem) ? cJSON_PrintUnformatted(root) : NULL;
    char *text = printed ? strdup(printed) : NULL;
    cJSON_free(printed);
    cJSON_Delete(root);
    return text;
}
