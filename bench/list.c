/* --list: the cases as the reader understood them. */
#include <string.h>

#include "common/table.h"
#include "report.h"

void hn_describe_inputs(const hn_case *item, char *text, size_t size)
{
    text[0] = '\0';
    for (size_t i = 0; i < item->call.operand_count; i++) {
        const hone_operand_def *definition = &item->op->operands[i];
        const size_t used = strlen(text);
        if (item->operands[i] && (definition->flags & HONE_OPERAND_IN))
            snprintf(text + used, size - used, "%s%s: %s", used ? ", " : "", definition->name,
                     hone_shape_text(item->operands[i]).text);
    }
}

static void add_row(hn_table *table, const hn_case *item)
{
    const char *tags[HN_CASE_MAX_TAGS + 1] = {0};
    memcpy((void *)tags, (const void *)item->tags, item->tag_count * sizeof *tags);
    char text[HN_LABEL_SIZE] = "";
    hn_join_names(tags, text, sizeof text);
    hn_table_cell(table, "%s", item->name);
    hn_table_cell(table, "%s", item->op->name);
    hn_table_cell(table, "%s", hone_dtype_name(item->dtype));
    hn_table_cell(table, "%s", text);
    hn_describe_inputs(item, text, sizeof text);
    hn_table_cell(table, "%s", text);
}

bool hn_print_cases(const hn_workload *workload, FILE *stream)
{
    hn_table *table =
        hn_table_create((const char *const[]){"case", "op", "dtype", "tags", "inputs", NULL});
    for (size_t i = 0; i < workload->count; i++)
        add_row(table, workload->cases[i]);
    const bool printed = hn_table_print(table, stream);
    hn_table_free(table);
    return printed;
}

static cJSON *integers_json(const int64_t *values, int32_t count)
{
    double numbers[HONE_MAX_RANK] = {0};
    for (int32_t i = 0; i < count; i++)
        numbers[i] = (double)values[i];
    return cJSON_CreateDoubleArray(numbers, count);
}

static cJSON *attr_json(const hone_attr *attr)
{
    switch (attr->type) {
    case HONE_ATTR_REAL:
        return cJSON_CreateNumber(attr->real);
    case HONE_ATTR_BOOL:
        return cJSON_CreateBool(attr->ints[0] != 0);
    case HONE_ATTR_INTS:
        return integers_json(attr->ints, attr->count);
    case HONE_ATTR_CHOICE:
    case HONE_ATTR_TEXT:
        return cJSON_CreateString(attr->choice);
    default:
        return cJSON_CreateNumber((double)attr->ints[0]);
    }
}

static bool add_tensor(cJSON *tensors, const hn_case *item, size_t operand)
{
    const hone_tensor *tensor = item->operands[operand];
    const int alias = hn_case_alias(item, operand);
    cJSON *object = cJSON_AddObjectToObject(tensors, item->op->operands[operand].name);
    return cJSON_AddStringToObject(object, "dtype", hone_dtype_name(tensor->dtype)) &&
           hn_add_item(object, "shape", integers_json(tensor->shape, tensor->rank)) &&
           hn_add_item(object, "strides", integers_json(tensor->strides, tensor->rank)) &&
           cJSON_AddNumberToObject(object, "offset", (double)tensor->offset) &&
           (alias < 0 || cJSON_AddStringToObject(object, "alias", item->op->operands[alias].name));
}

static bool add_tensors(cJSON *object, const char *name, const hn_case *item, uint32_t role)
{
    cJSON *tensors = cJSON_AddObjectToObject(object, name);
    for (size_t i = 0; i < item->call.operand_count; i++)
        if (item->operands[i] && (item->op->operands[i].flags & role) &&
            !add_tensor(tensors, item, i))
            return false;
    return true;
}

static bool add_attrs(cJSON *object, const hn_case *item)
{
    cJSON *attrs = cJSON_AddObjectToObject(object, "attrs");
    for (size_t i = 0; i < item->call.attr_count; i++)
        if (!hn_add_item(attrs, item->attrs[i].name, attr_json(&item->attrs[i])))
            return false;
    return attrs != NULL;
}

static bool add_case(cJSON *cases, const hn_case *item)
{
    cJSON *object = hn_add_object(cases);
    return cJSON_AddStringToObject(object, "name", item->name) &&
           cJSON_AddStringToObject(object, "op", item->op->name) &&
           cJSON_AddStringToObject(object, "dtype", hone_dtype_name(item->dtype)) &&
           cJSON_AddStringToObject(object, "workload", item->source) &&
           hn_add_item(
               object, "tags",
               cJSON_CreateStringArray((const char *const *)item->tags, (int)item->tag_count)) &&
           add_attrs(object, item) && add_tensors(object, "inputs", item, HONE_OPERAND_IN) &&
           add_tensors(object, "outputs", item, HONE_OPERAND_OUT);
}

cJSON *hn_cases_json(const hn_workload *workload, const hone_device_info *device)
{
    cJSON *document = cJSON_CreateObject();
    const char *kind = device->kind == HONE_DEVICE_CPU ? "cpu" : "gpu";
    bool complete =
        cJSON_AddStringToObject(document, "device", device->name) &&
        cJSON_AddStringToObject(document, "device_kind", kind) &&
        cJSON_AddNumberToObject(document, "device_cache_bytes", (double)device->cache_bytes);
    cJSON *cases = cJSON_AddArrayToObject(document, "cases");
    for (size_t i = 0; i < workload->count && complete; i++)
        complete = add_case(cases, workload->cases[i]);
    return hn_finish_json(document, complete);
}
