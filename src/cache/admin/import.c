/* Reading an export. The outer object and its arrays are walked here, and cJSON parses one row at a
 * time: so memory does not grow with a tree of the whole, and every fault has a place. */
#include "handle.h"

#include "base/hash.h"
#include "base/json.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Bits of `reader.seen`, after one for each table. */
enum { SEEN_FORMAT = HN_TABLE_COUNT, SEEN_VERSION };

typedef struct reader {
    const char *start;
    const char *end;
    const char *at;
    const char *place; /* of what a fault would be about */
    unsigned seen;
    hn_db *staged;
} reader;

/* ---- Text ---- */

HONE_PRINTF(2, 3) static void describe_fault(const reader *in, const char *format, ...)
{
    size_t line = 1;
    const char *line_start = in->start;
    for (const char *at = in->start; at < in->place; at++) {
        line += *at == '\n';
        line_start = *at == '\n' ? at + 1 : line_start;
    }

    char cause[512];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(cause, sizeof cause, format, values);
    va_end(values);
    hn_set_error("line %zu, column %zu: %s", line, (size_t)(in->place - line_start) + 1, cause);
}

#define refuse(in, ...) (describe_fault(in, __VA_ARGS__), HONE_ERROR_ARGUMENT)

/* Moves to the next token, and returns its first character, or 0 at the end. */
static char peek(reader *in)
{
    while (in->at < in->end && strchr(" \t\r\n", *in->at))
        in->at++;
    in->place = in->at;
    return in->at < in->end ? *in->at : '\0';
}

static bool take(reader *in, char token)
{
    const bool is_there = peek(in) == token;
    in->at += is_there;
    return is_there;
}

#define refuse_token(in, wanted)                                                                   \
    refuse(in, "expected %s%s", wanted, peek(in) ? "" : ", but the text ends")

/* cJSON would silently cut a string at a zero. */
static hone_status refuse_zeros(reader *in)
{
    for (const char *at = in->start; at < in->end; at++) {
        in->place = at;
        if (*at == '\0')
            return refuse(in, "there is a zero byte; an export is text in UTF-8");
        hn_fault fault;
        if (!hn_json_check_escape(at, (size_t)(in->end - at), &fault))
            return refuse(in, "\\u must be followed by four hexadecimal digits, not all zero");
        at += at[0] == '\\' && at + 1 < in->end && at[1] == '\\';
    }
    return HONE_OK;
}

static hone_status parse_value(reader *in, cJSON **value)
{
    if (!peek(in) || (unsigned char)*in->at > '~')
        return refuse_token(in, "a value");

    bool is_out_of_memory;
    *value = hn_json_parse_next(&in->at, in->end, &is_out_of_memory);
    if (*value || is_out_of_memory)
        return *value ? HONE_OK : hn_out_of_memory();
    in->place = in->at;
    return refuse(in, "this is not valid JSON, or it is cut short or nested too deeply");
}

/* ---- Rows ---- */

/* Decodes "hex:hash" where it lies. */
static hn_cell decode_binary(char *text)
{
    const size_t digits = strspn(text, HN_HEX_DIGITS);
    uint64_t hash = 0;
    if (digits % 2 != 0 || text[digits] != ':' || strlen(text + digits + 1) != HN_ID_DIGITS ||
        !hn_parse_id(text + digits + 1, &hash))
        return (hn_cell){.kind = HN_KIND_NONE};

    const char *values = HN_HEX_DIGITS;
    for (size_t at = 0; at < digits; at += 2)
        text[at / 2] = (char)((strchr(values, text[at]) - values) << 4 |
                              (strchr(values, text[at + 1]) - values));
    return hn_bytes(text, hn_hash_bytes(0, text, digits / 2) == hash ? digits / 2 : 0);
}

static hn_cell to_cell(const hn_column *column, const cJSON *value)
{
    const double number = value->valuedouble;
    if (cJSON_IsNumber(value) && column->kind == HN_KIND_AMOUNT)
        return hn_amount(number);
    if (cJSON_IsNumber(value) && column->kind == HN_KIND_COUNT && number == floor(number) &&
        fabs(number) <= (double)HN_MAX_COUNT)
        return hn_number((int64_t)number);
    if (!cJSON_IsString(value))
        return (hn_cell){.kind = HN_KIND_NONE};
    if (column->kind == HN_KIND_BYTES)
        return decode_binary(value->valuestring);
    return hn_cell_from_text(column, value->valuestring, strlen(value->valuestring));
}

static hone_status refuse_value(const reader *in, const hn_db_table *table, const hn_column *column)
{
    char words[128] = "";
    size_t length = 0;
    for (const char *const *word = column->words; word && *word; word++)
        length += (size_t)snprintf(words + length, sizeof words - length, "%s %s",
                                   length ? "," : "", *word);
    return refuse(in, "in %s, \"%s\" must be %s%s", table->name, column->name,
                  hn_column_rule(column), words);
}

static hone_status read_field(const reader *in, const hn_db_table *table, const cJSON *field,
                              hn_row *row)
{
    for (int at = 0; at < table->column_count; at++) {
        const hn_column *column = &table->columns[at];
        if (strcmp(column->name, field->string) != 0)
            continue;
        if (row->cells[at].kind != HN_KIND_NONE)
            return refuse(in, "in %s, the key \"%s\" is repeated", table->name, column->name);

        row->cells[at] = to_cell(column, field);
        return hn_cell_is_valid(column, &row->cells[at]) ? HONE_OK
                                                         : refuse_value(in, table, column);
    }
    return refuse(in, "in %s, the key \"%.64s\" is unknown", table->name, field->string);
}

static hone_status stage_row(const reader *in, const hn_db_table *table, const cJSON *object)
{
    if (!cJSON_IsObject(object))
        return refuse(in, "each of the %s must be an object", table->name);

    hn_row row = {{{0}}};
    for (const cJSON *field = object->child; field; field = field->next)
        HN_TRY(read_field(in, table, field, &row));
    for (int at = 0; at < table->column_count; at++)
        if (row.cells[at].kind == HN_KIND_NONE)
            return refuse(in, "in %s, the key \"%s\" is missing", table->name,
                          table->columns[at].name);

    hn_row earlier = row;
    if (hn_row_find(in->staged, table, &earlier))
        return refuse(in, "in %s, this record repeats an earlier one", table->name);
    hn_row_put(in->staged, table, &row);
    return hn_db_status(in->staged);
}

static hone_status read_rows(reader *in, const hn_db_table *table)
{
    if (!take(in, '['))
        return refuse_token(in, "an array");
    if (take(in, ']'))
        return HONE_OK;

    do {
        cJSON *object = NULL;
        HN_TRY(parse_value(in, &object));
        const hone_status status = stage_row(in, table, object);
        cJSON_Delete(object);
        HN_TRY(status);
    } while (take(in, ','));
    return take(in, ']') ? HONE_OK : refuse_token(in, "a comma or ]");
}

/* ---- The whole ---- */

static hone_status check_label(const reader *in, int member, const cJSON *value)
{
    if (member == SEEN_FORMAT) {
        const bool is_ours =
            cJSON_IsString(value) && strcmp(value->valuestring, HN_EXPORT_FORMAT) == 0;
        return is_ours ? HONE_OK : refuse(in, "\"format\" must be \"" HN_EXPORT_FORMAT "\"");
    }
    if (cJSON_IsNumber(value) && value->valuedouble > HN_EXPORT_VERSION)
        return refuse(in, "this release reads exports only up to version %d; upgrade Hone",
                      HN_EXPORT_VERSION);
    if (!cJSON_IsNumber(value) || value->valuedouble != HN_EXPORT_VERSION)
        return refuse(in, "\"version\" must be %d", HN_EXPORT_VERSION);
    return HONE_OK;
}

static const char *member_name(int member)
{
    if (member < HN_TABLE_COUNT)
        return hn_db_tables[member]->name;
    return member == SEEN_FORMAT ? "format" : "version";
}

static hone_status find_member(reader *in, const char *name, int *member)
{
    for (*member = 0; *member <= SEEN_VERSION; ++*member) {
        if (strcmp(name, member_name(*member)) != 0)
            continue;
        if (in->seen & 1U << *member)
            return refuse(in, "the key \"%s\" is repeated", name);
        in->seen |= 1U << *member;
        return HONE_OK;
    }
    return refuse(in, "the key \"%.64s\" is unknown in a file from tune-cache export", name);
}

static hone_status read_member(reader *in)
{
    if (peek(in) != '"')
        return refuse_token(in, "a key in quotes");

    cJSON *name = NULL;
    int member = 0;
    HN_TRY(parse_value(in, &name));
    hone_status status = find_member(in, name->valuestring, &member);
    cJSON_Delete(name);
    HN_TRY(status);
    if (!take(in, ':'))
        return refuse_token(in, "a colon");
    if (member < HN_TABLE_COUNT)
        return read_rows(in, hn_db_tables[member]);

    cJSON *value = NULL;
    HN_TRY(parse_value(in, &value));
    status = check_label(in, member, value);
    cJSON_Delete(value);
    return status;
}

static hone_status check_references(const reader *in)
{
    for (int at = 0; at < HN_TABLE_COUNT; at++) {
        const hn_db_table *table = hn_db_tables[at];
        sqlite3_stmt *orphans = hn_select_orphans(in->staged, table);
        if (hn_query_next(in->staged, orphans))
            return hn_fail(HONE_ERROR_ARGUMENT, "in %s, the record with \"%s\": \"%s\" %s",
                           table->name, table->columns[0].name,
                           hn_query_text(in->staged, orphans, 0), HN_ORPHAN_FAULT);
    }
    return HONE_OK;
}

static hone_status read_export(reader *in)
{
    HN_TRY(refuse_zeros(in));
    if (!take(in, '{'))
        return refuse_token(in, "the { that opens an export");
    do
        HN_TRY(read_member(in));
    while (take(in, ','));
    if (!take(in, '}'))
        return refuse_token(in, "a comma or }");

    for (int member = SEEN_FORMAT; member <= SEEN_VERSION; member++)
        if (!(in->seen & 1U << member))
            return refuse(in, "the key \"%s\" is missing", member_name(member));
    if (peek(in))
        return refuse(in, "there is more text after the export");
    return check_references(in);
}

static hone_status stage(hn_db *staged, const char *text, size_t length)
{
    const char byte_order_mark[] = "\xEF\xBB\xBF";
    const size_t mark = strlen(byte_order_mark);
    const char *start =
        length >= mark && memcmp(text, byte_order_mark, mark) == 0 ? text + mark : text;
    reader in = {.start = start, .end = text + length, .at = start, .staged = staged};

    hn_db_begin(staged, true);
    const hone_status status = read_export(&in);
    HN_TRY(hn_db_conclude(staged));
    return status;
}

hone_status hone_cache_import(hone_cache *cache, const char *text, size_t length, uint32_t flags,
                              hone_cache_totals *added)
{
    if (!text)
        return hn_fail(HONE_ERROR_ARGUMENT, "hone_cache_import: the text is NULL");

    hone_cache *staged = NULL;
    HN_TRY(hone_cache_open(HONE_CACHE_IN_MEMORY, 0, &staged));
    hone_status status = stage(staged->db, text, length);
    if (status == HONE_OK)
        status = hone_cache_merge(cache, staged, NULL, flags, added);
    hone_cache_close(staged);
    return status;
}
