#include "fault.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool hn_fault_set(hn_fault *fault, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->text, sizeof fault->text, format, arguments);
    va_end(arguments);
    return false;
}

bool hn_fault_at(hn_fault *fault, const char *format, ...)
{
    /* A long place is cut short, so that it cannot push the cause out. */
    char place[HN_FAULT_SIZE / 3];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place, sizeof place, format, arguments);
    va_end(arguments);

    const hn_fault cause = *fault;
    return hn_fault_set(fault, "%s: %s", place, cause.text);
}

void hn_join_names(const char *const *names, char *text, size_t size)
{
    for (size_t i = 0; names[i]; i++) {
        const size_t used = strlen(text);
        snprintf(text + used, size - used, "%s%s", i ? ", " : "", names[i]);
    }
}
