/* ggml's block formats on the host: their sizes, the reference decoder, and trial data. The
 * kernels' own decoders are in cl/lib/formats. */
#ifndef HN_OPS_FORMATS_H
#define HN_OPS_FORMATS_H

#include "index.h"

#include <hone/ops.h>

enum { HN_LARGEST_BLOCK = 256, HN_SHARED_SCALE = 16 };

/* In the order of hone_format, and ending in NULL: the choices of a `format` attribute. */
extern const char *const hn_format_names[];

int32_t hn_block_weights(hone_format format);
int32_t hn_block_bytes(hone_format format);

/* In a row of the tensor. With no format, those are its elements. */
int64_t hn_row_weights(hone_format format, const hone_tensor *tensor);
/* The last extent of a tensor whose rows have so many weights. */
int64_t hn_row_extent(hone_format format, int64_t weights);

/* For typed calls. */
hone_status hn_format_attr(const char *op, hone_format format, hone_attr *attr);

/* For `check`: with a format, the tensor must be u8 and its rows whole blocks. Without, not u8. */
hone_status hn_check_format(const hone_problem *problem, hone_format format, const char *name,
                            const hone_tensor *tensor);

/* Defines what cl/lib/formats needs. `access` is along a row, and aligned to 16 bytes. */
void hn_define_format(hone_recipe *recipe, hone_format format, hn_access access);

/* weight = scale code - minimum, for HN_SHARED_SCALE neighbours. */
typedef struct hn_coded_weights {
    double scale;
    double minimum;
    int centre; /* of the codes' range if there is a minimum, and otherwise 0 */
    int codes[HN_SHARED_SCALE];
} hn_coded_weights;

/* For a reference: the weights from `first`, a multiple of HN_SHARED_SCALE, of the row at `index`.
 */
hn_coded_weights hn_read_weights(const hone_problem *problem, const hone_data *data, int operand,
                                 hone_format format, const int64_t *index, int64_t first);

/* For `generate`: random blocks, whose weights reach about 1. */
void hn_generate_blocks(const hone_problem *problem, hone_data *data, int operand,
                        hone_format format, uint64_t seed);

#endif
