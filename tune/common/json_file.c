#include "json_file.h"

#include "files.h"

#include <stdlib.h>

cJSON *hn_json_decode(const char *bytes, size_t size, hn_fault *fault)
{
    char *text = hn_text_decode(bytes, size, fault);
    cJSON *json = text ? hn_json_parse(text, fault) : NULL;
    free(text);
    return json;
}

cJSON *hn_json_read(const char *path, size_t limit, hn_fault *fault)
{
    char *bytes = NULL;
    size_t size = 0;
    cJSON *json = NULL;
    if (hn_file_read(path, limit, &bytes, &size, fault))
        json = hn_json_decode(bytes, size, fault);
    free(bytes);
    if (!json)
        hn_fault_at(fault, "%s", path);
    return json;
}

bool hn_json_write(const char *path, const cJSON *json, hn_fault *fault)
{
    char *text = cJSON_Print(json);
    if (!text)
        return hn_fault_set(fault, "cannot write %s: out of memory", path);
    hn_output output;
    bool written = hn_output_open(&output, path, fault);
    if (written) {
        fprintf(output.stream, "%s\n", text);
        written = hn_output_close(&output, fault);
    }
    cJSON_free(text);
    return written;
}
