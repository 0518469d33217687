#include "log.h"

#include "error.h"

#include <stdarg.h>
#include <stdio.h>

void hn_log_message(hn_log *log, hone_log_level level, const char *format, ...)
{
    if (!log)
        return;
    if (level == HONE_LOG_WARNING)
        atomic_fetch_add(&log->warnings, 1);
    if (!log->function || level > log->level || log->is_muted)
        return;

    char message[HN_MESSAGE_BYTES];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    log->function(log->user, level, message);
}
