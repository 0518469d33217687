#include "query.h"

#include <stdlib.h>

struct hn_statement {
    hn_statement *next;
    const hn_db_table *table;
    const char *sql;
    sqlite3_stmt *prepared;
};

hn_id_text hn_format_id(uint64_t id)
{
    hn_id_text result = {{0}};
    for (int digit = HN_ID_DIGITS - 1; digit >= 0; digit--) {
        result.text[digit] = HN_HEX_DIGITS[id & 15];
        id >>= 4;
    }
    return result;
}

bool hn_parse_id(const char *text, uint64_t *id)
{
    *id = 0;
    for (int digit = 0; digit < HN_ID_DIGITS; digit++) {
        const char letter = text[digit];
        const bool is_decimal = letter >= '0' && letter <= '9';
        if (!is_decimal && (letter < 'a' || letter > 'f'))
            return false;
        *id = *id << 4 | (uint64_t)(is_decimal ? letter - '0' : letter - 'a' + 10);
    }
    return true;
}

/* ---- Filling in a table's names ---- */

static void append_names(sqlite3_str *sql, const hn_db_table *table, int count, const char *suffix,
                         const char *separator)
{
    for (int column = 0; column < count; column++)
        sqlite3_str_appendf(sql, "%s%s%s", column ? separator : "", table->columns[column].name,
                            suffix);
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static void append_placeholder(sqlite3_str *sql, const hn_db_table *table, const char *placeholder)
{
    if (starts_with(placeholder, "{table}")) {
        sqlite3_str_appendall(sql, table->name);
    } else if (starts_with(placeholder, "{columns}")) {
        append_names(sql, table, table->column_count, "", ", ");
        sqlite3_str_appendall(sql, ", checksum");
    } else if (starts_with(placeholder, "{values}")) {
        for (int column = 0; column <= table->column_count; column++)
            sqlite3_str_appendall(sql, column ? ", ?" : "?");
    } else if (starts_with(placeholder, "{identity}")) {
        append_names(sql, table, table->identity_count, "", ", ");
    } else if (starts_with(placeholder, "{match}")) {
        append_names(sql, table, table->identity_count, " IS ?", " AND ");
    } else if (starts_with(placeholder, "{selected}")) {
        sqlite3_str_appendf(sql, "(%s)", table->selected);
    } else if (starts_with(placeholder, "{orphaned}")) {
        sqlite3_str_appendf(sql, "(%s)", table->orphaned);
    }
}

static char *expand(const hn_db_table *table, const char *pattern)
{
    sqlite3_str *sql = sqlite3_str_new(NULL);
    for (const char *at = pattern; *at; at++) {
        if (*at == '{') {
            append_placeholder(sql, table, at);
            at = strchr(at, '}');
        } else {
            sqlite3_str_appendchar(sql, 1, *at);
        }
    }
    return sqlite3_str_finish(sql);
}

/* ---- Prepared statements ---- */

static sqlite3_stmt *prepare(hn_db *db, const hn_db_table *table, const char *sql)
{
    for (const hn_statement *known = db->statements; known; known = known->next)
        if (known->sql == sql && known->table == table)
            return known->prepared;

    hn_statement *statement = malloc(sizeof *statement);
    char *expanded = expand(table, sql);
    sqlite3_stmt *prepared = NULL;
    const int result = statement && expanded
                           ? sqlite3_prepare_v2(db->handle, expanded, -1, &prepared, NULL)
                           : SQLITE_NOMEM;
    sqlite3_free(expanded);
    if (result != SQLITE_OK) {
        hn_db_check(db, result);
        free(statement);
        return NULL;
    }
    *statement = (hn_statement){db->statements, table, sql, prepared};
    db->statements = statement;
    return prepared;
}

void hn_statements_reset(hn_db *db)
{
    for (const hn_statement *statement = db->statements; statement; statement = statement->next)
        if (sqlite3_stmt_busy(statement->prepared))
            sqlite3_reset(statement->prepared);
}

void hn_statements_free(hn_db *db)
{
    while (db->statements) {
        hn_statement *statement = db->statements;
        db->statements = statement->next;
        sqlite3_finalize(statement->prepared);
        free(statement);
    }
}

static int bind(sqlite3_stmt *statement, int position, const hn_cell *cell)
{
    switch (cell->kind) {
    case HN_KIND_ID:
        return sqlite3_bind_text(statement, position, hn_format_id(cell->number).text, HN_ID_DIGITS,
                                 SQLITE_TRANSIENT); /* NOLINT(performance-no-int-to-ptr) */
    case HN_KIND_COUNT:
        return sqlite3_bind_int64(statement, position, (int64_t)cell->number);
    case HN_KIND_AMOUNT:
        return sqlite3_bind_double(statement, position, cell->amount);
    case HN_KIND_BYTES:
        return sqlite3_bind_blob64(statement, position, cell->text, cell->length, SQLITE_STATIC);
    default:
        return sqlite3_bind_text64(statement, position, cell->text, cell->length, SQLITE_STATIC,
                                   SQLITE_UTF8);
    }
}

sqlite3_stmt *hn_query(hn_db *db, const hn_db_table *table, const char *sql, const hn_cell *args)
{
    sqlite3_stmt *statement = hn_db_ok(db) ? prepare(db, table, sql) : NULL;
    if (!statement)
        return NULL;

    sqlite3_reset(statement);
    const int wanted = sqlite3_bind_parameter_count(statement);
    for (int at = 0; args && at < wanted && args[at].kind != HN_KIND_NONE; at++)
        if (!hn_db_check(db, bind(statement, at + 1, &args[at])))
            return NULL;
    return statement;
}

bool hn_query_next(hn_db *db, sqlite3_stmt *statement)
{
    if (!statement || !hn_db_ok(db))
        return false;

    const int result = sqlite3_step(statement);
    return hn_db_check(db, result) && result == SQLITE_ROW;
}

const char *hn_query_text(hn_db *db, sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement, column);
    if (!text && sqlite3_errcode(db->handle) == SQLITE_NOMEM)
        hn_db_check(db, SQLITE_NOMEM);
    return text ? text : "";
}

int64_t hn_query_change(hn_db *db, const hn_db_table *table, const char *sql, const hn_cell *args)
{
    hn_query_next(db, hn_query(db, table, sql, args));
    return hn_db_ok(db) ? sqlite3_changes(db->handle) : 0;
}

int64_t hn_query_number(hn_db *db, const hn_db_table *table, const char *sql, const hn_cell *args)
{
    sqlite3_stmt *statement = hn_query(db, table, sql, args);
    if (!hn_query_next(db, statement))
        return 0;

    const int64_t number = sqlite3_column_int64(statement, 0);
    sqlite3_reset(statement);
    return number;
}
