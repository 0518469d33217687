/* Text that grows. A zeroed writer is empty, and its `text` is for free(). */
#ifndef HN_WRITER_H
#define HN_WRITER_H

#include <hone/hone.h>

typedef struct hn_writer {
    char *text;
    size_t length;
    size_t room;
    hone_status status; /* a failure sticks, so that it can be checked once */
} hn_writer;

hone_status hn_write_bytes(hn_writer *writer, const char *bytes, size_t count);
hone_status hn_write_text(hn_writer *writer, const char *text);
hone_status hn_write(hn_writer *writer, const char *format, ...) HONE_PRINTF(2, 3);

#endif
