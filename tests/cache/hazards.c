#include "hazards.h"

#include "os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOBODY = 65534, PAGE_BYTES = 4096 };

#define PATH "folder/cache.db"

/* ---- Children ---- */

pid_t start_child(void)
{
    const pid_t child = fork();
    if (child == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    else
        ck_assert_int_gt(child, 0);
    return child;
}

void assert_child_succeeds(pid_t child)
{
    int status = 0;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}

void kill_child(pid_t child)
{
    int status = 0;
    kill(child, SIGKILL);
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

/* As start_child, but both return only once the child has run the SQL. It stays connected. */
static pid_t start_child_after_sql(const char *path, const char *sql)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    const pid_t child = start_child();
    char succeeded = 0;
    if (child == 0) {
        sqlite3 *db = NULL;
        sqlite3_open(path, &db);
        succeeded = (char)(sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK);
        if (write(ends[1], &succeeded, 1) != 1)
            _exit(1);
    } else {
        ck_assert(read(ends[0], &succeeded, 1) == 1 && succeeded);
    }
    close(ends[0]);
    close(ends[1]);
    return child;
}

static pid_t run_sql_and_stay(const char *path, const char *sql)
{
    const pid_t child = start_child_after_sql(path, sql);
    if (child > 0)
        return child;
    pause();
    _exit(1);
}

pid_t keep_committing(const char *path, double seconds)
{
    enum { COMMIT_COUNT_AT = 24 };
    const pid_t child =
        start_child_after_sql(path, "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT");
    if (child > 0)
        return child;

    /* In that mode SQLite counts only its first commit. */
    const int file = open(path, O_RDWR);
    uint32_t commits = 0;
    bool counted = pread(file, &commits, sizeof commits, COMMIT_COUNT_AT) == sizeof commits;
    for (const double end = hn_seconds() + seconds; counted && hn_seconds() < end;) {
        commits++;
        counted = pwrite(file, &commits, sizeof commits, COMMIT_COUNT_AT) == sizeof commits;
        hn_sleep(0.01);
    }
    _exit(counted ? 0 : 1);
}

pid_t hold_lock(const char *path, const char *begin)
{
    return run_sql_and_stay(path, begin);
}

/* ---- Hazards ---- */

static void make_folder(void)
{
    ck_assert_int_eq(mkdir("folder", 0777), 0);
    ck_assert_int_eq(chmod("folder", 0777), 0);
}

static void make_cache(void)
{
    make_folder();
    fill(PATH, 1, 3);
}

/* Root ignores permissions. */
static void become_ordinary_user(void)
{
    if (geteuid() == 0)
        ck_assert(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
}

static void no_home(void)
{
    unsetenv("HONE_CACHE");
    unsetenv("XDG_CACHE_HOME");
    unsetenv("HOME");
}

static void home_is_a_file(void)
{
    no_home();
    setenv("HOME", "/dev/null", 1);
}

static void read_only_file(void)
{
    make_cache();
    ck_assert_int_eq(chmod(PATH, 0444), 0);
    become_ordinary_user();
}

static void read_only_folder(void)
{
    make_cache();
    ck_assert(chmod(PATH, 0666) == 0 && chmod("folder", 0555) == 0);
    become_ordinary_user();
}

static void empty_read_only_folder(void)
{
    ck_assert_int_eq(mkdir("folder", 0555), 0);
    become_ordinary_user();
}

static void unreadable_file(void)
{
    make_cache();
    ck_assert_int_eq(chmod(PATH, 0), 0);
    become_ordinary_user();
}

static ssize_t write_to_full_disk(int descriptor, const void *bytes, size_t size, off_t offset)
{
    errno = ENOSPC;
    return -1;
}

static void run_out_of_space(void)
{
    sqlite3_vfs *files = sqlite3_vfs_find(NULL);
    files->xSetSystemCall(files, "pwrite", (sqlite3_syscall_ptr)write_to_full_disk);
    files->xSetSystemCall(files, "pwrite64", (sqlite3_syscall_ptr)write_to_full_disk);
    files->xSetSystemCall(files, "write", (sqlite3_syscall_ptr)write_to_full_disk);
}

/* A tiny file system that only this process sees. Where it may not mount one, SQLite's writes get
 * the error that they would get there. */
static void full_disk(void)
{
    make_folder();
    const bool mounted = unshare(CLONE_NEWNS) == 0 &&
                         mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) == 0 &&
                         mount("tmpfs", "folder", "tmpfs", 0, "size=256k") == 0;
    fill(PATH, 1, 3);
    if (!mounted) {
        run_out_of_space();
        return;
    }
    const int filler = open("folder/filler", O_WRONLY | O_CREAT, 0600);
    const char page[PAGE_BYTES] = {1};
    while (write(filler, page, sizeof page) > 0)
        continue;
    close(filler);
}

static void junk_file(void)
{
    make_folder();
    uint64_t seed = 1;
    unsigned char junk[3 * PAGE_BYTES];
    for (size_t at = 0; at < sizeof junk; at++)
        junk[at] = (unsigned char)hone_draw(&seed, 0, 255);
    write_file(PATH, junk, sizeof junk);
}

static void truncated_file(void)
{
    make_cache();
    ck_assert_int_eq(truncate(PATH, 3 * PAGE_BYTES + 100), 0);
}

static void truncated_header(void)
{
    make_cache();
    ck_assert_int_eq(truncate(PATH, 20), 0);
}

static void foreign_database(void)
{
    make_folder();
    run_sql(PATH, "CREATE TABLE trials (court); PRAGMA user_version = 1");
}

/* Merely opening and closing this one with SQLite would write its log into it. */
static void foreign_database_with_a_log(void)
{
    make_folder();
    kill_child(run_sql_and_stay(PATH, "PRAGMA journal_mode = WAL; CREATE TABLE notes (text)"));
}

static void newer_schema(void)
{
    make_cache();
    run_sql(PATH, "PRAGMA user_version = 1000");
}

const hazard hazards[HAZARD_COUNT] = {
    {NULL, no_home, "no home folder", false},
    {NULL, home_is_a_file, "cannot create it", false},
    {PATH, read_only_file, "read-only", true},
    {PATH, read_only_folder, "read-only", true},
    {PATH, empty_read_only_folder, "cannot create it", false},
    {PATH, unreadable_file, "Permission denied", false},
    {PATH, full_disk, "the disk is full", true},
    {PATH, junk_file, "not a Hone cache", true},
    {PATH, truncated_file, "damaged", true},
    {PATH, truncated_header, "not a Hone cache", true},
    {PATH, foreign_database, "not a Hone cache", true},
    {PATH, foreign_database_with_a_log, "not a Hone cache", true},
    {PATH, newer_schema, "schema version 1000", true},
    {"folder", make_folder, "not a regular file", false},
};
