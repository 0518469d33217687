/* Loading shared libraries. */
#ifndef HN_OS_LIBRARY_H
#define HN_OS_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>

typedef struct hn_library hn_library;
/* Cast it to the function's own type. */
typedef void (*hn_function)(void);

/* `path` names a file, and is never searched for. On failure returns NULL, and `*reason` lasts
 * until the thread's next call here. */
hn_library *hn_library_open(const char *path, const char **reason);
/* NULL if the library does not export it. */
hn_function hn_library_function(hn_library *library, const char *name);
void hn_library_close(hn_library *library);

/* For when OpenCL's loader has found no platform. False if no driver is registered with it. */
bool hn_explain_registered_driver(char *reason, size_t size);

#endif
