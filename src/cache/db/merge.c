#include "merge.h"

sqlite3_stmt *hn_select_rows(hn_db *db, const hn_db_table *table, const hn_cell *selection)
{
    return hn_query(db, table, "SELECT {columns} FROM {table} WHERE {selected} ORDER BY {identity}",
                    selection);
}

sqlite3_stmt *hn_select_orphans(hn_db *db, const hn_db_table *table)
{
    return hn_query(db, table, "SELECT {columns} FROM {table} WHERE {orphaned}", NULL);
}

bool hn_row_next_strictly(hn_db *db, const hn_db_table *table, sqlite3_stmt *rows, hn_row *row)
{
    if (!hn_query_next(db, rows))
        return false;

    if (hn_row_read(db, table, rows, row))
        hn_db_fail(db, SQLITE_MISMATCH,
                   "one of its %s is damaged; tune-cache prune --damaged removes it", table->name);
    return hn_db_ok(db);
}

void hn_totals_add(hone_cache_totals *totals, const hn_db_table *table, uint64_t rows,
                   uint64_t bytes)
{
    if (!totals)
        return;

    totals->devices += table == &hn_devices ? rows : 0;
    totals->keys += table == &hn_keys ? rows : 0;
    totals->trials += table == &hn_trials ? rows : 0;
    totals->searches += table == &hn_searches ? rows : 0;
    totals->misses += table == &hn_misses ? rows : 0;
    totals->binaries += table == &hn_binaries ? rows : 0;
    totals->binary_bytes += bytes;
}

void hn_totals_add_row(hone_cache_totals *totals, const hn_db_table *table, const hn_row *row)
{
    hn_totals_add(totals, table, 1, table == &hn_binaries ? row->cells[BINARY_DATA].length : 0);
}

void hn_merge(hn_db *into, hn_db *from, const hn_cell *selection, bool with_binaries,
              hone_cache_totals *added)
{
    for (int at = 0; at < HN_TABLE_COUNT; at++) {
        const hn_db_table *table = hn_db_tables[at];
        if (table == &hn_binaries && !with_binaries)
            continue;

        sqlite3_stmt *rows = hn_select_rows(from, table, selection);
        hn_row row;
        while (hn_db_ok(into) && hn_row_next_strictly(from, table, rows, &row))
            if (hn_row_merge(into, table, &row))
                hn_totals_add_row(added, table, &row);
    }
}
