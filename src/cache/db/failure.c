/* A connection keeps its first failure, in words that a user can act on. */
#include "db.h"
#include "os/file.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#define NO_LOCKS "its file system has no working locks; a local folder has"

void hn_db_fail(hn_db *db, int error, const char *format, ...)
{
    if (!hn_db_ok(db))
        return;

    va_list values;
    va_start(values, format);
    (void)vsnprintf(db->message, sizeof db->message, format, values);
    va_end(values);
    db->error = error;
}

void hn_db_fail_with_errno(hn_db *db, const char *action, int number)
{
    hn_db_fail(db, number == ENOMEM ? SQLITE_NOMEM : SQLITE_CANTOPEN, "%s: %s", action,
               hn_describe_errno(number).text);
}

bool hn_db_check(hn_db *db, int result)
{
    const int error = result & 0xFF;
    if (error == SQLITE_OK || error == SQLITE_ROW || error == SQLITE_DONE)
        return hn_db_ok(db);

    /* SQLite takes some file systems' refusal to lock for a busy lock. */
    if (error == SQLITE_BUSY)
        hn_db_fail(db, error, "another process holds its lock, or " NO_LOCKS);
    else if (result == SQLITE_IOERR_LOCK || result == SQLITE_IOERR_RDLOCK ||
             result == SQLITE_IOERR_CHECKRESERVEDLOCK || error == SQLITE_PERM)
        hn_db_fail(db, error, NO_LOCKS);
    else if (error == SQLITE_CORRUPT || error == SQLITE_NOTADB)
        hn_db_fail(db, SQLITE_CORRUPT, "it is damaged; delete it to start afresh");
    else if (result == SQLITE_READONLY_DBMOVED)
        hn_db_fail(db, SQLITE_CANTOPEN, "it was moved or deleted while in use");
    else if (error == SQLITE_READONLY)
        hn_db_fail(db, error, "it or its folder is read-only");
    else if (error == SQLITE_FULL)
        hn_db_fail(db, error, "the disk is full");
    else if (error == SQLITE_NOMEM || result == SQLITE_IOERR_NOMEM)
        hn_db_fail(db, SQLITE_NOMEM, "out of memory");
    else if (error == SQLITE_CANTOPEN)
        hn_db_fail_with_errno(db, "cannot open it", sqlite3_system_errno(db->handle));
    else
        hn_db_fail(db, error, "%s", sqlite3_errmsg(db->handle));
    return false;
}
