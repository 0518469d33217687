/* Hopper's own instructions, which NVIDIA's OpenCL compiler refuses from source. */
#ifndef HN_RETARGET_H
#define HN_RETARGET_H

#include <hone/hone.h>

/* Rewrites the PTX text that a build from source gave, which may lack a final NUL, for sm_90a. The
 * caller frees `result`, which ends in a NUL that `result_size` does not count. */
hone_status hn_retarget_sm90a(const char *ptx, size_t size, char **result, size_t *result_size);

#endif
