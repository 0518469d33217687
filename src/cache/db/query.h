/* Statements and their values, inside a transaction. */
#ifndef HN_CACHE_QUERY_H
#define HN_CACHE_QUERY_H

#include "db.h"

#include <string.h>

typedef struct hn_cell {
    hn_kind kind; /* how it is bound: ID, COUNT, AMOUNT, TEXT or BYTES */
    uint64_t number;
    double amount;
    const char *text; /* or bytes */
    size_t length;
} hn_cell;

static inline hn_cell hn_id(uint64_t id)
{
    return (hn_cell){.kind = HN_KIND_ID, .number = id};
}

static inline hn_cell hn_number(int64_t number)
{
    return (hn_cell){.kind = HN_KIND_COUNT, .number = (uint64_t)number};
}

static inline hn_cell hn_amount(double amount)
{
    return (hn_cell){.kind = HN_KIND_AMOUNT, .amount = amount};
}

/* NULL binds as SQL's NULL. */
static inline hn_cell hn_text(const char *text)
{
    return (hn_cell){.kind = HN_KIND_TEXT, .text = text, .length = text ? strlen(text) : 0};
}

static inline hn_cell hn_bytes(const void *bytes, size_t length)
{
    return (hn_cell){.kind = HN_KIND_BYTES, .text = bytes, .length = length};
}

/* The values of ?1, ?2 and so on. Their text must last while the statement is stepped. */
#define HN_ARGS(...) ((const hn_cell[]){__VA_ARGS__, {.kind = HN_KIND_NONE}})

#define HN_HEX_DIGITS "0123456789abcdef"
enum { HN_ID_DIGITS = 16 };

typedef struct hn_id_text {
    char text[HN_ID_DIGITS + 1];
} hn_id_text;

hn_id_text hn_format_id(uint64_t id);
/* Reads exactly 16 lower-case digits, and does not look at what follows them. */
bool hn_parse_id(const char *text, uint64_t *id);

/* `sql` must be a constant, since its address names the prepared statement. With a table, it may
 * hold {table}, {columns}, {values}, {identity}, {match}, {selected} and {orphaned}. `args` may be
 * NULL. Returns NULL once the transaction has failed, which the calls below accept. */
sqlite3_stmt *hn_query(hn_db *db, const hn_db_table *table, const char *sql, const hn_cell *args);
/* True if there is a row. */
bool hn_query_next(hn_db *db, sqlite3_stmt *statement);
/* Never NULL. */
const char *hn_query_text(hn_db *db, sqlite3_stmt *statement, int column);

/* Runs a change, and returns how many rows it touched. */
int64_t hn_query_change(hn_db *db, const hn_db_table *table, const char *sql, const hn_cell *args);
/* The first column of the first row, or 0. */
int64_t hn_query_number(hn_db *db, const hn_db_table *table, const char *sql, const hn_cell *args);

/* See store/verdicts.c. */
static inline bool hn_has_verdicts(hn_db *db)
{
    return hn_query_number(db, NULL, "SELECT 1 FROM sqlite_master WHERE name = 'verdicts'", NULL);
}

void hn_statements_reset(hn_db *db);
void hn_statements_free(hn_db *db);

#endif
