#include "attrs.h"
#include "base/element.h"
#include "base/json.h"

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

static bool has_usual_strides(const hone_tensor *tensor)
{
    hone_tensor dense = hone_dense(NULL, tensor->dtype, tensor->rank, tensor->shape);
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->strides[axis] != dense.strides[axis])
            return false;
    return true;
}

/* An output may be the very view of several inputs. The first of them stands for all. */
static int aliased_input(const hone_problem *problem, int operand)
{
    for (int input = 0; input < problem->op->operand_count; input++)
        if (hn_is_input(problem, input) && problem->leaders[input] == problem->leaders[operand])
            return input == operand ? -1 : input;
    return -1;
}

static bool add_tensor(cJSON *tensors, const hone_problem *problem, int operand)
{
    const hone_operand_def *defs = problem->op->def.operands;
    const hone_tensor *tensor = hone_operand(problem, operand);
    cJSON *object = cJSON_AddObjectToObject(tensors, defs[operand].name);
    if (!object)
        return false;
    int input = aliased_input(problem, operand);
    if (input >= 0)
        return cJSON_AddStringToObject(object, "alias", defs[input].name);

    /* An output's strides are always given, since an inferred one need not be row-major. */
    bool plain = has_usual_strides(tensor) && !hn_is_output(problem, operand);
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

static bool read_list(const cJSON *list, int64_t *values, int32_t *count)
{
    const cJSON *item;
    hn_fault fault;
    *count = 0;
    cJSON_ArrayForEach(item,
                       list) if (*count == HONE_MAX_RANK ||
                                 !hn_json_integer(item, &values[(*count)++], &fault)) return false;
    return cJSON_IsArray(list);
}

static bool read_tensor(const cJSON *object, hone_tensor *tensor)
{
    const char *type = cJSON_GetStringValue(hn_json_get(object, "dtype"));
    const cJSON *strides = hn_json_get(object, "strides"), *offset = hn_json_get(object, "offset");
    hn_fault fault;
    int32_t count;
    if (!type || !hn_dtype_parse(type, &tensor->dtype) ||
        !read_list(hn_json_get(object, "shape"), tensor->shape, &count))
        return false;
    *tensor = hone_dense(NULL, tensor->dtype, count, tensor->shape);
    return (!strides || read_list(strides, tensor->strides, &count)) &&
           (!offset || hn_json_integer(offset, &tensor->offset, &fault));
}

static bool read_attr(const hone_attr_def *def, const cJSON *item, hone_attr *attr)
{
    hn_fault fault;
    *attr =
        (hone_attr){.name = def->name, .type = def->type, .count = 1, .real = item->valuedouble};
    if (def->type == HONE_ATTR_INTS)
        return read_list(item, attr->ints, &attr->count);
    if (def->type == HONE_ATTR_INT)
        return hn_json_integer(item, attr->ints, &fault);
    attr->ints[0] = cJSON_IsTrue(item);
    attr->choice = cJSON_GetStringValue(item);
    return true;
}

bool hn_problem_from_json(const hn_operator *op, const char *text, hone_problem *problem)
{
    hn_fault fault;
    cJSON *root = hn_json_parse(text, &fault);
    const cJSON *tensors = hn_json_get(root, "tensors");
    hn_owned_call owned = {0};
    bool read = root != NULL;
    for (int operand = 0; read && operand < op->operand_count; operand++) {
        const cJSON *object = hn_json_get(tensors, op->def.operands[operand].name);
        const char *alias = cJSON_GetStringValue(hn_json_get(object, "alias"));
        for (int input = 0; alias && input < op->operand_count; input++)
            if (strcmp(alias, op->def.operands[input].name) == 0)
                owned.operands[operand] = &owned.tensors[input];
        if (object && !alias) {
            read = read_tensor(object, &owned.tensors[operand]);
            owned.operands[operand] = &owned.tensors[operand];
        }
    }
    size_t attr_count = 0;
    for (int attr = 0; read && attr < op->attr_count; attr++) {
        const cJSON *item = hn_json_get(hn_json_get(root, "attrs"), op->def.attrs[attr].name);
        read = !item || read_attr(&op->def.attrs[attr], item, &owned.attrs[attr_count++]);
    }
    hone_call call =
        hone_make_call(op->def.name, owned.operands, op->operand_count, owned.attrs, attr_count);
    read = read && hn_problem_init(problem, op, &call, NULL) == HONE_OK;
    cJSON_Delete(root);
    return read;
}
