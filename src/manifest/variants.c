#include "reader.h"

#include "base/text.h"
#include "os/file.h"
#include "problem/paste.h"
#include "problem/recipe.h"

#include <stdlib.h>

enum { MOST_PATHS = 64 };

/* A path or a list of them. `names` gets each as it was written, and `paths` from where we are. */
static bool read_paths(hn_reader *reader, const cJSON *json, const char *suffix, const char **names,
                       const char **paths)
{
    if (cJSON_IsArray(json) && !hn_check_count(reader, json, false, 1, MOST_PATHS))
        return false;
    const bool is_list = cJSON_IsArray(json);
    for (const cJSON *item = is_list ? json->child : json; item;
         item = is_list ? item->next : NULL) {
        const char *name = *names++ = cJSON_GetStringValue(item);
        if (!name || !*name)
            return hn_json_expected(item, "a path", reader->fault);
        *paths++ = hn_reader_print(reader, "%s%s%s",
                                   hn_path_is_absolute(name) ? "" : reader->folder, name, suffix);
    }
    return true;
}

static bool read_folders(hn_reader *reader, const cJSON *json, const char **folders)
{
    const char *names[MOST_PATHS + 1];
    if (!read_paths(reader, json, "/", names, folders))
        return false;
    for (; *folders; folders++)
        if (!hn_inspect_file(*folders).is_folder)
            return hn_fault_set(reader->fault, "there is no folder %s", *folders);
    return true;
}

static bool paste_source(hn_reader *reader, const cJSON *json, char **source)
{
    const cJSON *file = hn_json_get(json, "file"), *text = hn_json_get(json, "source");
    const char *folders[MOST_PATHS + 1] = {0}, *names[MOST_PATHS + 1] = {0},
                                     *paths[MOST_PATHS + 1] = {0};
    if (!file == !text)
        return hn_fault_set(reader->fault, "it must have either a file or a source");
    if (!read_folders(reader, hn_json_get(json, "include"), folders))
        return hn_fault_at(reader->fault, "include");
    if (text)
        return (cJSON_IsString(text)
                    ? hn_paste_includes(text->valuestring,
                                        &(hn_search_path){reader->folder, "source", folders},
                                        source, reader->fault)
                    : hn_json_expected(text, "OpenCL C in quotes", reader->fault)) ||
               hn_fault_at(reader->fault, "source");
    bool is_read = read_paths(reader, file, "", names, paths);
    for (int at = 0; is_read && paths[at]; at++)
        is_read = hn_paste_includes(NULL, &(hn_search_path){paths[at], names[at], folders}, source,
                                    reader->fault);
    return is_read || hn_fault_at(reader->fault, "file");
}

static bool read_source(hn_reader *reader, const cJSON *json, hone_variant *def)
{
    const cJSON *options = hn_json_get(json, "options");
    if (options && !cJSON_IsString(options))
        return hn_json_expected(options, "the compiler's options, in one string", reader->fault) ||
               hn_fault_at(reader->fault, "options");
    def->build_options = hn_reader_print(reader, "%s", options ? options->valuestring : "");
    char *source = NULL;
    const bool is_read = paste_source(reader, json, &source);
    def->source = hn_reader_print(reader, "%s", is_read ? source : "");
    free(source);
    return is_read;
}

static int ascending(const void *one, const void *other)
{
    const int32_t first = *(const int32_t *)one, second = *(const int32_t *)other;
    return (first > second) - (first < second);
}

/* A macro that the compiler cannot meet needs no build for each value. */
static bool may_use(const hone_variant *def, const char *name)
{
    return strstr(def->source, name) || strstr(def->source, "##") ||
           strstr(def->source, "include") || strstr(def->build_options, name) ||
           strstr(def->build_options, "include");
}

static bool read_knob(hn_reader *reader, const cJSON *json, const hone_variant *def,
                      hone_wide_knob *knob)
{
    if (hn_position_of_name(reader->names, json->string) >= 0)
        return hn_fault_set(reader->fault, "a size or an attribute has that name");
    if (!hn_read_identifier(reader, json->string, &knob->name) ||
        !hn_check_count(reader, json, false, 1, HONE_MAX_WIDE_KNOB_VALUES))
        return false;
    int32_t *values = hn_reader_take(reader, (size_t)cJSON_GetArraySize(json) * sizeof *values);
    if (!values)
        return false;
    for (const cJSON *item = json->child; item; item = item->next) {
        int64_t value = cJSON_IsTrue(item);
        if (!cJSON_IsBool(item) && !hn_json_integer(item, &value, reader->fault))
            return hn_fault_at(reader->fault, "item %d", knob->count + 1);
        if (value != (int32_t)value)
            return hn_json_expected(item, "within 32 bits", reader->fault);
        values[knob->count++] = (int32_t)value;
    }
    knob->fallback = values[0];
    knob->values = values;
    knob->flags = may_use(def, knob->name) ? 0 : HONE_KNOB_HOST;
    qsort(values, (size_t)knob->count, sizeof *values, ascending);
    for (int at = 1; at < knob->count; at++)
        if (values[at] == values[at - 1])
            return hn_fault_set(reader->fault, "the value %d is repeated; keep one", values[at]);
    return true;
}

static bool read_knobs(hn_reader *reader, const cJSON *json, hn_declared_variant *variant)
{
    const hn_manifest *manifest = reader->manifest;
    reader->names = hn_reader_take(reader, sizeof manifest->names);
    if (!reader->names)
        return false;
    memcpy((void *)reader->names, manifest->names, sizeof manifest->names);
    if (json && !hn_check_count(reader, json, true, 0, HONE_MAX_WIDE_KNOBS))
        return hn_fault_at(reader->fault, "knobs");
    for (const cJSON *item = json ? json->child : NULL; item; item = item->next) {
        hone_wide_knob *knob = &variant->knobs[variant->knob_count];
        if (!read_knob(reader, item, &variant->def, knob))
            return hn_fault_at(reader->fault, "knobs: %.80s", item->string);
        reader->names[manifest->name_count + variant->knob_count++] = knob->name;
    }
    return true;
}

static bool read_temporary(hn_reader *reader, const cJSON *json, hn_declared_tensor *tensor)
{
    static const char *const keys[] = {"dtype", "shape", NULL};
    for (int operand = 0; operand < reader->manifest->operand_count; operand++)
        if (strcmp(reader->manifest->operands[operand].name, json->string) == 0)
            return hn_fault_set(reader->fault, "an operand has that name");
    return hn_json_known_keys(json, keys, reader->fault) &&
           hn_read_declared_tensor(reader, json, tensor);
}

static bool read_temporaries(hn_reader *reader, const cJSON *json, hn_declared_variant *variant)
{
    if (json && !hn_check_count(reader, json, true, 0, HN_MAX_TEMPORARIES_OF_A_VARIANT))
        return hn_fault_at(reader->fault, "temporaries");
    for (const cJSON *item = json ? json->child : NULL; item; item = item->next)
        if (!read_temporary(reader, item, &variant->temporaries[variant->temporary_count++]))
            return hn_fault_at(reader->fault, "temporaries: %.80s", item->string);
    return true;
}

static bool read_launches(hn_reader *reader, const cJSON *json, hn_declared_variant *variant)
{
    if (!hn_check_count(reader, json, false, 1, HN_MAX_STEPS))
        return hn_fault_at(reader->fault, "launches");
    variant->launches =
        hn_reader_take(reader, (size_t)cJSON_GetArraySize(json) * sizeof *variant->launches);
    for (const cJSON *item = json->child; variant->launches && item; item = item->next)
        if (!hn_read_launch(reader, item, variant, &variant->launches[variant->launch_count++]))
            return hn_fault_at(reader->fault, "launches: item %d", variant->launch_count);
    return variant->launches != NULL;
}

bool hn_read_variant(hn_reader *reader, const cJSON *json, hn_declared_variant *variant)
{
    static const char *const keys[] = {"name",    "description", "file",     "source",
                                       "include", "options",     "knobs",    "require",
                                       "defines", "temporaries", "launches", NULL};
    const cJSON *name = hn_json_get(json, "name");
    if (!hn_json_known_keys(json, keys, reader->fault))
        return false;
    if (!cJSON_IsString(name))
        return hn_json_expected(name, "a name in quotes", reader->fault) ||
               hn_fault_at(reader->fault, "name");
    variant->manifest = reader->manifest;
    variant->def = (hone_variant){.size = sizeof variant->def,
                                  .name = hn_reader_print(reader, "%s", name->valuestring),
                                  .describe = hn_manifest_describe,
                                  .user = variant,
                                  .wide_knobs = variant->knobs};
    reader->arg_count = reader->define_count = 0;
    const bool is_read = read_source(reader, json, &variant->def) &&
                         read_knobs(reader, hn_json_get(json, "knobs"), variant) &&
                         hn_read_conditions(reader, json, &variant->conditions) &&
                         hn_read_defines(reader, json, &variant->defines) &&
                         read_temporaries(reader, hn_json_get(json, "temporaries"), variant) &&
                         read_launches(reader, hn_json_get(json, "launches"), variant);
    variant->def.revision = (uint32_t)reader->digest;
    return is_read;
}
