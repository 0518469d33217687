/* The f32 or f16 tensors of a model.safetensors file. */
#ifndef GPT2_CHECKPOINT_H
#define GPT2_CHECKPOINT_H

#include "support.h"

typedef struct checkpoint {
    mapped_file file;
    cJSON *header;
    size_t data_start;
} checkpoint;

checkpoint open_checkpoint(const char *folder);
void close_checkpoint(checkpoint *weights);

/* Copies a tensor into a new buffer. `columns` is 0 for a vector; -1 accepts any extent. */
hone_tensor load_tensor(const checkpoint *weights, cl_context context, const char *name,
                        int64_t rows, int64_t columns);

#endif
