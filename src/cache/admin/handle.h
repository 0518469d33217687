/* What the functions of cache.h share. */
#ifndef HN_CACHE_HANDLE_H
#define HN_CACHE_HANDLE_H

#include "cache/db/merge.h"

#include "base/error.h"

#define HN_EXPORT_FORMAT "hone-cache"
enum { HN_EXPORT_VERSION = 1 };

struct hone_cache {
    hn_db *db;
};

/* A filter as the arguments of a query. */
typedef struct hn_selection {
    hn_cell args[4];
} hn_selection;

/* Checks the handle and the filter. */
hone_status hn_start_call(const hone_cache *cache, const hone_cache_filter *filter,
                          hn_selection *selection);
hone_status hn_check_flags(uint32_t flags, uint32_t allowed);
hone_status hn_check_totals(const hone_cache_totals *totals);
hone_status hn_check_writable(const hone_cache *cache);
/* Copies as much as the caller's struct has room for. `theirs` may be NULL. */
void hn_give_totals(hone_cache_totals *theirs, hone_cache_totals ours);

/* The outcome of the file's last transaction, with its message. */
hone_status hn_db_status(const hn_db *db);
/* Ends the transaction, and gives its outcome. */
hone_status hn_db_conclude(hn_db *db);

/* In a transaction. */
hone_cache_totals hn_count_rows(hn_db *db, const hn_cell *selection);

#endif
