/* The PTX around a chain's kernels. It leaves them these names:
 *
 *     chain_words    the step's record, in local memory
 *     chain_local    their own local memory
 *     %items, %group<3>, %groups<3>   the sizes and the place that their launch would have had
 *     chain_done     where to go in place of returning
 *
 * It branches to the label chain_kernel<N>. */
#ifndef HN_CHAIN_FRAME_H
#define HN_CHAIN_FRAME_H

#include "base/writer.h"

typedef struct hn_frame {
    int kernel_count;
    size_t record_words;
    size_t local_bytes;
} hn_frame;

void hn_write_frame(hn_writer *out, const hn_frame *frame, const char *kernels);

#endif
