/* The ways in which people write the names of types. */
#ifndef HN_SPELLING_H
#define HN_SPELLING_H

#include <hone/hone.h>

/* Takes "f16", "F16", "float16", "fp16", "half", "torch.float16" and the like. 0 if unknown. */
hone_dtype hn_dtype_spelt(const char *text);

#endif
