/* One SQLite file: connecting, migrating and transactions.
 *
 * The first failure in a transaction sticks. Later calls then do nothing, and hn_db_end rolls back
 * and reports it, so the code between needs no checks. */
#ifndef HN_CACHE_DB_H
#define HN_CACHE_DB_H

#include "schema.h"

#include <hone/hone.h>
#include <sqlite3.h>

typedef enum hn_db_access { HN_ACCESS_READ, HN_ACCESS_WRITE, HN_ACCESS_CREATE } hn_db_access;

typedef struct hn_statement hn_statement;

typedef struct hn_db {
    sqlite3 *handle; /* NULL until a transaction connects */
    const hn_schema *schema;
    hn_statement *statements;
    hn_db_access access;
    bool works_in_bulk; /* and so keeps more of the file in memory */
    uint64_t site;      /* tells this file's miss counts from another's */

    double patience;       /* seconds to wait for a lock whose holder commits nothing */
    double queue_patience; /* seconds in all for a transaction, while others keep committing */
    double waiting_since;
    double stalled_since;
    uint32_t commits_seen;
    bool writing;
    bool reads_locked; /* the last attempt timed out, so the next does not wait */
    bool writes_locked;

    int error; /* an SQLite code */
    char message[400];
    bool saw_damage; /* a read passed over an unsound row */
    char path[];
} hn_db;

/* Touches no file. NULL when out of memory. */
hn_db *hn_db_new(const char *path, hn_db_access access, double patience);
void hn_db_free(hn_db *db);
/* The next transaction opens whatever file has the path by then. */
void hn_db_reopen(hn_db *db);

/* Always follow with hn_db_end, which is true if all went well and was committed. */
void hn_db_begin(hn_db *db, bool writing);
bool hn_db_end(hn_db *db);

static inline bool hn_db_ok(const hn_db *db)
{
    return db->error == SQLITE_OK;
}

/* Fails the transaction. */
void hn_db_fail(hn_db *db, int error, const char *format, ...) HONE_PRINTF(3, 4);
void hn_db_fail_with_errno(hn_db *db, const char *action, int number);
/* Fails it with SQLite's own message, unless `result` is a success. Returns hn_db_ok. */
bool hn_db_check(hn_db *db, int result);

/* A writable copy in memory, or NULL with the failure in `db`. Not inside a transaction. */
hn_db *hn_db_copy(hn_db *db);
/* Gives free pages back to the file system, if it can. Not inside a transaction. */
void hn_db_shrink(hn_db *db);

#endif
