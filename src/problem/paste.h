/* Replaces each #include in a user's kernel with the text that it names. The source is then whole:
 * its hash covers all of it, and holds no path, and no compiler needs to find a file. */
#ifndef HN_PASTE_H
#define HN_PASTE_H

#include "base/fault.h"

/* Where files are looked for, after the folder of the file that includes them. */
typedef struct hn_search_path {
    const char *file;           /* the source's own path, or its folder with the separator */
    const char *name;           /* for the compiler's messages */
    const char *const *folders; /* each with its separator, ending in NULL */
} hn_search_path;

/* With a NULL `path`, it pastes only Hone's own headers. An #include of anything that is not found
 * stays, since an #if may hide it. `source` may be NULL, for the text of path->file. The result is
 * appended to `*pasted`, which is NULL or allocated; the caller frees it even on failure. */
bool hn_paste_includes(const char *source, const hn_search_path *path, char **pasted,
                       hn_fault *fault);

#endif
