/* The image that an operand's tensor describes. */
#ifndef HN_IMAGE_H
#define HN_IMAGE_H

#include "problem.h"

/* For a tensor that has passed the check below. */
hn_image hn_image_of(const hone_operand_def *def, const hone_tensor *tensor);
/* That the tensor describes an image, and that this is the one in `storage`, which may be NULL. */
hone_status hn_check_image(const hone_problem *problem, const hone_operand_def *def,
                           const hone_tensor *tensor, const hn_storage *storage);
/* 0 if no image holds the type. `flags` are an operand's. */
cl_channel_type hn_channel_type(hone_dtype dtype, uint32_t flags);

#endif
