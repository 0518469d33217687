/* A cache as JSON: an array for each table, in order, with one row a line. */
#include "handle.h"

#include "base/hash.h"
#include "base/writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { NUMBER_BYTES = 48 };

static void put_string(hn_writer *out, const char *text)
{
    hn_write_text(out, "\"");
    while (*text) {
        size_t plain = 0;
        while ((unsigned char)text[plain] >= ' ' && text[plain] != '"' && text[plain] != '\\')
            plain++;
        hn_write_bytes(out, text, plain);
        text += plain;
        if (*text == '\n' || *text == '"' || *text == '\\')
            hn_write(out, "\\%c", *text == '\n' ? 'n' : *text);
        else if (*text)
            hn_write(out, "\\u%04x", (unsigned char)*text);
        text += *text != '\0';
    }
    hn_write_text(out, "\"");
}

/* Exactly, which cJSON's printer does not promise, and with a point in any locale. */
static void put_amount(hn_writer *out, double amount)
{
    char text[NUMBER_BYTES];
    (void)snprintf(text, sizeof text, "%.15g", amount);
    if (strtod(text, NULL) != amount)
        (void)snprintf(text, sizeof text, "%.17g", amount);

    const char *plain = "0123456789e+-";
    const size_t before_point = strspn(text, plain);
    hn_write_bytes(out, text, before_point);
    if (text[before_point]) {
        hn_write_text(out, ".");
        hn_write_text(out, text + before_point + strcspn(text + before_point, plain));
    }
}

/* A damaged binary can abort the process that loads it, so its hash travels with it. */
static void put_binary(hn_writer *out, const hn_cell *cell)
{
    hn_write_text(out, "\"");
    for (size_t at = 0; at < cell->length; at++) {
        const unsigned char byte = (unsigned char)cell->text[at];
        const char digits[] = {HN_HEX_DIGITS[byte >> 4], HN_HEX_DIGITS[byte & 15]};
        hn_write_bytes(out, digits, sizeof digits);
    }
    hn_write_text(out, ":");
    hn_write_text(out, hn_format_id(hn_hash_bytes(0, cell->text, cell->length)).text);
    hn_write_text(out, "\"");
}

static void put_cell(hn_writer *out, hn_cell cell)
{
    if (cell.kind == HN_KIND_ID)
        put_string(out, hn_format_id(cell.number).text);
    else if (cell.kind == HN_KIND_COUNT)
        hn_write(out, "%" PRIu64, cell.number);
    else if (cell.kind == HN_KIND_AMOUNT)
        put_amount(out, cell.amount);
    else if (cell.kind == HN_KIND_BYTES)
        put_binary(out, &cell);
    else
        put_string(out, cell.text);
}

static void put_table(hn_writer *out, hn_db *db, const hn_db_table *table, const hn_cell *selection)
{
    hn_write_text(out, ",\n  ");
    put_string(out, table->name);
    hn_write_text(out, ": [");

    sqlite3_stmt *rows = hn_select_rows(db, table, selection);
    hn_row row;
    bool is_empty = true;
    while (out->status == HONE_OK && hn_row_next_strictly(db, table, rows, &row)) {
        hn_write_text(out, is_empty ? "\n    {" : ",\n    {");
        for (int at = 0; at < table->column_count; at++) {
            hn_write_text(out, at ? ", " : "");
            put_string(out, table->columns[at].name);
            hn_write_text(out, ": ");
            put_cell(out, hn_cell_as_stored(table, &row, at));
        }
        hn_write_text(out, "}");
        is_empty = false;
    }
    hn_write_text(out, is_empty ? "]" : "\n  ]");
}

hone_status hone_cache_export(hone_cache *cache, const hone_cache_filter *filter, uint32_t flags,
                              char **text, size_t *length)
{
    if (!text)
        return hn_fail(HONE_ERROR_ARGUMENT, "hone_cache_export: the place for the text is NULL");
    *text = NULL;
    hn_selection selection;
    HN_TRY(hn_start_call(cache, filter, &selection));
    HN_TRY(hn_check_flags(flags, HONE_CACHE_WITH_BINARIES));

    hn_writer out = {0};
    hn_write(&out, "{\n  \"format\": \"" HN_EXPORT_FORMAT "\",\n  \"version\": %d",
             HN_EXPORT_VERSION);
    hn_db_begin(cache->db, false);
    for (int at = 0; at < HN_TABLE_COUNT; at++)
        if (hn_db_tables[at] != &hn_binaries || (flags & HONE_CACHE_WITH_BINARIES))
            put_table(&out, cache->db, hn_db_tables[at], selection.args);
    hn_write_text(&out, "\n}\n");
    if (out.status != HONE_OK)
        hn_db_check(cache->db, SQLITE_NOMEM);

    const hone_status status = hn_db_conclude(cache->db);
    if (status != HONE_OK) {
        free(out.text);
        return status;
    }
    *text = out.text;
    if (length)
        *length = out.length;
    return HONE_OK;
}

void hone_cache_free_text(char *text)
{
    free(text);
}
