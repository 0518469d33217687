/* Where a cache lives. */
#ifndef HN_CACHE_LOCATION_H
#define HN_CACHE_LOCATION_H

#include <stdbool.h>

#include "os/file.h"

#define HN_NO_LOCATION "there is no home folder for the cache: set HONE_CACHE or XDG_CACHE_HOME"

/* Returns `path`, or if that is NULL or empty the default, which may be built in `space`. NULL if
 * there is no default. */
const char *hn_cache_location(const char *path, char space[HN_PATH_BYTES]);

#endif
