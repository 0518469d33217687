#include "shapes.h"

#include "base/json.h"

#include <stdio.h>
#include <string.h>

static void append_shape(const cJSON *shape, char separator, char *text, size_t size)
{
    const cJSON *extent;
    cJSON_ArrayForEach(extent, shape)
    {
        const size_t length = strlen(text);
        (void)snprintf(text + length, size - length, "%c%.0f",
                       extent == shape->child ? separator : 'x', extent->valuedouble);
    }
}

hn_shapes hn_problem_shapes(const char *problem, char separator)
{
    cJSON *json = hn_json_parse(problem, &(hn_fault){""});
    const cJSON *tensors = hn_json_get(json, "tensors");
    const cJSON *first = tensors ? tensors->child : NULL;
    const char *type = cJSON_GetStringValue(hn_json_get(first, "dtype"));
    char text[2 * HN_SHAPES_COLUMNS];
    (void)snprintf(text, sizeof text, "%.4s", type ? type : "f32");
    append_shape(cJSON_IsArray(first) ? first : hn_json_get(first, "shape"), separator, text,
                 sizeof text);
    /* The last is an output. */
    if (first && first->next && first->next->next)
        append_shape(hn_json_get(first->next, "shape"), separator, text, sizeof text);
    cJSON_Delete(json);

    hn_shapes shapes;
    const bool fits = strlen(text) <= HN_SHAPES_COLUMNS;
    (void)snprintf(shapes.text, sizeof shapes.text, fits ? "%.32s" : "%.29s...", text);
    return shapes;
}
