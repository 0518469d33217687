#include "device_name.h"

#include "text.h"

hn_device_name hn_split_device_name(const char *name)
{
    hn_device_name parts = {"", ""};
    char *const text = parts.lasting;
    (void)snprintf(text, sizeof parts.lasting, "%s", name);
    for (char *at = text; *at; at += hn_utf8_length(at))
        if (hn_utf8_length(at) == 0)
            *at = '?';

    char *const open = strrchr(text, '(');
    char *cut = open;
    while (cut && *cut && !hn_starts_with(cut, "LLVM ") && !hn_starts_with(cut, "DRM "))
        cut++;
    if (!cut || !*cut)
        return parts;
    (void)snprintf(parts.versions, sizeof parts.versions, "%.*s", (int)strcspn(cut, ")"), cut);
    while (cut > text && strchr(" ,/(", cut[-1]))
        cut--;
    (void)snprintf(cut, 2, "%s", cut > open ? ")" : "");
    return parts;
}
