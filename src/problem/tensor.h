/* Arithmetic on views. hone.h and extend.h declare the public part. */
#ifndef HN_TENSOR_H
#define HN_TENSOR_H

#include <hone/extend.h>

/* The rule that the tensor breaks, or NULL. Gives the bytes that its buffer needs. */
const char *hn_tensor_fault(const hone_tensor *tensor, int64_t *bytes);

bool hn_same_shape(const hone_tensor *one, const hone_tensor *other);
/* True if the elements fill a range of memory, each once, in any order of the axes. */
bool hn_is_dense(const hone_tensor *tensor);
/* Dense, with the axes in their own order. */
bool hn_is_row_major(const hone_tensor *tensor);
/* The axes from outermost to innermost in memory. Ties keep their order. */
void hn_memory_order(const hone_tensor *tensor, int order[HONE_MAX_RANK]);

int64_t hn_position(const hone_tensor *tensor, const int64_t *index);
/* Steps an index in row-major order, leaving `fixed_axis` alone (-1 for none). False at the end. */
bool hn_next_index(const hone_tensor *tensor, int fixed_axis, int64_t *index);

hone_short_text hn_list_text(const int64_t *values, int count);

#endif
