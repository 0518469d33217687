#include "library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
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
