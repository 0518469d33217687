/* A case's attributes, typed as the operator's definition says. */
#include <math.h>
#include <string.h>

#include "fields.h"

bool hn_read_integers(const hn_sweep *sweep, const cJSON *json, int64_t least, int64_t *values,
                      int32_t *count, hn_fault *fault)
{
    const cJSON *list = hn_sweep_resolve(sweep, json);
    if (!cJSON_IsArray(list))
        return hn_json_expected(list, "a list of whole numbers", fault);
    *count = 0;
    for (const cJSON *entry = list->child; entry; entry = entry->next) {
        if (*count == HONE_MAX_RANK)
            return hn_fault_set(fault, "the list is over the limit of %d entries", HONE_MAX_RANK);
        const cJSON *number = hn_sweep_resolve(sweep, entry);
        if (cJSON_IsString(number))
            return hn_json_expected(number, "an unquoted whole number or a name in sweep", fault);
        if (!hn_json_integer(number, &values[*count], fault))
            return false;
        if (values[(*count)++] < least)
            return hn_fault_set(fault, "%.16g is below %lld", number->valuedouble,
                                (long long)least);
    }
    return true;
}

static bool read_choice(const hone_attr_def *definition, const cJSON *json, hone_attr *attr,
                        hn_fault *fault)
{
    char wanted[HN_FAULT_SIZE / 2] = "one of ";
    for (const char *const *choice = definition->choices; *choice; choice++) {
        if (cJSON_IsString(json) && strcmp(json->valuestring, *choice) == 0) {
            *attr = hone_choice(definition->name, *choice);
            return true;
        }
    }
    hn_join_names(definition->choices, wanted, sizeof wanted);
    return hn_json_expected(json, wanted, fault);
}

/* The case keeps a copy, since the JSON goes once it is read. */
static bool read_text(const char *name, const cJSON *json, hone_attr *attr, hn_fault *fault)
{
    if (!cJSON_IsString(json))
        return hn_json_expected(json, "text in quotes", fault);
    *attr = (hone_attr){.name = name, .type = HONE_ATTR_TEXT, .choice = strdup(json->valuestring)};
    return attr->choice || hn_fault_set(fault, "out of memory");
}

static bool read_flag(const char *name, const cJSON *json, hone_attr *attr, hn_fault *fault)
{
    const bool is_one = cJSON_IsNumber(json) && json->valuedouble == 1;
    const bool is_zero = cJSON_IsNumber(json) && json->valuedouble == 0;
    *attr = hone_bool(name, cJSON_IsTrue(json) || is_one);
    return cJSON_IsBool(json) || is_one || is_zero ||
           hn_json_expected(json, "true or false", fault);
}

static bool read_whole(const hn_sweep *sweep, const hone_attr_def *definition, const cJSON *json,
                       hone_attr *attr, hn_fault *fault)
{
    const bool is_list = definition->type == HONE_ATTR_INTS;
    int64_t values[HONE_MAX_RANK] = {0};
    int32_t count = 1;
    const bool valid = is_list && cJSON_IsArray(json)
                           ? hn_read_integers(sweep, json, INT64_MIN, values, &count, fault)
                           : hn_json_integer(json, values, fault);
    *attr = is_list ? hone_ints(definition->name, count, values)
                    : hone_int(definition->name, values[0]);
    return valid;
}

static bool read_attr(const hn_sweep *sweep, const hone_attr_def *definition, const cJSON *json,
                      hone_attr *attr, hn_fault *fault)
{
    switch (definition->type) {
    case HONE_ATTR_CHOICE:
        return read_choice(definition, json, attr, fault);
    case HONE_ATTR_TEXT:
        return read_text(definition->name, json, attr, fault);
    case HONE_ATTR_BOOL:
        return read_flag(definition->name, json, attr, fault);
    case HONE_ATTR_REAL:
        *attr = hone_real(definition->name, json->valuedouble);
        return (cJSON_IsNumber(json) && isfinite(json->valuedouble)) ||
               hn_json_expected(json, "a finite number", fault);
    default:
        return read_whole(sweep, definition, json, attr, fault);
    }
}

bool hn_read_attrs(hn_case *item, const hn_sweep *sweep, const cJSON *json, hn_fault *fault)
{
    const hone_attr_def *definitions = item->op->attrs;
    const char *names[HONE_MAX_ATTRS + 1] = {0};
    for (size_t i = 0; definitions && definitions[i].name; i++)
        names[i] = definitions[i].name;
    if (json && !hn_json_known_keys(json, names, fault))
        return false;

    for (size_t i = 0; definitions && names[i]; i++) {
        const cJSON *value = hn_sweep_resolve(sweep, hn_json_get(json, names[i]));
        hone_attr *attr = &item->attrs[item->call.attr_count];
        if (!value)
            continue;
        if (!read_attr(sweep, &definitions[i], value, attr, fault))
            return hn_fault_at(fault, "%s", names[i]);
        item->call.attr_count++;
    }
    return true;
}
