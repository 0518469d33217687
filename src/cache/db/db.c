#include "db.h"

#include "location.h"
#include "owner.h"
#include "query.h"

#include "os/clock.h"
#include "os/file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HEADER_BYTES = 100, COMMIT_COUNT_AT = 24, APPLICATION_ID_AT = 68 };
enum { PATIENCE_IN_A_QUEUE = 8 }; /* times the usual */

static bool is_in_memory(const hn_db *db)
{
    return strcmp(db->path, HONE_CACHE_IN_MEMORY) == 0;
}

hn_db *hn_db_new(const char *path, hn_db_access access, double patience)
{
    const size_t path_bytes = strlen(path) + 1;
    hn_db *db = calloc(1, sizeof *db + path_bytes);
    if (!db)
        return NULL;

    memcpy(db->path, path, path_bytes);
    db->schema = &hn_current_schema;
    db->access = access;
    db->patience = patience;
    db->queue_patience = PATIENCE_IN_A_QUEUE * patience;
    db->site = is_in_memory(db) ? hn_unique_number() : hn_site_of(path);
    return db;
}

static void disconnect(hn_db *db)
{
    hn_statements_free(db);
    sqlite3_close(db->handle);
    db->handle = NULL;
}

void hn_db_reopen(hn_db *db)
{
    if (db && !is_in_memory(db))
        disconnect(db);
}

void hn_db_free(hn_db *db)
{
    if (db)
        disconnect(db);
    free(db);
}

/* ---- Failures ---- */

static void fail_as_foreign(hn_db *db)
{
    hn_db_fail(db, SQLITE_NOTADB, "it is not a Hone cache, and is left as it is");
}

static void execute(hn_db *db, const char *sql)
{
    if (hn_db_ok(db))
        hn_db_check(db, sqlite3_exec(db->handle, sql, NULL, NULL, NULL));
}

/* ---- Connecting ---- */

/* Reads through SQLite's descriptor, since closing one of our own would drop this process's locks.
 * Returns the size of the file, or -1. What lies past its end reads as zero. */
static int64_t peek_at_header(hn_db *db, unsigned char header[HEADER_BYTES])
{
    sqlite3_file *file = NULL;
    sqlite3_int64 size = 0;
    sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    if (!file || !file->pMethods || file->pMethods->xFileSize(file, &size) != SQLITE_OK)
        return -1;

    const int result = file->pMethods->xRead(file, header, HEADER_BYTES, 0);
    return result == SQLITE_OK || result == SQLITE_IOERR_SHORT_READ ? size : -1;
}

static uint32_t count_commits(hn_db *db)
{
    unsigned char header[HEADER_BYTES];
    uint32_t commits = 0;
    if (peek_at_header(db, header) > 0)
        memcpy(&commits, header + COMMIT_COUNT_AT, sizeof commits);
    return commits;
}

/* SQLite's own handler backs off to long sleeps, and so starves the oldest of many waiters. While
 * others keep committing, the lock is only in demand, and worth waiting longer for. */
static int wait_for_lock(void *context, int attempts)
{
    hn_db *db = context;
    if (db->writing ? db->writes_locked : db->reads_locked)
        return 0;

    const double now = hn_seconds();
    const uint32_t commits = count_commits(db);
    if (db->waiting_since == 0)
        db->waiting_since = now;
    if (attempts == 0 || commits != db->commits_seen)
        db->stalled_since = now;
    db->commits_seen = commits;
    if (now - db->stalled_since >= db->patience || now - db->waiting_since >= db->queue_patience)
        return 0;

    hn_sleep(0.001 * (1 + attempts % 3));
    return 1;
}

static void open_handle(hn_db *db, const char *name)
{
    /* Even a reader asks for write access, without which it could not roll back the journal of a
     * killed writer. SQLite settles for less where the file allows no more. */
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_PRIVATECACHE;
    if (!hn_db_check(db, sqlite3_open_v2(name, &db->handle, flags, NULL)))
        return;

    sqlite3_extended_result_codes(db->handle, 1);
    sqlite3_busy_handler(db->handle, wait_for_lock, db);
    /* Nothing in a file may run as code. */
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
}

/* Looks before SQLite does, which would recover or checkpoint another program's database. */
static void check_header(hn_db *db)
{
    unsigned char header[HEADER_BYTES];
    const int64_t size = hn_db_ok(db) ? peek_at_header(db, header) : 0;
    if (size < 0)
        hn_db_fail_with_errno(db, "cannot read it", errno);
    else if (size > 0 && memcmp(header + APPLICATION_ID_AT, "Hone", 4) != 0)
        fail_as_foreign(db);
}

static void open_file(hn_db *db)
{
    const int create_error = db->access == HN_ACCESS_CREATE ? hn_create_private(db->path) : 0;
    const hn_file_facts facts = hn_inspect_file(db->path);
    if (facts.error) {
        hn_db_fail_with_errno(db, create_error ? "cannot create it" : "cannot open it",
                              create_error ? create_error : facts.error);
        return;
    }
    if (!facts.is_regular) {
        hn_db_fail(db, SQLITE_CANTOPEN, "it is not a regular file");
        return;
    }

    /* The prefix keeps SQLite from taking a name such as file:x for a URI. */
    char *name = sqlite3_mprintf("%s%s", hn_path_is_absolute(db->path) ? "" : "./", db->path);
    if (name)
        open_handle(db, name);
    else
        hn_db_check(db, SQLITE_NOMEM);
    sqlite3_free(name);
    check_header(db);
    execute(db, "PRAGMA synchronous = NORMAL");
    if (db->works_in_bulk)
        execute(db, "PRAGMA cache_size = -262144"); /* up to 256 MiB */
}

/* ---- Versions ---- */

static int read_version(hn_db *db)
{
    const int64_t version = hn_query_number(db, NULL, "PRAGMA user_version", NULL);
    if (version > db->schema->version)
        hn_db_fail(db, SQLITE_NOTADB,
                   "it has schema version %lld, and this release knows only up to %d; upgrade Hone",
                   (long long)version, db->schema->version);
    else if (version < 0 ||
             (version == 0 && hn_query_number(db, NULL, "SELECT 1 FROM sqlite_master", NULL)))
        fail_as_foreign(db);
    return (int)version;
}

static void finish_transaction(hn_db *db)
{
    if (!db->handle)
        return;

    hn_statements_reset(db);
    execute(db, "COMMIT");
    if (!sqlite3_get_autocommit(db->handle))
        sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
}

static void migrate(hn_db *db)
{
    char stamp[96];
    (void)snprintf(stamp, sizeof stamp, "PRAGMA application_id = %d; PRAGMA user_version = %d",
                   HN_APPLICATION_ID, db->schema->version);

    execute(db, "BEGIN IMMEDIATE");
    /* Read again under the lock: another process may have been first. */
    const int version = read_version(db);
    for (int step = version; hn_db_ok(db) && step < db->schema->version; step++)
        execute(db, db->schema->steps[step]);
    if (version < db->schema->version)
        execute(db, stamp);
    finish_transaction(db);
}

/* Connects `to` to a copy in memory of what `source` holds. */
static void open_copy(hn_db *to, sqlite3 *source)
{
    open_handle(to, HONE_CACHE_IN_MEMORY);
    if (!hn_db_ok(to))
        return;

    sqlite3_backup *backup = sqlite3_backup_init(to->handle, "main", source, "main");
    if (!backup) {
        hn_db_check(to, sqlite3_errcode(to->handle));
        return;
    }
    hn_db_check(to, sqlite3_backup_step(backup, -1));
    hn_db_check(to, sqlite3_backup_finish(backup));
}

/* A file that may not be changed is migrated as a copy. */
static void migrate_copy(hn_db *db)
{
    sqlite3 *file = db->handle;
    hn_statements_free(db);
    db->handle = NULL;
    open_copy(db, file);
    sqlite3_close(file);
    migrate(db);
}

static void establish(hn_db *db)
{
    if (is_in_memory(db))
        open_handle(db, HONE_CACHE_IN_MEMORY);
    else
        open_file(db);

    execute(db, "BEGIN");
    const bool is_old = read_version(db) < db->schema->version;
    finish_transaction(db);

    const bool read_only =
        db->access == HN_ACCESS_READ || (db->handle && sqlite3_db_readonly(db->handle, "main"));
    if (hn_db_ok(db) && is_old && read_only)
        migrate_copy(db);
    else if (hn_db_ok(db) && is_old)
        migrate(db);
    if (read_only)
        execute(db, "PRAGMA query_only = ON");
    if (!hn_db_ok(db))
        disconnect(db);
}

/* ---- Transactions ---- */

void hn_db_begin(hn_db *db, bool writing)
{
    db->error = SQLITE_OK;
    db->waiting_since = 0;
    db->writing = writing;
    if (!db->handle)
        establish(db);

    /* A rollback that ran out of memory leaves its transaction open. */
    if (db->handle && !sqlite3_get_autocommit(db->handle))
        execute(db, "ROLLBACK");
    execute(db, writing ? "BEGIN IMMEDIATE" : "BEGIN");
    /* A newer release may have migrated the file since it was opened. */
    read_version(db);
}

bool hn_db_end(hn_db *db)
{
    finish_transaction(db);

    if (db->error == SQLITE_BUSY) {
        db->writes_locked = true;
        db->reads_locked |= !db->writing;
    } else if (hn_db_ok(db)) {
        db->reads_locked = false;
        db->writes_locked &= !db->writing;
    }

    /* The user may put another file in the place of one that is unusable. Closing also lets go of
     * the lock, where the rollback failed. */
    const bool unusable =
        db->error == SQLITE_CANTOPEN || db->error == SQLITE_NOTADB || db->error == SQLITE_CORRUPT;
    const bool stuck = db->handle && !sqlite3_get_autocommit(db->handle);
    if ((unusable || stuck) && !is_in_memory(db))
        disconnect(db);
    return hn_db_ok(db);
}

hn_db *hn_db_copy(hn_db *db)
{
    hn_db_begin(db, false);
    hn_db *copy = hn_db_new(HONE_CACHE_IN_MEMORY, HN_ACCESS_WRITE, 0);
    if (!copy)
        hn_db_check(db, SQLITE_NOMEM);
    else if (hn_db_ok(db))
        open_copy(copy, db->handle);
    if (copy && !hn_db_ok(copy))
        hn_db_fail(db, copy->error, "%s", copy->message);
    if (hn_db_end(db))
        return copy;

    hn_db_free(copy);
    return NULL;
}

void hn_db_shrink(hn_db *db)
{
    if (db->handle)
        sqlite3_exec(db->handle, "VACUUM", NULL, NULL, NULL);
}
