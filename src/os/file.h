/* What ISO C's <stdio.h> lacks for files. A function that returns an int gives 0 or an errno. */
#ifndef HN_OS_FILE_H
#define HN_OS_FILE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { HN_PATH_BYTES = 4096 };

typedef struct hn_error_text {
    char text[128];
} hn_error_text;

/* As strerror, for any thread. */
hn_error_text hn_describe_errno(int number);

/* ---- Paths, which are UTF-8 on Windows too ---- */

/* Between the paths of a list, as in PATH. */
#ifdef _WIN32
#define HN_PATH_LIST_SEPARATOR ";"
#else
#define HN_PATH_LIST_SEPARATOR ":"
#endif

bool hn_path_is_absolute(const char *path);
/* How much of the path names its folder, with the separator: 0 for a bare name. */
size_t hn_folder_length(const char *path);
/* These two return false if there is no such folder. */
bool hn_current_folder(char path[HN_PATH_BYTES]);
bool hn_user_cache_folder(char path[HN_PATH_BYTES]);

/* ---- Files ---- */

typedef struct hn_file_facts {
    int error; /* ENOENT if nothing has that name */
    bool is_regular;
    bool is_folder;
    uint64_t bytes;
} hn_file_facts;

/* It follows links. */
hn_file_facts hn_inspect_file(const char *path);
bool hn_is_link(const char *path);
int hn_check_write_access(const char *path);

/* Makes a folder and any missing parents. It is no error if they, or a file so named, exist. */
int hn_create_folders(const char *path);
/* Makes an empty file and its folders, for their user alone. It is no error if the file exists. */
int hn_create_private(const char *path);
/* Renames a file in one step, over any that has the new name. */
int hn_replace_file(const char *from, const char *to);

/* As fopen, with "rb", "wb" or "wbx". */
FILE *hn_open_file(const char *path, const char *mode);
/* Standard input, which then gives its bytes as they are. */
FILE *hn_binary_input(void);

/* For reading. `size` is that of the file, and not 0. */
int hn_map_file(const char *path, size_t size, const void **bytes);
void hn_unmap_file(const void *bytes, size_t size);

bool hn_is_terminal(FILE *stream);
/* From now on, what is written to the stream goes nowhere. */
void hn_discard_output(FILE *stream);

#endif
