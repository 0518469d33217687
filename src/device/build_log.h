/* The compiler's messages about a program. */
#ifndef HN_BUILD_LOG_H
#define HN_BUILD_LOG_H

#include <stddef.h>

/* NVIDIA's compiler ignores #line, and places a message at "<kernel>:" and a line of the whole
 * source. This copies a log, with the files and lines that the directives give in place of those.
 */
void hn_place_messages(const char *log, const char *source, char *placed, size_t size);

#endif
