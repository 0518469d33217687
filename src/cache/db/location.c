#include "location.h"

#include "os/process.h"

#include <stdio.h>

const char *hn_cache_location(const char *path, char space[HN_PATH_BYTES])
{
    if (!path || !*path)
        path = hn_variable("HONE_CACHE");
    if (path && *path)
        return path;

    char folder[HN_PATH_BYTES];
    const bool fits = hn_user_cache_folder(folder) &&
                      snprintf(space, HN_PATH_BYTES, "%s/hone/cache.db", folder) < HN_PATH_BYTES;
    return fits ? space : NULL;
}
