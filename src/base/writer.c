#include "writer.h"

#include "error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* For so many more bytes, and a NUL. */
static hone_status make_room(hn_writer *writer, size_t count)
{
    if (writer->status != HONE_OK || writer->length + count < writer->room)
        return writer->status;
    writer->room = 2 * (writer->length + count) + 1;
    char *larger = realloc(writer->text, writer->room);
    writer->text = larger ? larger : writer->text;
    return writer->status = larger ? HONE_OK : hn_out_of_memory();
}

hone_status hn_write_bytes(hn_writer *writer, const char *bytes, size_t count)
{
    HN_TRY(make_room(writer, count));
    memcpy(writer->text + writer->length, bytes, count);
    writer->text[writer->length += count] = '\0';
    return HONE_OK;
}

hone_status hn_write_text(hn_writer *writer, const char *text)
{
    return hn_write_bytes(writer, text, strlen(text));
}

hone_status hn_write(hn_writer *writer, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    const size_t count = (size_t)vsnprintf(NULL, 0, format, values);
    va_end(values);
    HN_TRY(make_room(writer, count));
    va_start(values, format);
    writer->length += (size_t)vsnprintf(writer->text + writer->length, count + 1, format, values);
    va_end(values);
    return HONE_OK;
}
