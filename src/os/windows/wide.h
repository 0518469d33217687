/* Hone's text is UTF-8, and Windows's is UTF-16. */
#ifndef HN_OS_WIDE_H
#define HN_OS_WIDE_H

#include "../file.h"

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

typedef struct hn_wide_path {
    wchar_t text[HN_PATH_BYTES];
} hn_wide_path;

/* Empty, which names no file, if the path is too long. */
hn_wide_path hn_widen(const char *path);
bool hn_narrow_path(const wchar_t *wide, char *path, size_t size);
/* GetLastError, as an errno. */
int hn_last_errno(void);

#endif
