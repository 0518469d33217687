#include "files.h"

#include "main.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_PATHS = 16, FOLDER_BYTES = PATH_MAX / 2 };

static char folder[FOLDER_BYTES];
static pid_t owner;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    return remove(path);
}

static void remove_folder(void)
{
    if (getpid() == owner)
        nftw(folder, remove_entry, MAX_PATHS, FTW_DEPTH | FTW_PHYS);
}

const char *test_path(const char *name)
{
    static char paths[MAX_PATHS][PATH_MAX];
    static int next;
    if (!folder[0]) {
        const char *parent = getenv("TMPDIR");
        snprintf(folder, sizeof folder, "%s/hone-test-XXXXXX", parent ? parent : "/tmp");
        ck_assert_ptr_nonnull(mkdtemp(folder));
        owner = getpid();
        atexit(remove_folder);
    }
    char *path = paths[next++ % MAX_PATHS];
    snprintf(path, PATH_MAX, "%s/%s", folder, name);
    return path;
}
