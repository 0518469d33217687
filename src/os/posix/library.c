#include "../library.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

hn_library *hn_library_open(const char *path, const char **reason)
{
    /* A bare name would be looked for among the system's libraries. */
    char explicit_path[PATH_MAX + 2];
    snprintf(explicit_path, sizeof explicit_path, "%s%s", strchr(path, '/') ? "" : "./", path);
    hn_library *library = dlopen(explicit_path, RTLD_NOW | RTLD_LOCAL);
    *reason = library ? NULL : dlerror();
    return library;
}

hn_function hn_library_function(hn_library *library, const char *name)
{
    void *symbol = dlsym(library, name);
    hn_function function;
    memcpy(&function, &symbol, sizeof function);
    return function;
}

void hn_library_close(hn_library *library)
{
    dlclose(library);
}

static void explain_driver(const char *registration, char *reason, size_t size)
{
    char name[4096] = "";
    FILE *file = fopen(registration, "r");
    if (file) {
        (void)!fscanf(file, " %4095[^\r\n]", name);
        (void)fclose(file);
    }
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    snprintf(reason, size, "%s: %s", registration,
             library ? "its library offers no platform" : dlerror());
    if (library)
        dlclose(library);
}

bool hn_explain_registered_driver(char *reason, size_t size)
{
    const char *place = getenv("OCL_ICD_VENDORS");
    place = place && *place ? place : "/etc/OpenCL/vendors";
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s%s", place, strstr(place, ".icd") ? "" : "/*.icd");
    glob_t found;
    const bool has_one = glob(pattern, 0, NULL, &found) == 0;
    if (has_one)
        explain_driver(found.gl_pathv[0], reason, size);
    globfree(&found);
    return has_one;
}
