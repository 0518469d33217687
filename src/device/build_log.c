#include "build_log.h"

#include "base/text.h"

#include <stdlib.h>

#define WHOLE_SOURCE "<kernel>"

typedef struct place {
    const char *file;
    int file_length;
    long line;
} place;

static place place_of_line(const char *source, long wanted)
{
    place found = {WHOLE_SOURCE, sizeof WHOLE_SOURCE - 1, 1};
    for (long line = 1; line < wanted && *source; line++) {
        char *rest = NULL;
        found.line =
            hn_starts_with(source, "#line ") ? strtol(source + 6, &rest, 10) : found.line + 1;
        if (rest && hn_starts_with(rest, " \"")) {
            found.file = rest + 2;
            found.file_length = (int)strcspn(found.file, "\"\n");
        }
        source += strcspn(source, "\n");
        source += *source != '\0';
    }
    return found;
}

void hn_place_messages(const char *log, const char *source, char *placed, size_t size)
{
    size_t length = 0;
    for (const char *mark; length < size && (mark = strstr(log, WHOLE_SOURCE ":"));) {
        char *rest;
        const place found = place_of_line(source, strtol(mark + sizeof WHOLE_SOURCE, &rest, 10));
        length +=
            (size_t)snprintf(placed + length, size - length, "%.*s%.*s:%ld", (int)(mark - log), log,
                             found.file_length, found.file, found.line);
        log = rest;
    }
    if (length < size)
        (void)snprintf(placed + length, size - length, "%s", log);
}
