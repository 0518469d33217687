#include "table.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "files.h"
#include "os/text.h"

enum { MAX_COLUMNS = 24, CELL_SIZE = 1024, COLUMN_GAP = 2, ESCAPE_WIDTH = 4 };

struct hn_table {
    size_t columns;
    bool aligned_right[MAX_COLUMNS];
    size_t widths[MAX_COLUMNS];
    char **cells;
    size_t count;
    size_t capacity;
    bool lost_a_cell;
};

/* The length of the character at `text` if a terminal would only show it; else 0. */
static size_t harmless_length(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    const size_t length = hn_utf8_length(text);
    if (length == 1)
        return bytes[0] >= 0x20 && bytes[0] != 0x7f;
    if (length == 2 && bytes[0] == 0xc2 && bytes[1] < 0xa0)
        return 0; /* the C1 controls */
    if (length == 3 && bytes[0] == 0xe2) {
        const bool overrides = bytes[1] == 0x80 && bytes[2] >= 0xa8 && bytes[2] <= 0xae;
        const bool isolates = bytes[1] == 0x81 && bytes[2] >= 0xa6 && bytes[2] <= 0xa9;
        return overrides || isolates ? 0 : length;
    }
    return length;
}

static void print_escaped(FILE *stream, const char *text, const char *allowed)
{
    while (*text) {
        const size_t length = strchr(allowed, *text) ? 1 : harmless_length(text);
        if (length)
            fwrite(text, 1, length, stream);
        else
            fprintf(stream, "\\x%02x", (unsigned char)*text);
        text += length ? length : 1;
    }
}

void hn_print_safe(FILE *stream, const char *text)
{
    print_escaped(stream, text, "");
}

void hn_print_safe_lines(FILE *stream, const char *text)
{
    print_escaped(stream, text, "\n\t");
}

void hn_print_csv_text(FILE *stream, const char *text)
{
    const bool like_formula = text[0] != '\0' && strchr("=+-@\t\r", text[0]);
    if (!like_formula && !strpbrk(text, ",;\"\r\n")) {
        fputs(text, stream);
        return;
    }
    fputs(like_formula ? "\"'" : "\"", stream);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', stream);
        fputc(*text, stream);
    }
    fputc('"', stream);
}

static size_t printed_width(const char *text)
{
    size_t width = 0;
    while (*text) {
        const size_t length = harmless_length(text);
        width += length ? hn_character_width(text, length) : ESCAPE_WIDTH;
        text += length ? length : 1;
    }
    return width;
}

hn_table *hn_table_create(const char *const *headings)
{
    hn_table *table = calloc(1, sizeof *table);
    if (!table)
        return NULL;
    size_t columns = 0;
    while (columns < MAX_COLUMNS && headings[columns])
        columns++;
    table->columns = columns;
    for (size_t i = 0; i < columns; i++) {
        table->aligned_right[i] = headings[i][0] == '>';
        hn_table_cell(table, "%s", headings[i] + table->aligned_right[i]);
    }
    return table;
}

void hn_table_free(hn_table *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < table->count; i++)
        free(table->cells[i]);
    free((void *)table->cells);
    free(table);
}

static bool store_cell(hn_table *table, const char *text)
{
    if (table->count == table->capacity) {
        const size_t capacity = table->capacity ? 2 * table->capacity : 64;
        char **cells = realloc((void *)table->cells, capacity * sizeof *cells);
        if (!cells)
            return false;
        table->cells = cells;
        table->capacity = capacity;
    }
    char *copy = strdup(text);
    if (!copy)
        return false;
    const size_t column = table->count % table->columns;
    const size_t width = printed_width(copy);
    if (width > table->widths[column])
        table->widths[column] = width;
    table->cells[table->count++] = copy;
    return true;
}

void hn_table_cell(hn_table *table, const char *format, ...)
{
    if (!table || table->lost_a_cell)
        return;
    char text[CELL_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    table->lost_a_cell = !store_cell(table, text);
}

void hn_table_time(hn_table *table, double microseconds)
{
    if (!isfinite(microseconds) || microseconds <= 0)
        hn_table_cell(table, "-");
    else if (microseconds < 1e3)
        hn_table_cell(table, "%.1f us", microseconds);
    else if (microseconds < 1e6)
        hn_table_cell(table, "%.2f ms", microseconds / 1e3);
    else
        hn_table_cell(table, "%.2f s", microseconds / 1e6);
}

void hn_table_bytes(hn_table *table, double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
    size_t unit = 0;
    while (bytes >= 1024 && unit + 1 < sizeof units / sizeof *units) {
        bytes /= 1024;
        unit++;
    }
    hn_table_cell(table, "%.*f %s", unit ? 1 : 0, bytes, units[unit]);
}

bool hn_table_print(const hn_table *table, FILE *stream)
{
    if (!table || table->lost_a_cell)
        return false;

    /* Spaces are owed until text follows them, so no line ends in any. */
    size_t owed = 0;
    for (size_t i = 0; i < table->count; i++) {
        const size_t column = i % table->columns;
        const char *text = table->cells[i];
        const size_t padding = table->widths[column] - printed_width(text);
        owed += table->aligned_right[column] ? padding : 0;
        if (text[0] != '\0') {
            fprintf(stream, "%*s", (int)owed, "");
            hn_print_safe(stream, text);
            owed = 0;
        }
        owed += COLUMN_GAP + (table->aligned_right[column] ? 0 : padding);
        if (column + 1 == table->columns || i + 1 == table->count) {
            fputc('\n', stream);
            owed = 0;
        }
    }
    return true;
}
