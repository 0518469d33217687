/* Files and .npy images for the readers' tests. */
#ifndef HONE_TESTS_SCRATCH_H
#define HONE_TESTS_SCRATCH_H

#include "base/fault.h"
#include "support/main.h"

typedef struct image {
    size_t size;
    char bytes[1024];
} image;

/* A version 1 file with this dictionary and data. */
image npy_image(const char *dictionary, const void *data, size_t size);

/* A fixture: the tests run in a new folder, whose name has a space and an accent. */
void enter_scratch(void);
void leave_scratch(void);

void write_file(const char *path, const void *bytes, size_t size);

void assert_mentions(const hn_fault *fault, const char *part);

#endif
