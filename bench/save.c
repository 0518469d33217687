#include "save.h"

#include <string.h>

#include "common/files.h"
#include "common/npy.h"
#include "os/file.h"
#include "private.h"

static bool narrow_axis(const cJSON *triple, int32_t axis, hone_tensor *view, hn_fault *fault)
{
    int64_t start = 0;
    int64_t count = 0;
    int64_t step = 0;
    if (!cJSON_IsArray(triple) || cJSON_GetArraySize(triple) != 3)
        return hn_json_expected(triple, "[start, count, step]", fault);
    if (!hn_json_integer(cJSON_GetArrayItem(triple, 0), &start, fault) ||
        !hn_json_integer(cJSON_GetArrayItem(triple, 1), &count, fault) ||
        !hn_json_integer(cJSON_GetArrayItem(triple, 2), &step, fault))
        return false;
    const int64_t extent = view->shape[axis];
    if (start < 0 || start >= extent || count < 1 || step < 1 || step > extent ||
        count - 1 > (extent - 1 - start) / step)
        return hn_json_expected(triple, "within the axis", fault);
    view->offset += start * view->strides[axis];
    view->shape[axis] = count;
    view->strides[axis] *= step;
    return true;
}

static bool narrow(const cJSON *triples, hone_tensor *view, hn_fault *fault)
{
    if (!triples)
        return true;
    if (!cJSON_IsArray(triples) || cJSON_GetArraySize(triples) != view->rank)
        return hn_json_expected(triples, "a list with a triple for each axis", fault);
    for (int32_t axis = 0; axis < view->rank; axis++)
        if (!narrow_axis(cJSON_GetArrayItem(triples, axis), axis, view, fault))
            return hn_fault_at(fault, "axis %d", axis);
    return true;
}

static bool check_case_slices(const cJSON *slices, const hn_case *item, hn_fault *fault)
{
    const char *names[HONE_MAX_OPERANDS + 1] = {0};
    size_t present = 0;
    for (size_t i = 0; i < item->call.operand_count; i++) {
        if (!item->operands[i])
            continue;
        const char *name = item->op->operands[i].name;
        hone_tensor view = *item->operands[i];
        if (!narrow(hn_json_get(slices, name), &view, fault))
            return hn_fault_at(fault, "%s", name);
        names[present++] = name;
    }
    return hn_json_known_keys(slices, names, fault);
}

bool hn_check_slices(const cJSON *slices, const hn_workload *workload, hn_fault *fault)
{
    if (!cJSON_IsObject(slices))
        return hn_json_expected(slices, "an object of cases", fault);
    for (size_t i = 0; i < workload->count; i++) {
        const hn_case *item = workload->cases[i];
        const cJSON *own = hn_json_get(slices, item->name);
        if (own && !check_case_slices(own, item, fault))
            return hn_fault_at(fault, "%s", item->name);
    }
    return true;
}

/* Escapes as URLs do, so that no name can lead out of the folder, and no two names collide. */
static void append_name(char path[HN_PATH_BYTES], const char *name)
{
    size_t used = strlen(path);
    for (const char *at = name; *at && used + 4 < HN_PATH_BYTES; at++) {
        const bool escaped = *at == '/' || *at == '%' || (*at == '.' && at == name);
        used += (size_t)sprintf(path + used, escaped ? "%%%02X" : "%c", *at);
    }
}

static hone_status save_view(const char *folder, const char *name, const char *suffix,
                             const hone_tensor *view, const void *memory)
{
    char path[HN_PATH_BYTES + HN_LABEL_SIZE];
    snprintf(path, sizeof path, "%s/%s%s.npy", folder, name, suffix);
    hn_fault fault;
    if (!hn_npy_save(path, view, memory, &fault))
        return hn_fail(HONE_ERROR_CACHE, "%s", fault.text);
    return HONE_OK;
}

static hone_status save_operand(const hn_fixture *fixture, const char *folder, int operand,
                                const cJSON *slices)
{
    const hone_problem *problem = hn_data_problem(fixture->data);
    const int leader = (unsigned char)problem->leaders[operand];
    const char *name = fixture->item->op->operands[operand].name;
    hone_tensor view = problem->operands[operand];
    hn_fault fault;
    if (!narrow(hn_json_get(slices, name), &view, &fault))
        return hn_fail(HONE_ERROR_ARGUMENT, "%s", fault.text);

    const bool is_input = hn_is_input(problem, operand);
    if (is_input)
        HN_TRY(save_view(folder, name, "", &view, fixture->data->inputs[leader]));
    if (!hn_is_output(problem, operand))
        return HONE_OK;
    return save_view(folder, name, is_input ? ".out" : "", &view, fixture->data->outputs[leader]);
}

hone_status hn_save_case(const hn_fixture *fixture, const char *folder, const cJSON *slices)
{
    const hn_case *item = fixture->item;
    char path[HN_PATH_BYTES];
    snprintf(path, sizeof path, "%s/", folder);
    append_name(path, item->name);
    hn_fault fault;
    if (!hn_make_folders(path, &fault))
        return hn_fail(HONE_ERROR_CACHE, "%s", fault.text);
    for (int i = 0; i < (int)item->call.operand_count; i++)
        if (item->operands[i])
            HN_TRY(save_operand(fixture, path, i, hn_json_get(slices, item->name)));
    return HONE_OK;
}
