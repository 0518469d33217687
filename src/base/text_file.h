/* Whole files, read as people save them. */
#ifndef HN_TEXT_FILE_H
#define HN_TEXT_FILE_H

#include "fault.h"

/* Reads a file or a pipe of at most `limit` bytes. The caller frees `*bytes`. */
bool hn_file_read(const char *path, size_t limit, char **bytes, size_t *size, hn_fault *fault);
/* The same, but never a pipe or a device, which could not be read twice, and might never end. */
bool hn_regular_file_read(const char *path, size_t limit, char **bytes, size_t *size,
                          hn_fault *fault);

/* Turns UTF-8, UTF-16 or UTF-32, with or without a byte-order mark, into a UTF-8 string that the
 * caller frees. Returns NULL, naming the line, for anything else. */
char *hn_text_decode(const char *bytes, size_t size, hn_fault *fault);

#endif
