/* A cache as JSON: an array for each table, in order, with one row a line. */
#include "handle.h"

#include "base/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { FIRST_CAPACITY = 4096, NUMBER_BYTES = 48 };

typedef struct output {
    char *text;
    size_t length;
    size_t capacity;
    bool failed;
} output;

static void put_bytes(output *out, const char *bytes, size_t count)
{
    if (!out->failed && out->length + count >= out->capacity) {
        const size_t capacity = 2 * (out->length + count) + FIRST_CAPACITY;
        char *larger = realloc(out->text, capacity);
        out->failed = !larger;
        out->text = larger ? larger : out->text;
        out->capacity = capacity;
    }
    if (out->failed)
        return;

    memcpy(out->text + out->length, bytes, count);
    out->length += count;
    out->text[out->length] = '\0';
}

static void put(output *out, const char *text)
{
    put_bytes(out, text, strlen(text));
}

static void put_escape(output *out, char letter)
{
    char escape[8] = {'\\', letter};
    if (letter == '\n')
        escape[1] = 'n';
    else if (letter != '"' && letter != '\\')
        (void)snprintf(escape, sizeof escape, "\\u%04x", (unsigned char)letter);
    put(out, escape);
}

static void put_string(output *out, const char *text)
{
    put(out, "\"");
    while (*text) {
        size_t plain = 0;
        while ((unsigned char)text[plain] >= ' ' && text[plain] != '"' && text[plain] != '\\')
            plain++;
        put_bytes(out, text, plain);
        text += plain;
        if (*text)
            put_escape(out, *text++);
    }
    put(out, "\"");
}

/* Exactly, which cJSON's printer does not promise, and with a point in any locale. */
static void put_amount(output *out, double amount)
{
    char text[NUMBER_BYTES];
    (void)snprintf(text, sizeof text, "%.15g", amount);
    if (strtod(text, NULL) != amount)
        (void)snprintf(text, sizeof text, "%.17g", amount);

    const char *plain = "0123456789e+-";
    const size_t before_point = strspn(text, plain);
    put_bytes(out, text, before_point);
    if (text[before_point]) {
        put(out, ".");
        put(out, text + before_point + strcspn(text + before_point, plain));
    }
}

static void put_count(output *out, uint64_t count)
{
    char text[NUMBER_BYTES];
    (void)snprintf(text, sizeof text, "%" PRIu64, count);
    put(out, text);
}

/* A damaged binary can abort the process that loads it, so its hash travels with it. */
static void put_binary(output *out, const hn_cell *cell)
{
    put(out, "\"");
    for (size_t at = 0; at < cell->length; at++) {
        const unsigned char byte = (unsigned char)cell->text[at];
        const char digits[] = {HN_HEX_DIGITS[byte >> 4], HN_HEX_DIGITS[byte & 15]};
        put_bytes(out, digits, sizeof digits);
    }
    put(out, ":");
    put(out, hn_format_id(hn_hash_bytes(0, cell->text, cell->length)).text);
    put(out, "\"");
}

static void put_cell(output *out, hn_cell cell)
{
    if (cell.kind == HN_KIND_ID)
        put_string(out, hn_format_id(cell.number).text);
    else if (cell.kind == HN_KIND_COUNT)
        put_count(out, cell.number);
    else if (cell.kind == HN_KIND_AMOUNT)
        put_amount(out, cell.amount);
    else if (cell.kind == HN_KIND_BYTES)
        put_binary(out, &cell);
    else
        put_string(out, cell.text);
}

static void put_table(output *out, hn_db *db, const hn_db_table *table, const hn_cell *selection)
{
    put(out, ",\n  ");
    put_string(out, table->name);
    put(out, ": [");

    sqlite3_stmt *rows = hn_select_rows(db, table, selection);
    hn_row row;
    bool is_empty = true;
    while (!out->failed && hn_row_next_strictly(db, table, rows, &row)) {
        put(out, is_empty ? "\n    {" : ",\n    {");
        for (int at = 0; at < table->column_count; at++) {
            put(out, at ? ", " : "");
            put_string(out, table->columns[at].name);
            put(out, ": ");
            put_cell(out, hn_cell_as_stored(table, &row, at));
        }
        put(out, "}");
        is_empty = false;
    }
    put(out, is_empty ? "]" : "\n  ]");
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

    output out = {0};
    put(&out, "{\n  \"format\": \"" HN_EXPORT_FORMAT "\",\n  \"version\": ");
    put_count(&out, HN_EXPORT_VERSION);
    hn_db_begin(cache->db, false);
    for (int at = 0; at < HN_TABLE_COUNT; at++)
        if (hn_db_tables[at] != &hn_binaries || (flags & HONE_CACHE_WITH_BINARIES))
            put_table(&out, cache->db, hn_db_tables[at], selection.args);
    put(&out, "\n}\n");
    if (out.failed)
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
