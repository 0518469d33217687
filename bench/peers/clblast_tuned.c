/* A plugin that gives CLBlast the parameters in $HONE_PEER_XGEMM, such as "KWG=32 KWI=2 ...", on
 * the device that $HONE_DEVICE selects. They hold for the whole process, so it is for benchmarks
 * only. */
#include <hone/extend.h>

#include <clblast_c.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PARAMETERS = 32, TEXT_SIZE = 1024 };

hone_status hone_plugin_v1(hone_runtime *runtime)
{
    const char *given = getenv("HONE_PEER_XGEMM");
    char text[TEXT_SIZE];
    snprintf(text, sizeof text, "%s", given ? given : "");

    const char *names[MAX_PARAMETERS];
    size_t values[MAX_PARAMETERS];
    size_t count = 0;
    char *rest = NULL;
    for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        char *equals = strchr(word, '=');
        if (!equals || count == MAX_PARAMETERS)
            return HONE_ERROR_ARGUMENT;
        *equals = '\0';
        names[count] = word;
        values[count++] = strtoul(equals + 1, NULL, 10);
    }

    cl_device_id device = NULL;
    const hone_status status = hone_find_device(NULL, &device);
    if (status != HONE_OK)
        return status;
    const CLBlastStatusCode code =
        CLBlastOverrideParameters(device, "Xgemm", CLBlastPrecisionSingle, count, names, values);
    return code == CLBlastSuccess ? HONE_OK : HONE_ERROR_ARGUMENT;
}
