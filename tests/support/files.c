#include "files.h"

#include "main.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/process.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_PATHS = 16, FOLDER_BYTES = HN_PATH_BYTES / 2 };

static char folder[FOLDER_BYTES];
static pid_t owner;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    return kind == FTW_DP ? rmdir(path) : remove(path);
}

static void remove_folder(void)
{
    if (folder[0] && getpid() == owner)
        nftw(folder, remove_entry, MAX_PATHS, FTW_DEPTH | FTW_PHYS);
}

void test_forget_paths(void)
{
    remove_folder();
    folder[0] = '\0';
}

const char *test_path(const char *name)
{
    static char paths[MAX_PATHS][HN_PATH_BYTES];
    static int next;
    if (!folder[0]) {
        const char *parent = getenv("TMPDIR");
        snprintf(folder, sizeof folder, "%s/hone-test-%ld-%.0f", parent ? parent : "/tmp",
                 hn_process_id(), hn_wall_seconds() * 1e6);
        ck_assert_int_eq(hn_create_folders(folder), 0);
        owner = getpid();
        atexit(remove_folder);
    }
    char *path = paths[next++ % MAX_PATHS];
    snprintf(path, HN_PATH_BYTES, "%s/%s", folder, name);
    return path;
}
