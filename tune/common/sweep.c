#include "sweep.h"

#include <stdio.h>
#include <string.h>

#include "base/spelling.h"

static bool mentions(const cJSON *item, const char *name)
{
    if (cJSON_IsString(item))
        return strcmp(item->valuestring, name) == 0;
    for (const cJSON *child = item ? item->child : NULL; child; child = child->next)
        if (mentions(child, name))
            return true;
    return false;
}

static bool is_used(const cJSON *case_json, const char *name)
{
    return strcmp(name, "dtype") == 0 || mentions(hn_json_get(case_json, "tensors"), name) ||
           mentions(hn_json_get(case_json, "attrs"), name) ||
           mentions(hn_json_get(case_json, "dtype"), name);
}

static bool check_list(const cJSON *list, const cJSON *case_json, hn_fault *fault)
{
    if (!cJSON_IsArray(list) || !list->child)
        return hn_json_expected(list, "a list of one or more values", fault);
    if (!is_used(case_json, list->string))
        return hn_fault_set(fault, "no tensor or attribute uses this name; check its spelling");
    return true;
}

bool hn_sweep_start(hn_sweep *sweep, const cJSON *case_json, hn_fault *fault)
{
    *sweep = (hn_sweep){.points = 1};
    const cJSON *lists = hn_json_get(case_json, "sweep");
    if (lists && !cJSON_IsObject(lists))
        return hn_json_expected(lists, "an object of lists", fault);
    for (const cJSON *list = lists ? lists->child : NULL; list; list = list->next) {
        if (sweep->count == HN_SWEEP_MAX_NAMES)
            return hn_fault_set(fault, "over the limit of %d names", HN_SWEEP_MAX_NAMES);
        if (!check_list(list, case_json, fault))
            return hn_fault_at(fault, "%s", list->string);
        sweep->lists[sweep->count] = list;
        sweep->values[sweep->count++] = list->child;
        sweep->points *= cJSON_GetArraySize(list);
    }
    return true;
}

bool hn_sweep_next(hn_sweep *sweep)
{
    for (size_t i = sweep->count; i-- > 0;) {
        sweep->values[i] = sweep->values[i]->next;
        if (sweep->values[i])
            return true;
        sweep->values[i] = sweep->lists[i]->child;
    }
    return false;
}

const cJSON *hn_sweep_value(const hn_sweep *sweep, const char *name)
{
    for (size_t i = 0; i < sweep->count; i++)
        if (strcmp(sweep->lists[i]->string, name) == 0)
            return sweep->values[i];
    return NULL;
}

const cJSON *hn_sweep_resolve(const hn_sweep *sweep, const cJSON *item)
{
    const cJSON *value = cJSON_IsString(item) ? hn_sweep_value(sweep, item->valuestring) : NULL;
    return value ? value : item;
}

typedef struct name_buffer {
    char *text;
    size_t size;
    bool overflowed;
} name_buffer;

static void append(name_buffer *name, const char *text)
{
    const size_t used = strlen(name->text);
    const size_t length = strnlen(text, name->size);
    if (length >= name->size - used)
        name->overflowed = true;
    else
        memcpy(name->text + used, text, length + 1);
}

/* Types are spelt in one way, so that "float16" and "f16" give the same names. */
static bool append_scalar(name_buffer *name, const cJSON *value)
{
    if (cJSON_IsNumber(value)) {
        char number[32];
        snprintf(number, sizeof number, "%.15g", value->valuedouble);
        append(name, number);
    } else if (cJSON_IsString(value)) {
        const hone_dtype dtype = hn_dtype_spelt(value->valuestring);
        append(name, dtype ? hone_dtype_name(dtype) : value->valuestring);
    } else if (cJSON_IsBool(value)) {
        append(name, cJSON_IsTrue(value) ? "true" : "false");
    } else {
        return false;
    }
    return true;
}

static bool append_value(name_buffer *name, const cJSON *value)
{
    if (!cJSON_IsArray(value))
        return append_scalar(name, value);
    for (const cJSON *item = value->child; item && !name->overflowed; item = item->next) {
        append(name, item == value->child ? "" : "x");
        if (!append_scalar(name, item))
            return false;
    }
    return true;
}

bool hn_sweep_name(const hn_sweep *sweep, const char *base, char *name, size_t size,
                   hn_fault *fault)
{
    name[0] = '\0';
    name_buffer buffer = {name, size, false};
    append(&buffer, base);
    for (size_t i = 0; i < sweep->count; i++) {
        const char *swept = sweep->lists[i]->string;
        append(&buffer, "_");
        append(&buffer, strcmp(swept, "dtype") == 0 ? "" : swept);
        if (!append_value(&buffer, sweep->values[i])) {
            hn_json_expected(sweep->values[i], "a number, a string, a flag or a list of them",
                             fault);
            return hn_fault_at(fault, "sweep: %s", swept);
        }
    }
    if (buffer.overflowed)
        return hn_fault_set(fault, "the name is over the limit of %zu bytes", size - 1);
    return true;
}

void hn_sweep_describe(const hn_sweep *sweep, char *text, size_t size)
{
    text[0] = '\0';
    name_buffer buffer = {text, size, false};
    for (size_t i = 0; i < sweep->count; i++) {
        if (strcmp(sweep->lists[i]->string, "dtype") == 0)
            continue;
        append(&buffer, text[0] ? ", " : "");
        append(&buffer, sweep->lists[i]->string);
        append(&buffer, ": ");
        append_value(&buffer, sweep->values[i]);
    }
}
