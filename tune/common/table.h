/* Aligned tables and text that are safe to print, whatever users put in their names. */
#ifndef HN_COMMON_TABLE_H
#define HN_COMMON_TABLE_H

#include <hone/hone.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct hn_table hn_table;

/* `headings` ends in NULL, and a heading that starts with '>' is aligned right. Returns NULL when
 * out of memory; the other calls accept that, and hn_table_print then fails. */
hn_table *hn_table_create(const char *const *headings);
void hn_table_free(hn_table *table);

/* Adds the next cell. A row ends when it has a cell for each heading. */
void hn_table_cell(hn_table *table, const char *format, ...) HONE_PRINTF(2, 3);

/* Adds a time such as "34.5 us" or "2.10 ms"; "-" unless it is finite and above zero. */
void hn_table_time(hn_table *table, double microseconds);

/* Adds a size such as "0 B" or "1.5 MiB". */
void hn_table_bytes(hn_table *table, double bytes);

/* Returns false if any cell was lost for lack of memory. */
bool hn_table_print(const hn_table *table, FILE *stream);

/* Prints text with control characters, direction overrides and invalid UTF-8 escaped as \xNN. */
void hn_print_safe(FILE *stream, const char *text);

/* As hn_print_safe, but newlines and tabs pass: for messages that hold a compiler's log. */
void hn_print_safe_lines(FILE *stream, const char *text);

/* Prints one CSV field, quoted as needed, that no spreadsheet takes for a formula. */
void hn_print_csv_text(FILE *stream, const char *text);

#endif
