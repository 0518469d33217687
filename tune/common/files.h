/* Whole files: read as people save them, and written all or nothing. */
#ifndef HN_COMMON_FILES_H
#define HN_COMMON_FILES_H

#include <stddef.h>
#include <stdio.h>

#include "base/fault.h"
#include "base/text.h"

/* Reads a file or a pipe of at most `limit` bytes. The caller frees `*bytes`. */
bool hn_file_read(const char *path, size_t limit, char **bytes, size_t *size, hn_fault *fault);

/* Turns UTF-8, UTF-16 or UTF-32, with or without a byte-order mark, into a UTF-8 string that the
 * caller frees. Returns NULL, naming the line, for anything else. */
char *hn_text_decode(const char *bytes, size_t size, hn_fault *fault);

/* A file being written. A regular file appears under its name only once it is whole. */
typedef struct hn_output {
    FILE *stream;
    const char *path;
    char *temporary; /* NULL when writing straight to a pipe, a device or a link */
} hn_output;

/* A `path` of "-" is standard output. It must outlive the output. */
bool hn_output_open(hn_output *output, const char *path, hn_fault *fault);
bool hn_output_close(hn_output *output, hn_fault *fault);

/* True for a regular file or a new name, which each write replaces whole. */
bool hn_output_is_replaced(const char *path);

/* Whether hn_output_open would succeed, found without changing the file. */
bool hn_output_possible(const char *path, hn_fault *fault);

/* Makes a folder and any missing parents. */
bool hn_make_folders(const char *path, hn_fault *fault);

#endif
