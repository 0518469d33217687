#include "formats.h"

#include "base/element.h"
#include "base/random.h"
#include "problem/tensor.h"

#include <math.h>

const char *const hn_format_names[] = {"none", "q4_0", "q4_1", "q5_0", "q5_1",   "q8_0",  "q2_k",
                                       "q3_k", "q4_k", "q5_k", "q6_k", "iq4_nl", "mxfp4", NULL};

enum { ABSENT = -1 };

/* A block has a factor for its scales, and may have one for its minimums. They are f16, but for
 * mxfp4's, which is an exponent. */
static const struct layout {
    int32_t weights, bytes;
    int scale_at, minimum_at;
    double largest_multiple; /* of the scale's factor, in a weight */
} layouts[] = {
    [HONE_FORMAT_NONE] = {1, 1, ABSENT, ABSENT, 0},
    [HONE_FORMAT_Q4_0] = {32, 18, 0, ABSENT, 8},
    [HONE_FORMAT_Q4_1] = {32, 20, 0, 2, 15},
    [HONE_FORMAT_Q5_0] = {32, 22, 0, ABSENT, 16},
    [HONE_FORMAT_Q5_1] = {32, 24, 0, 2, 31},
    [HONE_FORMAT_Q8_0] = {32, 34, 0, ABSENT, 128},
    [HONE_FORMAT_Q2_K] = {256, 84, 80, 82, 15 * 3},
    [HONE_FORMAT_Q3_K] = {256, 110, 108, ABSENT, 32 * 4},
    [HONE_FORMAT_Q4_K] = {256, 144, 0, 2, 63 * 15},
    [HONE_FORMAT_Q5_K] = {256, 176, 0, 2, 63 * 31},
    [HONE_FORMAT_Q6_K] = {256, 210, 208, ABSENT, 128 * 32},
    [HONE_FORMAT_IQ4_NL] = {32, 18, 0, ABSENT, 127},
    [HONE_FORMAT_MXFP4] = {32, 17, 0, ABSENT, 12},
};

int32_t hn_block_weights(hone_format format)
{
    return layouts[format].weights;
}

int32_t hn_block_bytes(hone_format format)
{
    return layouts[format].bytes;
}

int64_t hn_row_weights(hone_format format, const hone_tensor *tensor)
{
    /* Wraps rather than overflows, for an empty tensor with an absurd extent. */
    uint64_t blocks = (uint64_t)(tensor->shape[tensor->rank - 1] / layouts[format].bytes);
    return (int64_t)(blocks * (uint64_t)layouts[format].weights);
}

int64_t hn_row_extent(hone_format format, int64_t weights)
{
    return (int64_t)((uint64_t)(weights / layouts[format].weights) *
                     (uint64_t)layouts[format].bytes);
}

hone_status hn_format_attr(const char *op, hone_format format, hone_attr *attr)
{
    if ((size_t)format >= sizeof layouts / sizeof layouts[0])
        return hone_reject(NULL, "%s: format is %d; it must be a hone_format", op, (int)format);
    *attr = hone_choice("format", hn_format_names[format]);
    return HONE_OK;
}

hone_status hn_check_format(const hone_problem *problem, hone_format format, const char *name,
                            const hone_tensor *tensor)
{
    if (!format && tensor->dtype == HONE_U8)
        return hone_reject(problem, "%s is u8; it needs a format, such as q4_0", name);
    if (format && tensor->dtype != HONE_U8)
        return hone_reject(problem, "%s is %s; in the format %s it must be u8", name,
                           hone_dtype_name(tensor->dtype), hn_format_names[format]);
    if (tensor->shape[tensor->rank - 1] % layouts[format].bytes != 0)
        return hone_reject(
            problem, "%s is %s; in the format %s its rows must be blocks of %d bytes", name,
            hone_shape_text(tensor).text, hn_format_names[format], layouts[format].bytes);
    return HONE_OK;
}

void hn_define_format(hone_recipe *recipe, hone_format format, hn_access access)
{
    hone_define(recipe, "FORMAT", format);
    hone_define(recipe, "BLOCK_WEIGHTS", layouts[format].weights);
    hone_define(recipe, "BLOCK_BYTES", layouts[format].bytes);
    hone_define(recipe, "BLOCK_ACCESS", access);
}

/* ---- The reference decoder: a weight at a time, and sharing nothing with the kernels' ---- */

typedef struct block {
    const uint8_t *start;
    int64_t stride;
} block;

static int byte_at(block from, int offset)
{
    return from.start[offset * from.stride];
}

static double half_at(block from, int offset)
{
    return hn_half_to_float((uint16_t)(byte_at(from, offset) | byte_at(from, offset + 1) << 8));
}

/* Field i of `bits` each. They fill the lowest bits of `span` bytes, then the next bits of the same
 * bytes, and so on, before they go on to the next `span`. */
static inline int field_at(block from, int offset, int span, int bits, int i)
{
    int layers = 8 / bits;
    int byte = byte_at(from, offset + i / (span * layers) * span + i % span);
    return byte >> i / span % layers * bits & ((1 << bits) - 1);
}

static int signed_at(block from, int offset)
{
    return (byte_at(from, offset) ^ 0x80) - 0x80;
}

static int code_at(hone_format format, block from, int i)
{
    static const int levels[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                 1,    13,   25,  38,  53,  69,  89,  113};
    static const int doubled_e2m1[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
    switch (format) {
    case HONE_FORMAT_Q4_0:
        return field_at(from, 2, 16, 4, i) - 8;
    case HONE_FORMAT_Q4_1:
        return field_at(from, 4, 16, 4, i);
    case HONE_FORMAT_Q5_0:
        return field_at(from, 6, 16, 4, i) + 16 * field_at(from, 2, 1, 1, i) - 16;
    case HONE_FORMAT_Q5_1:
        return field_at(from, 8, 16, 4, i) + 16 * field_at(from, 4, 1, 1, i);
    case HONE_FORMAT_Q2_K:
        return field_at(from, 16, 32, 2, i);
    case HONE_FORMAT_Q3_K:
        return field_at(from, 32, 32, 2, i) + 4 * field_at(from, 0, 32, 1, i) - 4;
    case HONE_FORMAT_Q4_K:
        return field_at(from, 16, 32, 4, i);
    case HONE_FORMAT_Q5_K:
        return field_at(from, 48, 32, 4, i) + 16 * field_at(from, 16, 32, 1, i);
    case HONE_FORMAT_Q6_K:
        return field_at(from, 0, 64, 4, i) + 16 * field_at(from, 128, 32, 2, i) - 32;
    case HONE_FORMAT_IQ4_NL:
        return levels[field_at(from, 2, 16, 4, i)];
    case HONE_FORMAT_MXFP4:
        return doubled_e2m1[field_at(from, 1, 16, 4, i)];
    default:
        return signed_at(from, 2 + i);
    }
}

/* Of q4_k's and q5_k's eight scales, or with `which` 1, their minimums. */
static int six_bits_at(block from, int which, int i)
{
    int byte = byte_at(from, 4 + 4 * which + i % 4);
    return i < 4 ? byte % 64 : field_at(from, 12, 4, 4, 4 * which + i % 4) + byte / 64 * 16;
}

/* Of the block's two factors, for the sixteen weights with this number. */
static int multiple_at(hone_format format, block from, int which, int sixteen)
{
    switch (format) {
    case HONE_FORMAT_Q2_K:
        return field_at(from, 0, 16, 4, 16 * which + sixteen);
    case HONE_FORMAT_Q3_K:
        return field_at(from, 96, 8, 4, sixteen) + 16 * field_at(from, 104, 4, 2, sixteen) - 32;
    case HONE_FORMAT_Q4_K:
    case HONE_FORMAT_Q5_K:
        return six_bits_at(from, which, sixteen / 2);
    case HONE_FORMAT_Q6_K:
        return signed_at(from, 192 + sixteen);
    default:
        return which ? -1 : 1;
    }
}

static uint8_t *row_at(const hone_data *data, int operand, const hone_tensor *tensor,
                       const int64_t *index)
{
    uint8_t *row = hone_host_memory(data, operand);
    for (int axis = 0; axis < tensor->rank - 1; axis++)
        row += tensor->shape[axis] > 1 ? index[axis] * tensor->strides[axis] : 0;
    return row;
}

hn_coded_weights hn_read_weights(const hone_problem *problem, const hone_data *data, int operand,
                                 hone_format format, const int64_t *index, int64_t first)
{
    const struct layout *layout = &layouts[format];
    const hone_tensor *tensor = hone_operand(problem, operand);
    block from = {row_at(data, operand, tensor, index), tensor->strides[tensor->rank - 1]};
    from.start += first / layout->weights * layout->bytes * from.stride;
    int start = (int)(first % layout->weights), sixteen = start / HN_SHARED_SCALE;

    hn_coded_weights weights = {0};
    weights.scale = format == HONE_FORMAT_MXFP4
                        ? ldexp(1, byte_at(from, 0) - 128)
                        : half_at(from, layout->scale_at) * multiple_at(format, from, 0, sixteen);
    if (layout->minimum_at != ABSENT) {
        weights.minimum = half_at(from, layout->minimum_at) * multiple_at(format, from, 1, sixteen);
        weights.centre = format == HONE_FORMAT_Q2_K                                 ? 2
                         : format == HONE_FORMAT_Q4_1 || format == HONE_FORMAT_Q4_K ? 8
                                                                                    : 16;
    }
    for (int i = 0; i < HN_SHARED_SCALE; i++)
        weights.codes[i] = code_at(format, from, start + i);
    return weights;
}

/* ---- Trial data ---- */

/* Random digits and sign, in the two octaves under `top`. */
static void write_factor(uint8_t *to, int64_t stride, uint16_t top, uint64_t *seed)
{
    uint64_t bits = hn_random_bits(seed);
    uint16_t factor = (uint16_t)((top - bits % 2048) | (bits & 0x8000));
    to[0] = (uint8_t)factor;
    to[stride] = (uint8_t)(factor >> 8);
}

void hn_generate_blocks(const hone_problem *problem, hone_data *data, int operand,
                        hone_format format, uint64_t seed)
{
    const struct layout *layout = &layouts[format];
    const hone_tensor *tensor = hone_operand(problem, operand);
    if (!format || hone_element_count(tensor) == 0)
        return;
    hone_fill_uniform(data, operand, 0, 256);
    int64_t index[HONE_MAX_RANK] = {0}, stride = tensor->strides[tensor->rank - 1];
    uint16_t scale = hn_float_to_half((float)(1 / layout->largest_multiple));
    uint16_t minimum = hn_float_to_half(layout->weights > 32 ? 1.0F / 128 : 0.5F);
    do {
        uint8_t *start = row_at(data, operand, tensor, index);
        for (int64_t left = tensor->shape[tensor->rank - 1]; left > 0;
             left -= layout->bytes, start += layout->bytes * stride) {
            if (format == HONE_FORMAT_MXFP4)
                *start = (uint8_t)hone_draw(&seed, 122, 124);
            else
                write_factor(start + layout->scale_at * stride, stride, scale, &seed);
            if (layout->minimum_at != ABSENT)
                write_factor(start + layout->minimum_at * stride, stride, minimum, &seed);
        }
    } while (hn_next_index(tensor, tensor->rank - 1, index));
}
