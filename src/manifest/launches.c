#include "reader.h"

#include "base/hash.h"
#include "base/text.h"
#include "problem/recipe.h"

#include <float.h>
#include <stdlib.h>

static const struct scalar {
    const char *name;
    hone_dtype dtype;
    hn_domain domain;
} scalars[] = {
    {"int", HONE_I32, {INT32_MIN, INT32_MAX, true, "a whole number that fits an int"}},
    {"uint", HONE_U32, {0, UINT32_MAX, true, "a whole number that fits a uint"}},
    {"long", HONE_I64, {-0x1p53, 0x1p53, true, "a whole number within 2^53"}},
    {"ulong", HONE_I64, {0, 0x1p53, true, "a whole number from 0 to 2^53"}},
    {"short", HONE_I16, {INT16_MIN, INT16_MAX, true, "a whole number that fits a short"}},
    {"ushort", HONE_U16, {0, UINT16_MAX, true, "a whole number that fits a ushort"}},
    {"char", HONE_I8, {INT8_MIN, INT8_MAX, true, "a whole number that fits a char"}},
    {"uchar", HONE_U8, {0, UINT8_MAX, true, "a whole number that fits a uchar"}},
    {"float", HONE_F32, {-FLT_MAX, FLT_MAX, false, "a number that fits a float"}},
    {"double", HONE_F64, {-DBL_MAX, DBL_MAX, false, "a finite number"}},
    {"half", HONE_F16, {-65504, 65504, false, "a number that fits a half"}},
};
static const struct scalar *const scalars_end = scalars + sizeof scalars / sizeof *scalars;

static const hn_declared_tensor *tensor_at(const hn_declared_variant *variant, int position)
{
    const int operands = variant->manifest->operand_count;
    return position < operands ? &variant->manifest->operands[position]
                               : &variant->temporaries[position - operands];
}

static bool read_tensor_name(hn_reader *reader, const cJSON *json,
                             const hn_declared_variant *variant, int *position)
{
    if (!cJSON_IsString(json))
        return hn_json_expected(json, "the name of an operand or a temporary", reader->fault);
    const char *name = json->valuestring;
    char known[HN_FAULT_SIZE / 4] = "";
    reader->digest = hn_hash_text(reader->digest, name);
    for (*position = 0; *position < reader->manifest->operand_count + variant->temporary_count;
         ++*position) {
        if (strcmp(tensor_at(variant, *position)->name, name) == 0)
            return true;
        hn_append_name(known, sizeof known, tensor_at(variant, *position)->name);
    }
    if (hn_position_of_name(reader->names, name) >= 0)
        return hn_fault_set(reader->fault,
                            "%s is a number, so it needs its type, as in {\"int\": \"%s\"}", name,
                            name);
    return hn_fault_set(reader->fault, "there is no operand or temporary \"%.80s\"; there are %s",
                        name, known);
}

static bool read_sampler(hn_reader *reader, const cJSON *json, hn_declared_arg *arg)
{
    static const char *const keys[] = {"normalized", "addressing", "filter", NULL};
    static const char *const addressings[] = {"none",   "clamp_to_edge",   "clamp",
                                              "repeat", "mirrored_repeat", NULL};
    static const char *const filters[] = {"nearest", "linear", NULL};
    int addressing = CL_ADDRESS_CLAMP - CL_ADDRESS_NONE, filter = 0;
    if (!hn_json_known_keys(json, keys, reader->fault) ||
        !hn_read_flag(reader, json, "normalized", &arg->normalized) ||
        !hn_read_choice(reader, json, "addressing", addressings, &addressing) ||
        !hn_read_choice(reader, json, "filter", filters, &filter))
        return false;
    arg->kind = HN_PASS_SAMPLER;
    arg->addressing = CL_ADDRESS_NONE + addressing;
    arg->filter = CL_FILTER_NEAREST + filter;
    return arg->normalized || arg->addressing < CL_ADDRESS_REPEAT ||
           hn_fault_set(reader->fault, "addressing: to repeat, it must be normalized");
}

/* {"int": "N"}, or {"float2": [1, "a"]}. */
static bool read_value(hn_reader *reader, const cJSON *json, hn_declared_arg *arg)
{
    static const char *const widths[] = {"", "2", "3", "4", "8", "16", NULL};
    const char *key = json->child->string;
    char known[HN_FAULT_SIZE / 4] = "";
    arg->kind = HN_PASS_VALUE;
    for (const struct scalar *type = scalars; type < scalars_end; type++) {
        hn_append_name(known, sizeof known, type->name);
        const int width = hn_starts_with(key, type->name)
                              ? hn_position_of_name(widths, key + strlen(type->name))
                              : -1;
        if (width < 0)
            continue;
        const int lanes = (int)strtol(widths[width], NULL, 10);
        arg->dtype = type->dtype;
        return lanes
                   ? hn_read_formulas(reader, json, key, &type->domain, lanes, lanes, &arg->values)
                   : hn_read_formula(reader, json, key, &type->domain, &arg->values);
    }
    return hn_fault_set(
        reader->fault,
        "unknown key \"%.80s\"; the keys are local, sampler, %s, and vectors such as float4", key,
        known);
}

static bool read_arg(hn_reader *reader, const cJSON *json, const hn_declared_variant *variant,
                     hn_declared_arg *arg)
{
    if (cJSON_IsString(json))
        return read_tensor_name(reader, json, variant, &arg->tensor);
    if (!cJSON_IsObject(json) || cJSON_GetArraySize(json) != 1)
        return hn_json_expected(
            json, "a tensor's name, or one type with its value, as in {\"int\": \"N\"}",
            reader->fault);
    const char *key = json->child->string;
    reader->digest = hn_hash_text(reader->digest, key);
    if (strcmp(key, "sampler") == 0)
        return read_sampler(reader, json->child, arg) || hn_fault_at(reader->fault, "sampler");
    if (strcmp(key, "local") != 0)
        return read_value(reader, json, arg);
    arg->kind = HN_PASS_LOCAL;
    return hn_read_formula(reader, json, key, &hn_extents, &arg->values);
}

static bool make_args(hn_reader *reader, int count, hn_declared_launch *launch)
{
    launch->arg_count = count;
    launch->args = hn_reader_take(reader, (size_t)count * sizeof *launch->args);
    return launch->args != NULL;
}

static bool read_args(hn_reader *reader, const cJSON *json, const hn_declared_variant *variant,
                      hn_declared_launch *launch)
{
    if (!hn_check_count(reader, json, false, 0, HN_MAX_ARGS) ||
        !make_args(reader, cJSON_GetArraySize(json), launch))
        return false;
    if ((reader->arg_count += launch->arg_count) > HN_MAX_ARGS)
        return hn_fault_set(reader->fault, "a variant's launches may have %d in all", HN_MAX_ARGS);
    int at = 0;
    for (const cJSON *item = json->child; item; item = item->next, at++)
        if (!read_arg(reader, item, variant, &launch->args[at]))
            return hn_fault_at(reader->fault, "item %d", at + 1);
    return true;
}

static const hn_domain *domain_of(hone_dtype dtype)
{
    for (const struct scalar *type = scalars; type < scalars_end; type++)
        if (type->dtype == (dtype == HONE_BYTES ? HONE_U8 : dtype))
            return &type->domain;
    return &hn_reals;
}

static bool read_fill(hn_reader *reader, const cJSON *json, const hn_declared_variant *variant,
                      hn_declared_launch *launch)
{
    static const char *const keys[] = {"fill", "value", NULL};
    if (!hn_json_known_keys(json, keys, reader->fault) || !make_args(reader, 1, launch))
        return false;
    hn_declared_arg *arg = launch->args;
    if (!read_tensor_name(reader, hn_json_get(json, "fill"), variant, &arg->tensor))
        return hn_fault_at(reader->fault, "fill");
    if (arg->tensor < reader->manifest->operand_count &&
        (reader->manifest->operand_defs[arg->tensor].flags &
         (HONE_OPERAND_OUT | HN_OPERAND_IMAGE)) != HONE_OPERAND_OUT)
        return hn_fault_set(reader->fault,
                            "fill: only a temporary, or an output that is no image, can be filled");
    return hn_read_formula(reader, json, "value", domain_of(tensor_at(variant, arg->tensor)->dtype),
                           &arg->values);
}

static bool read_own_defines(hn_reader *reader, const cJSON *json, const hn_formulas *shared,
                             hn_formulas *own)
{
    for (int at = 0; at < shared->count; at++)
        if (hn_json_get(hn_json_get(json, "defines"), shared->at[at].name))
            return hn_fault_set(reader->fault, "defines: the variant defines %s already",
                                shared->at[at].name);
    return hn_read_defines(reader, json, own);
}

bool hn_read_launch(hn_reader *reader, const cJSON *json, const hn_declared_variant *variant,
                    hn_declared_launch *launch)
{
    static const char *const keys[] = {"kernel", "global", "local", "defines", "args", NULL};
    if (hn_json_get(json, "fill"))
        return read_fill(reader, json, variant, launch);
    const cJSON *kernel = hn_json_get(json, "kernel");
    if (!hn_json_known_keys(json, keys, reader->fault))
        return false;
    if (cJSON_IsString(kernel)
            ? !hn_read_identifier(reader, kernel->valuestring, &launch->kernel)
            : !hn_json_expected(kernel, "a kernel's name in quotes", reader->fault))
        return hn_fault_at(reader->fault, "kernel");
    if (!hn_read_formulas(reader, json, "global", &hn_extents, 1, 3, &launch->global))
        return false;
    const int dimensions = launch->global.count;
    return (!hn_json_get(json, "local") ||
            hn_read_formulas(reader, json, "local", &hn_extents, dimensions, dimensions,
                             &launch->local)) &&
           read_own_defines(reader, json, &variant->defines, &launch->defines) &&
           (read_args(reader, hn_json_get(json, "args"), variant, launch) ||
            hn_fault_at(reader->fault, "args"));
}
