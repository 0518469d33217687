/* Verdicts of the check before first use.
 *
 * Like claims and marks they are no results, and are never exported or merged. Their table is made
 * when it is first needed, outside the schema's versions, so that earlier releases can still share
 * the file and a read-only one needs no migrated copy.
 */
#include "identity.h"
#include "layers.h"

#include "base/hash.h"

#include <stdio.h>

typedef struct request {
    const hone_device_info *device;
    hn_stored_verdict verdict;
    bool found;
} request;

static uint64_t checksum(const request *call, const char *reason)
{
    return hn_hash_text(hn_hash_text(call->verdict.subject, call->device->driver), reason);
}

static sqlite3_stmt *query(hn_db *db, const request *call, const char *sql)
{
    return hn_query(db, NULL, sql,
                    HN_ARGS(hn_id(hn_device_id(call->device)),
                            hn_text_or_empty(call->device->driver), hn_id(call->verdict.subject),
                            hn_text(call->verdict.reason),
                            hn_id(checksum(call, call->verdict.reason))));
}

static void write_verdict(hn_db *db, void *context)
{
    hn_query_change(db, NULL,
                    "CREATE TABLE IF NOT EXISTS verdicts (\n"
                    "  device TEXT, driver TEXT, subject TEXT, reason TEXT, checksum TEXT,\n"
                    "  PRIMARY KEY (device, driver, subject)) WITHOUT ROWID",
                    NULL);
    hn_query_next(db, query(db, context, "REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?)"));
}

void hn_store_save_verdict(hn_store *store, const hone_device_info *device,
                           const hn_stored_verdict *verdict)
{
    hn_store_write(store, write_verdict, &(request){device, *verdict, false});
}

static void read_verdict(hn_db *db, void *context)
{
    request *call = context;
    if (call->found || !hn_has_verdicts(db))
        return;
    sqlite3_stmt *row = query(db, call,
                              "SELECT reason, checksum FROM verdicts"
                              " WHERE device = ? AND driver = ? AND subject = ?");
    if (!hn_query_next(db, row))
        return;
    const char *reason = hn_query_text(db, row, 0);
    call->found = strcmp(hn_query_text(db, row, 1), hn_format_id(checksum(call, reason)).text) == 0;
    (void)snprintf(call->verdict.reason, sizeof call->verdict.reason, "%s", reason);
}

bool hn_store_load_verdict(hn_store *store, const hone_device_info *device,
                           hn_stored_verdict *verdict)
{
    request call = {device, {verdict->subject, ""}, false};
    hn_store_read(store, read_verdict, &call);
    if (call.found)
        *verdict = call.verdict;
    return call.found;
}
