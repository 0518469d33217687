/* Taking the union of two caches. */
#ifndef HN_CACHE_MERGE_H
#define HN_CACHE_MERGE_H

#include "row.h"

#include <hone/cache.h>

/* A selection is the values of ?1, ?2 and ?3 in a table's {selected}. */
#define HN_SELECT_ALL HN_ARGS(hn_text(NULL), hn_text(NULL), hn_text(NULL))

/* Starts reading a table's selected rows, in order. */
sqlite3_stmt *hn_select_rows(hn_db *db, const hn_db_table *table, const hn_cell *selection);
/* Starts reading the rows that have HN_ORPHAN_FAULT. */
sqlite3_stmt *hn_select_orphans(hn_db *db, const hn_db_table *table);
#define HN_ORPHAN_FAULT "refers to a device, key or problem that is not there"
/* As hn_row_next, but an unsound row fails the transaction. */
bool hn_row_next_strictly(hn_db *db, const hn_db_table *table, sqlite3_stmt *rows, hn_row *row);

/* Both must be in a transaction. `added` may be NULL. */
void hn_merge(hn_db *into, hn_db *from, const hn_cell *selection, bool with_binaries,
              hone_cache_totals *added);

/* Counts rows of a table, and for binaries their bytes. `totals` may be NULL. */
void hn_totals_add(hone_cache_totals *totals, const hn_db_table *table, uint64_t rows,
                   uint64_t bytes);
void hn_totals_add_row(hone_cache_totals *totals, const hn_db_table *table, const hn_row *row);

#endif
