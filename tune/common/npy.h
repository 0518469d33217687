/* NumPy's .npy files: any version, byte order and axis order, of floats, integers or flags. */
#ifndef HN_COMMON_NPY_H
#define HN_COMMON_NPY_H

#include <hone/hone.h>

#include "base/fault.h"

typedef struct hn_npy {
    char kind; /* NumPy's: 'f', 'i', 'u' or 'b' */
    size_t item_size;
    bool big_endian;
    bool fortran_order;
    int32_t rank;
    int64_t shape[HONE_MAX_RANK];
    const unsigned char *data; /* points into the parsed bytes */
} hn_npy;

/* Reads the header, and checks that exactly the data it promises follows. */
bool hn_npy_parse(const void *bytes, size_t size, hn_npy *npy, hn_fault *fault);

/* Converts the array into `buffer`, the host's image of the tensor's buffer, leaving its gaps
 * alone. Refuses a value that the tensor's type cannot hold. With no buffer, checks the shape. */
bool hn_npy_convert(const hn_npy *npy, const hone_tensor *tensor, void *buffer, hn_fault *fault);

/* Both of the above, from a file, whose name starts any message. */
bool hn_npy_load(const char *path, const hone_tensor *tensor, void *buffer, hn_fault *fault);

/* Writes the view in its logical shape and C order, with f16 and bf16 widened to f32. */
bool hn_npy_save(const char *path, const hone_tensor *tensor, const void *buffer, hn_fault *fault);

#endif
