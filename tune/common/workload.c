#include "workload.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fields.h"
#include "files.h"
#include "os/text.h"
#include "private.h"

typedef struct workload_reader {
    hn_workload *workload;
    hone_runtime *runtime;
    const char *path;
    const hn_filter *filter;
    hn_fault *fault;
} workload_reader;

static void free_case(hn_case *item)
{
    for (size_t i = 0; i < item->tag_count; i++)
        free(item->tags[i]);
    for (size_t i = 0; i < HONE_MAX_OPERANDS; i++)
        free(item->files[i]);
    for (size_t i = 0; i < item->call.attr_count; i++)
        if (item->attrs[i].type == HONE_ATTR_TEXT)
            free((void *)item->attrs[i].choice);
    free(item->source);
    free(item);
}

void hn_workload_free(hn_workload *workload)
{
    for (size_t i = 0; i < workload->count; i++)
        free_case(workload->cases[i]);
    free((void *)workload->cases);
    *workload = (hn_workload){0};
}

bool hn_case_has_tag(const hn_case *item, const char *tag)
{
    for (size_t i = 0; i < item->tag_count; i++)
        if (strcmp(item->tags[i], tag) == 0)
            return true;
    return false;
}

int hn_case_alias(const hn_case *item, size_t operand)
{
    const hone_tensor *view = item->operands[operand];
    return view && view != &item->tensors[operand] ? (int)(view - item->tensors) : -1;
}

static bool make_room(hn_workload *workload, size_t more)
{
    if (workload->count + more <= workload->capacity)
        return true;
    const size_t capacity = 2 * (workload->count + more);
    hn_case **cases = realloc((void *)workload->cases, capacity * sizeof(hn_case *));
    if (!cases)
        return false;
    workload->cases = cases;
    workload->capacity = capacity;
    return true;
}

bool hn_workload_take(hn_workload *workload, hn_workload *from)
{
    if (!make_room(workload, from->count))
        return false;
    for (size_t i = 0; i < from->count; i++)
        workload->cases[workload->count++] = from->cases[i];
    from->count = 0;
    return true;
}

static hn_case *append_case(hn_workload *workload)
{
    hn_case *item = make_room(workload, 1) ? calloc(1, sizeof *item) : NULL;
    if (item)
        workload->cases[workload->count++] = item;
    return item;
}

static bool is_name(const cJSON *json)
{
    return cJSON_IsString(json) && json->valuestring[0] != '\0' &&
           strnlen(json->valuestring, HN_CASE_NAME_SIZE) < HN_CASE_NAME_SIZE;
}

static bool check_name(const cJSON *json, const char *field, hn_fault *fault)
{
    return is_name(json) || hn_json_expected(json, "a name of 1 to 239 bytes", fault) ||
           hn_fault_at(fault, "%s", field);
}

static bool check_tags(const cJSON *tags, hn_fault *fault)
{
    if (tags && (!cJSON_IsArray(tags) || cJSON_GetArraySize(tags) > HN_CASE_MAX_TAGS))
        return hn_json_expected(tags, "a list of at most 32 names", fault) ||
               hn_fault_at(fault, "tags");
    for (const cJSON *tag = tags ? tags->child : NULL; tag; tag = tag->next)
        if (!check_name(tag, "tags", fault))
            return false;
    return true;
}

static bool passes_tags(const hn_filter *filter, const cJSON *tags)
{
    if (!filter || filter->tags.count == 0)
        return true;
    for (const cJSON *tag = tags ? tags->child : NULL; tag; tag = tag->next)
        for (size_t i = 0; i < filter->tags.count; i++)
            if (strcmp(tag->valuestring, filter->tags.items[i]) == 0)
                return true;
    return false;
}

bool hn_passes_globs(const hn_filter *filter, const char *name)
{
    if (!filter || filter->globs.count == 0)
        return true;
    for (size_t i = 0; i < filter->globs.count; i++) {
        const char *glob = filter->globs.items[i];
        if (strcmp(glob, name) == 0 || hn_matches_glob(glob, name))
            return true;
    }
    return false;
}

static bool find_operator(const workload_reader *reader, const char *name, hn_case *item)
{
    const hn_operator *op = NULL;
    if (hn_registry_require(hn_runtime_registry(reader->runtime), name, &op) != HONE_OK)
        return hn_fault_set(reader->fault, "op: %s%s", hone_last_error(),
                            strchr(name, '.') ? "; load its definition with --manifest or --plugin"
                                              : "");
    item->op = &op->def;
    return true;
}

static bool read_case_dtype(const hn_sweep *sweep, const cJSON *json, hn_case *item,
                            hn_fault *fault)
{
    const cJSON *swept = hn_sweep_value(sweep, "dtype");
    const cJSON *given = hn_sweep_resolve(sweep, hn_json_get(json, "dtype"));
    if (swept && given && swept != given)
        return hn_fault_set(fault, "dtype is both given and swept; keep one");
    item->dtype = HONE_F32;
    if ((swept || given) && !hn_read_dtype(sweep, swept ? swept : given, &item->dtype, fault))
        return false;
    return hn_dtype_is_float(item->dtype) ||
           hn_fault_set(fault,
                        "dtype: %s is not f32, f16, bf16 or f64; give it as a tensor's dtype",
                        hone_dtype_name(item->dtype));
}

/* Tensors may all have types of their own, as a recorded miss's do. Reports name the real one. */
static void settle_case_dtype(hn_case *item)
{
    hone_dtype first_float = 0;
    for (size_t i = 0; i < item->call.operand_count; i++) {
        const hone_tensor *tensor = item->operands[i];
        if (tensor && tensor->dtype == item->dtype)
            return;
        if (tensor && !first_float && hn_dtype_is_float(tensor->dtype))
            first_float = tensor->dtype;
    }
    if (first_float)
        item->dtype = first_float;
}

static bool copy_labels(const workload_reader *reader, const cJSON *tags, hn_case *item)
{
    item->source = strdup(reader->path);
    bool copied = item->source != NULL;
    for (const cJSON *tag = tags ? tags->child : NULL; tag && copied; tag = tag->next) {
        item->tags[item->tag_count] = strdup(tag->valuestring);
        copied = item->tags[item->tag_count++] != NULL;
    }
    return copied;
}

static bool read_point(const workload_reader *reader, const cJSON *json, const hn_sweep *sweep,
                       const char name[HN_CASE_NAME_SIZE])
{
    hn_fault *fault = reader->fault;
    hn_case *item = append_case(reader->workload);
    if (!item || !copy_labels(reader, hn_json_get(json, "tags"), item))
        return hn_fault_set(fault, "out of memory");
    snprintf(item->name, sizeof item->name, "%s", name);
    hn_sweep_describe(sweep, item->sweep_point, sizeof item->sweep_point);
    if (!find_operator(reader, hn_json_get(json, "op")->valuestring, item) ||
        !read_case_dtype(sweep, json, item, fault))
        return false;
    item->call = hone_make_call(item->op->name, item->operands, 0, item->attrs, 0);
    if (!hn_read_attrs(item, sweep, hn_json_get(json, "attrs"), fault))
        return hn_fault_at(fault, "attrs");
    if (!hn_read_tensors(item, reader->runtime, sweep, hn_json_get(json, "tensors"), fault))
        return false;
    settle_case_dtype(item);
    return true;
}

static bool start_case(const cJSON *json, hn_sweep *sweep, hn_fault *fault)
{
    static const char *const keys[] = {"name",  "op",      "tags",  "dtype",
                                       "attrs", "tensors", "sweep", NULL};
    return hn_json_known_keys(json, keys, fault) &&
           check_name(hn_json_get(json, "name"), "name", fault) &&
           check_name(hn_json_get(json, "op"), "op", fault) &&
           check_tags(hn_json_get(json, "tags"), fault) &&
           (hn_sweep_start(sweep, json, fault) || hn_fault_at(fault, "sweep"));
}

static bool fault_in_case(size_t position, const char *name, hn_fault *fault)
{
    if (!name)
        return hn_fault_at(fault, "case %zu", position);
    return hn_fault_at(fault, "case %zu (%s)", position, name);
}

/* Counts the cases before making any, so that a runaway sweep is refused at once. */
static bool check_outline(const cJSON *cases, hn_fault *fault)
{
    double total = 0;
    size_t position = 1;
    for (const cJSON *json = cases->child; json; json = json->next, position++) {
        const char *name = cJSON_GetStringValue(hn_json_get(json, "name"));
        hn_sweep sweep;
        if (!start_case(json, &sweep, fault))
            return fault_in_case(position, name, fault);
        total += sweep.points > 1 ? sweep.points : 0;
        if (total > HN_WORKLOAD_MAX_SWEPT) {
            hn_fault_set(fault,
                         "this brings the file's sweeps to %.15g cases, over the limit of %d",
                         total, HN_WORKLOAD_MAX_SWEPT);
            return fault_in_case(position, name, fault);
        }
    }
    return true;
}

static bool read_case(const workload_reader *reader, const cJSON *json, size_t position)
{
    const char *base = hn_json_get(json, "name")->valuestring;
    if (!passes_tags(reader->filter, hn_json_get(json, "tags")))
        return true;
    hn_sweep sweep;
    for (bool more = hn_sweep_start(&sweep, json, reader->fault); more;
         more = hn_sweep_next(&sweep)) {
        char name[HN_CASE_NAME_SIZE];
        if (!hn_sweep_name(&sweep, base, name, sizeof name, reader->fault))
            return fault_in_case(position, base, reader->fault);
        if (hn_passes_globs(reader->filter, name) && !read_point(reader, json, &sweep, name))
            return fault_in_case(position, name, reader->fault);
    }
    return true;
}

static int compare_cases(const void *left, const void *right)
{
    return strcmp((*(hn_case *const *)left)->name, (*(hn_case *const *)right)->name);
}

static bool check_unique_names(const hn_workload *workload, hn_fault *fault)
{
    hn_case **sorted = calloc(workload->count + 1, sizeof(hn_case *));
    if (!sorted)
        return hn_fault_set(fault, "out of memory");
    for (size_t i = 0; i < workload->count; i++)
        sorted[i] = workload->cases[i];
    qsort((void *)sorted, workload->count, sizeof(hn_case *), compare_cases);
    bool unique = true;
    for (size_t i = 1; i < workload->count && unique; i++)
        if (compare_cases((void *)&sorted[i - 1], (void *)&sorted[i]) == 0)
            unique = hn_fault_set(fault, "two cases are named \"%s\", in %s and in %s; rename one",
                                  sorted[i]->name, sorted[i - 1]->source, sorted[i]->source);
    free((void *)sorted);
    return unique;
}

static bool read_document(const workload_reader *reader, const cJSON *json)
{
    static const char *const keys[] = {"version", "cases", NULL};
    hn_fault *fault = reader->fault;
    if (!hn_json_known_keys(json, keys, fault))
        return hn_fault_at(fault, "the top level");
    const cJSON *version = hn_json_get(json, "version");
    if (!cJSON_IsNumber(version) || version->valuedouble != 1)
        return hn_json_expected(version, "1, the version that this release reads", fault) ||
               hn_fault_at(fault, "version");
    const cJSON *cases = hn_json_get(json, "cases");
    if (!cJSON_IsArray(cases))
        return hn_json_expected(cases, "a list", fault) || hn_fault_at(fault, "cases");
    if (!check_outline(cases, fault))
        return false;

    size_t position = 1;
    for (const cJSON *item = cases->child; item; item = item->next, position++)
        if (!read_case(reader, item, position))
            return false;
    return check_unique_names(reader->workload, fault);
}

bool hn_workload_parse(hn_workload *workload, hone_runtime *runtime, const char *path,
                       const char *bytes, size_t size, const hn_filter *filter, hn_fault *fault)
{
    const workload_reader reader = {workload, runtime, path, filter, fault};
    cJSON *json = hn_json_decode(bytes, size, fault);
    const bool read = json && read_document(&reader, json);
    cJSON_Delete(json);
    return read || hn_fault_at(fault, "%s", path);
}

bool hn_workload_read(hn_workload *workload, hone_runtime *runtime, char *const *paths, int count,
                      const hn_filter *filter, hn_fault *fault)
{
    for (int i = 0; i < count; i++) {
        char *bytes = NULL;
        size_t size = 0;
        if (!hn_file_read(paths[i], HN_WORKLOAD_MAX_BYTES, &bytes, &size, fault))
            return hn_fault_at(fault, "%s", paths[i]);
        const bool read =
            hn_workload_parse(workload, runtime, paths[i], bytes, size, filter, fault);
        free(bytes);
        if (!read)
            return false;
    }
    if (workload->count > 0 || !filter || filter->tags.count + filter->globs.count == 0)
        return true;
    return hn_fault_set(fault, "no case matches --tags and --case; tune-bench --list shows all");
}
