#include "location.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The XDG specification has relative paths ignored. */
static const char *absolute_folder(const char *variable)
{
    const char *folder = getenv(variable);
    return folder && folder[0] == '/' ? folder : NULL;
}

const char *hn_cache_location(const char *path, char space[HN_PATH_BYTES])
{
    if (!path || !*path)
        path = getenv("HONE_CACHE");
    if (path && *path)
        return path;

    const char *cache_home = absolute_folder("XDG_CACHE_HOME");
    const char *base = cache_home ? cache_home : absolute_folder("HOME");
    if (!base)
        return NULL;

    const int length =
        snprintf(space, HN_PATH_BYTES, "%s%s/hone/cache.db", base, cache_home ? "" : "/.cache");
    return length < HN_PATH_BYTES ? space : NULL;
}

static int create_folders(const char *path)
{
    char folder[HN_PATH_BYTES];
    if (snprintf(folder, sizeof folder, "%s", path) >= (int)sizeof folder)
        return ENAMETOOLONG;

    for (char *slash = strchr(folder + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (access(folder, F_OK) != 0 && mkdir(folder, S_IRWXU) != 0 && errno != EEXIST)
            return errno;
        *slash = '/';
    }
    return 0;
}

int hn_create_private(const char *path)
{
    if (access(path, F_OK) == 0)
        return 0;

    const int folder_error = create_folders(path);
    if (folder_error)
        return folder_error;

    /* mknod needs no descriptor, whose closing would drop any lock that another thread has just
     * taken on the file. Not every system offers it. */
    if (mknod(path, S_IFREG | S_IRUSR | S_IWUSR, 0) == 0)
        return 0;
    if (errno == EEXIST && access(path, F_OK) == 0)
        return 0;

    const int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0)
        return errno;
    close(descriptor);
    return 0;
}
