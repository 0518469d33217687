#include "row.h"

#include "base/hash.h"

#include <math.h>

enum { MAX_TEXT_BYTES = 65536, MAX_DIGITS = 15 };

/* ---- Rules ---- */

/* Each of these returns the end of one item of a list, or NULL. */

static const char *skip_digits(const char *text)
{
    const size_t length = strspn(text, "0123456789");
    return length > 0 && length <= MAX_DIGITS ? text + length : NULL;
}

static const char *skip_id(const char *text)
{
    uint64_t id = 0;
    return hn_parse_id(text, &id) ? text + HN_ID_DIGITS : NULL;
}

static bool is_name_letter(char letter)
{
    return (letter >= 'A' && letter <= 'Z') || (letter >= 'a' && letter <= 'z') ||
           (letter >= '0' && letter <= '9') || letter == '_';
}

static const char *skip_knob(const char *text)
{
    const char *at = text;
    while (is_name_letter(*at))
        at++;
    if (at == text || *at != '=')
        return NULL;
    return skip_digits(at[1] == '-' ? at + 2 : at + 1);
}

static bool is_list(const char *text, const char *(*skip_item)(const char *))
{
    if (*text == '\0')
        return true;

    const char *at = skip_item(text);
    while (at && *at == ',')
        at = skip_item(at + 1);
    return at && *at == '\0';
}

static bool is_text(const hn_cell *cell)
{
    return cell->text && cell->length <= MAX_TEXT_BYTES && !memchr(cell->text, 0, cell->length);
}

static uint64_t count_words(const hn_column *column)
{
    uint64_t count = 0;
    while (column->words[count])
        count++;
    return count;
}

bool hn_cell_is_valid(const hn_column *column, const hn_cell *cell)
{
    switch (column->kind) {
    case HN_KIND_ID:
        return cell->kind == HN_KIND_ID;
    case HN_KIND_COUNT:
        return cell->kind == HN_KIND_COUNT && cell->number <= HN_MAX_COUNT;
    case HN_KIND_WORD:
        return cell->kind == HN_KIND_COUNT && cell->number < count_words(column);
    case HN_KIND_AMOUNT:
        return cell->kind == HN_KIND_AMOUNT && isfinite(cell->amount) && cell->amount >= 0;
    case HN_KIND_KNOBS:
        return is_text(cell) && is_list(cell->text, skip_knob);
    case HN_KIND_EXTENTS:
        return is_text(cell) && is_list(cell->text, skip_digits);
    case HN_KIND_IDS:
        return is_text(cell) && is_list(cell->text, skip_id);
    case HN_KIND_BYTES:
        return cell->kind == HN_KIND_BYTES && cell->length > 0;
    default:
        return is_text(cell);
    }
}

const char *hn_column_rule(const hn_column *column)
{
    static const char *const rules[] = {
        [HN_KIND_ID] = "a string of 16 lower-case hexadecimal digits",
        [HN_KIND_COUNT] = "a whole number of at most 15 digits, not negative",
        [HN_KIND_AMOUNT] = "a finite number, not negative",
        [HN_KIND_WORD] = "one of",
        [HN_KIND_TEXT] = "a string of at most 65536 bytes",
        [HN_KIND_KNOBS] = "a string such as \"TILE=16,WIDTH=4\"",
        [HN_KIND_EXTENTS] = "a string such as \"64,8192\"",
        [HN_KIND_IDS] = "a string of 16-digit hexadecimal ids with commas between",
        [HN_KIND_BYTES] = "a string of bytes in hexadecimal, a colon and their right hash",
    };
    return rules[column->kind];
}

static hn_cell find_word(const hn_column *column, const char *word)
{
    int64_t position = 0;
    while (column->words[position] && strcmp(column->words[position], word) != 0)
        position++;
    return hn_number(position);
}

hn_cell hn_cell_from_text(const hn_column *column, const char *text, size_t length)
{
    uint64_t id = 0;
    if (column->kind == HN_KIND_ID && length == HN_ID_DIGITS && hn_parse_id(text, &id))
        return hn_id(id);
    if (column->kind == HN_KIND_WORD)
        return find_word(column, text);
    return (hn_cell){.kind = HN_KIND_TEXT, .text = text, .length = length};
}

/* ---- Checksums ---- */

static uint64_t hash_cell(uint64_t hash, const hn_cell *cell)
{
    if (cell->kind == HN_KIND_ID || cell->kind == HN_KIND_COUNT)
        return hn_hash_int(hash, cell->number);
    if (cell->kind != HN_KIND_AMOUNT)
        return hn_hash_bytes(hash, cell->text, cell->length);

    /* SQLite keeps no negative zero. */
    uint64_t bits = 0;
    if (cell->amount != 0)
        memcpy(&bits, &cell->amount, sizeof bits);
    return hn_hash_int(hash, bits);
}

static uint64_t checksum(const hn_db_table *table, const hn_row *row)
{
    uint64_t hash = 0;
    for (int column = 0; column < table->column_count; column++)
        hash = hash_cell(hash, &row->cells[column]);
    return hash;
}

/* ---- Reading ---- */

static hn_cell read_text(hn_db *db, const hn_column *column, sqlite3_stmt *statement, int position)
{
    const char *text = hn_query_text(db, statement, position);
    const size_t length = hn_db_ok(db) ? (size_t)sqlite3_column_bytes(statement, position) : 0;
    return hn_cell_from_text(column, text, length);
}

static hn_cell read_cell(hn_db *db, const hn_column *column, sqlite3_stmt *statement, int position)
{
    const int type = sqlite3_column_type(statement, position);
    if (type == SQLITE_TEXT)
        return read_text(db, column, statement, position);
    if (type == SQLITE_INTEGER && column->kind == HN_KIND_COUNT)
        return hn_number(sqlite3_column_int64(statement, position));
    if (type == SQLITE_FLOAT)
        return hn_amount(sqlite3_column_double(statement, position));
    if (type == SQLITE_BLOB && column->kind == HN_KIND_BYTES) {
        const void *bytes = sqlite3_column_blob(statement, position);
        return hn_bytes(bytes, bytes ? (size_t)sqlite3_column_bytes(statement, position) : 0);
    }
    return (hn_cell){.kind = HN_KIND_NONE};
}

const char *hn_row_read(hn_db *db, const hn_db_table *table, sqlite3_stmt *statement, hn_row *row)
{
    for (int at = 0; at < table->column_count; at++) {
        const hn_column *column = &table->columns[at];
        row->cells[at] = read_cell(db, column, statement, at);
        if (!hn_cell_is_valid(column, &row->cells[at]))
            return column->name;
    }
    const char *stored = hn_query_text(db, statement, table->column_count);
    return strcmp(stored, hn_format_id(checksum(table, row)).text) == 0 ? NULL : "checksum";
}

bool hn_row_next(hn_db *db, const hn_db_table *table, sqlite3_stmt *statement, hn_row *row)
{
    while (hn_query_next(db, statement)) {
        if (!hn_row_read(db, table, statement, row))
            return true;
        db->saw_damage |= hn_db_ok(db);
    }
    return false;
}

hn_cell hn_cell_as_stored(const hn_db_table *table, const hn_row *row, int position)
{
    const hn_column *column = &table->columns[position];
    const hn_cell *cell = &row->cells[position];
    if (column->kind != HN_KIND_WORD)
        return *cell;
    return hn_text(hn_cell_is_valid(column, cell) ? column->words[cell->number] : NULL);
}

static void make_args(const hn_db_table *table, const hn_row *row, int count, hn_cell *args)
{
    for (int at = 0; at < count; at++)
        args[at] = hn_cell_as_stored(table, row, at);
}

bool hn_row_find(hn_db *db, const hn_db_table *table, hn_row *row)
{
    hn_cell args[HN_MAX_COLUMNS + 1] = {{0}};
    make_args(table, row, table->identity_count, args);
    sqlite3_stmt *found = hn_query(db, table, "SELECT {columns} FROM {table} WHERE {match}", args);
    return hn_row_next(db, table, found, row);
}

/* ---- Writing ---- */

static bool is_valid(const hn_db_table *table, const hn_row *row)
{
    for (int at = 0; at < table->column_count; at++)
        if (!hn_cell_is_valid(&table->columns[at], &row->cells[at]))
            return false;
    return true;
}

static bool replace(hn_db *db, const hn_db_table *table, const hn_row *row)
{
    hn_cell args[HN_MAX_COLUMNS + 2] = {{0}};
    make_args(table, row, table->column_count, args);
    args[table->column_count] = hn_id(checksum(table, row));
    return hn_query_change(db, table, "REPLACE INTO {table} ({columns}) VALUES ({values})", args);
}

bool hn_row_put(hn_db *db, const hn_db_table *table, const hn_row *row)
{
    return is_valid(table, row) && replace(db, table, row);
}

/* A total order, so that the result of merging depends on no order of its own. */
static bool is_later(const hn_db_table *table, const hn_row *row, const hn_row *other)
{
    const int date = table->date_column;
    if (date && row->cells[date].number != other->cells[date].number)
        return row->cells[date].number > other->cells[date].number;
    return checksum(table, row) > checksum(table, other);
}

bool hn_row_merge(hn_db *db, const hn_db_table *table, const hn_row *row)
{
    if (!is_valid(table, row))
        return false;

    hn_row stored = *row;
    if (hn_row_find(db, table, &stored) && !is_later(table, row, &stored))
        return false;
    return replace(db, table, row);
}
