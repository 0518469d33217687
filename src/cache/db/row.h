/* Rows of the result tables, each checked against its columns' rules and its checksum. */
#ifndef HN_CACHE_ROW_H
#define HN_CACHE_ROW_H

#include "query.h"

/* The largest count: every JSON reader and writer holds 15 digits exactly. */
#define HN_MAX_COUNT INT64_C(999999999999999)

/* A word is given as hn_number of its position. Text that was read lasts until its statement is
 * next used. */
typedef struct hn_row {
    hn_cell cells[HN_MAX_COLUMNS];
} hn_row;

bool hn_cell_is_valid(const hn_column *column, const hn_cell *cell);
/* Such as "16 hexadecimal digits". */
const char *hn_column_rule(const hn_column *column);
/* What the text means in the column, which may not be valid. */
hn_cell hn_cell_from_text(const hn_column *column, const char *text, size_t length);
/* The cell, with a word spelt out. */
hn_cell hn_cell_as_stored(const hn_db_table *table, const hn_row *row, int position);

/* Reads the current row of "SELECT {columns}". Returns NULL if it is sound, and otherwise the name
 * of the first column at fault, which may be "checksum". */
const char *hn_row_read(hn_db *db, const hn_db_table *table, sqlite3_stmt *statement, hn_row *row);
/* Steps to the next sound row. */
bool hn_row_next(hn_db *db, const hn_db_table *table, sqlite3_stmt *statement, hn_row *row);
/* Replaces a row whose identity is filled in by the stored one. False if it has no sound one. */
bool hn_row_find(hn_db *db, const hn_db_table *table, hn_row *row);

/* Inserts or replaces. A row that breaks its rules is not written, and the result is false. */
bool hn_row_put(hn_db *db, const hn_db_table *table, const hn_row *row);
/* Puts the row unless the stored one is the same or later. True if it did. */
bool hn_row_merge(hn_db *db, const hn_db_table *table, const hn_row *row);

#endif
