#include "../library.h"

#include "wide.h"

#include <string.h>

hn_library *hn_library_open(const char *path, const char **reason)
{
    static _Thread_local char message[1024];
    /* With a full path, the libraries that it needs are looked for beside it. */
    hn_wide_path full = {{0}};
    GetFullPathNameW(hn_widen(path).text, HN_PATH_BYTES, full.text, NULL);
    HMODULE library = LoadLibraryExW(full.text, NULL, LOAD_WITH_ALTERED_SEARCH_PATH);
    *reason = library ? NULL : message;
    if (!library) {
        const DWORD error = GetLastError();
        snprintf(message, sizeof message, "%.800s: %s (Windows error %lu)", path,
                 error == ERROR_MOD_NOT_FOUND ? "it, or a library that it needs, is missing"
                                              : "it is no library for this program",
                 error);
    }
    return (hn_library *)library;
}

hn_function hn_library_function(hn_library *library, const char *name)
{
    return (hn_function)GetProcAddress((HMODULE)library, name);
}

void hn_library_close(hn_library *library)
{
    FreeLibrary((HMODULE)library);
}

/* Drivers register with their adapters here, and the loader does not say which it tried. */
bool hn_explain_registered_driver(char *reason, size_t size)
{
    return false;
}
