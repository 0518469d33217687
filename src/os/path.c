#include "file.h"

#include <string.h>

#ifdef _WIN32
static const char SEPARATORS[] = "/\\:"; /* as in C:name */
#else
static const char SEPARATORS[] = "/";
#endif

bool hn_path_is_absolute(const char *path)
{
#ifdef _WIN32
    return path[0] == '/' || path[0] == '\\' || (path[0] && path[1] == ':');
#else
    return path[0] == '/';
#endif
}

size_t hn_folder_length(const char *path)
{
    size_t length = strlen(path);
    while (length > 0 && !strchr(SEPARATORS, path[length - 1]))
        length--;
    return length;
}
