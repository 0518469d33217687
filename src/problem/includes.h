/* The files that a user's kernel includes are part of its program, though not of its source. */
#ifndef HN_INCLUDES_H
#define HN_INCLUDES_H

#include <stdint.h>

/* Hashes every file that an #include might mean: beside the including file, in the current folder,
 * or in a folder that the options name with -I. 0 if there is no #include. A name that is a macro
 * cannot be followed, so the hash is then new each time. Either text may be NULL. */
uint64_t hn_hash_includes(const char *source, const char *options);

#endif
