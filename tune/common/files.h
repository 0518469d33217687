/* Whole files: written all or nothing. */
#ifndef HN_COMMON_FILES_H
#define HN_COMMON_FILES_H

#include <stddef.h>
#include <stdio.h>

#include "base/text.h"
#include "base/text_file.h"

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
