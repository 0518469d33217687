#include "element.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *name;
    size_t size;
} dtypes[] = {
    {"unknown", 0},          [HONE_F32] = {"f32", 4},
    [HONE_F16] = {"f16", 2}, [HONE_BF16] = {"bf16", 2},
    [HONE_I32] = {"i32", 4}, [HONE_I64] = {"i64", 8},
    [HONE_I8] = {"i8", 1},   [HONE_U8] = {"u8", 1},
    [HONE_I16] = {"i16", 2}, [HONE_U16] = {"u16", 2},
    [HONE_U32] = {"u32", 4}, [HONE_BYTES] = {"bytes", 1},
    [HONE_F64] = {"f64", 8},
};

enum { DTYPE_LIMIT = sizeof dtypes / sizeof dtypes[0] };

size_t hone_dtype_size(hone_dtype dtype)
{
    return dtypes[(unsigned)dtype < DTYPE_LIMIT ? dtype : 0].size;
}

const char *hone_dtype_name(hone_dtype dtype)
{
    return dtypes[(unsigned)dtype < DTYPE_LIMIT ? dtype : 0].name;
}

bool hn_dtype_parse(const char *name, hone_dtype *dtype)
{
    for (int known = HONE_F32; known < DTYPE_LIMIT; known++) {
        if (strcmp(name, dtypes[known].name) == 0) {
            *dtype = (hone_dtype)known;
            return true;
        }
    }
    return false;
}

bool hn_dtype_is_float(hone_dtype dtype)
{
    return dtype == HONE_F32 || dtype == HONE_F16 || dtype == HONE_BF16 || dtype == HONE_F64;
}

static float float_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint32_t bits_of_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

float hn_half_to_float(uint16_t bits)
{
    uint32_t sign = (uint32_t)(bits & 0x8000) << 16;
    uint32_t magnitude = bits & 0x7FFF;
    if (magnitude >= 0x7C00)
        return float_from_bits(sign | 0x7F800000 | (magnitude << 13));
    if (magnitude < 0x0400)
        return float_from_bits(sign | bits_of_float((float)magnitude * 0x1p-24F));
    return float_from_bits(sign | ((magnitude << 13) + ((127 - 15) << 23)));
}

float hn_bfloat_to_float(uint16_t bits)
{
    return float_from_bits((uint32_t)bits << 16);
}

static uint32_t shift_rounding_to_even(uint32_t bits, int shift)
{
    return (bits + (1U << (shift - 1)) - 1 + ((bits >> shift) & 1)) >> shift;
}

uint16_t hn_float_to_half(float value)
{
    uint16_t sign = (bits_of_float(value) >> 16) & 0x8000;
    float magnitude = fabsf(value);
    if (isnan(value))
        return sign | 0x7E00;
    if (magnitude >= 65520.0F)
        return sign | 0x7C00;
    if (magnitude < 0x1p-14F)
        return sign | (uint16_t)lrintf(magnitude * 0x1p24F);
    return sign | shift_rounding_to_even(bits_of_float(magnitude) - ((127 - 15) << 23), 13);
}

uint16_t hn_float_to_bfloat(float value)
{
    return isnan(value) ? 0x7FC0 : shift_rounding_to_even(bits_of_float(value), 16);
}

double hn_load_element(const void *base, hone_dtype dtype, int64_t position)
{
    switch (dtype) {
    case HONE_F32:
        return ((const float *)base)[position];
    case HONE_F64:
        return ((const double *)base)[position];
    case HONE_F16:
        return hn_half_to_float(((const uint16_t *)base)[position]);
    case HONE_BF16:
        return hn_bfloat_to_float(((const uint16_t *)base)[position]);
    case HONE_I32:
        return ((const int32_t *)base)[position];
    case HONE_I64:
        return (double)((const int64_t *)base)[position];
    case HONE_I8:
        return ((const int8_t *)base)[position];
    case HONE_I16:
        return ((const int16_t *)base)[position];
    case HONE_U16:
        return ((const uint16_t *)base)[position];
    case HONE_U32:
        return ((const uint32_t *)base)[position];
    default:
        return ((const uint8_t *)base)[position];
    }
}

void hn_load_elements(const void *base, hone_dtype dtype, int64_t position, int64_t stride,
                      int64_t count, double *values)
{
    /* References spend their time here, so the common types get a loop each. */
    if (dtype == HONE_F32) {
        for (int64_t at = 0; at < count; at++)
            values[at] = ((const float *)base)[position + at * stride];
    } else if (dtype == HONE_F16) {
        for (int64_t at = 0; at < count; at++)
            values[at] = hn_half_to_float(((const uint16_t *)base)[position + at * stride]);
    } else if (dtype == HONE_BF16) {
        for (int64_t at = 0; at < count; at++)
            values[at] = hn_bfloat_to_float(((const uint16_t *)base)[position + at * stride]);
    } else {
        for (int64_t at = 0; at < count; at++)
            values[at] = hn_load_element(base, dtype, position + at * stride);
    }
}

static double saturate(double value, double low, double high)
{
    return fmin(fmax(floor(value), low), high);
}

void hn_store_element(void *base, hone_dtype dtype, int64_t position, double value)
{
    switch (dtype) {
    case HONE_F32:
        ((float *)base)[position] = (float)value;
        break;
    case HONE_F64:
        ((double *)base)[position] = value;
        break;
    case HONE_F16:
        ((uint16_t *)base)[position] = hn_float_to_half((float)value);
        break;
    case HONE_BF16:
        ((uint16_t *)base)[position] = hn_float_to_bfloat((float)value);
        break;
    case HONE_I32:
        ((int32_t *)base)[position] = (int32_t)saturate(value, INT32_MIN, INT32_MAX);
        break;
    case HONE_I64:
        ((int64_t *)base)[position] = (int64_t)saturate(value, -0x1p63, 0x1p63 - 1024);
        break;
    case HONE_I8:
        ((int8_t *)base)[position] = (int8_t)saturate(value, INT8_MIN, INT8_MAX);
        break;
    case HONE_I16:
        ((int16_t *)base)[position] = (int16_t)saturate(value, INT16_MIN, INT16_MAX);
        break;
    case HONE_U16:
        ((uint16_t *)base)[position] = (uint16_t)saturate(value, 0, UINT16_MAX);
        break;
    case HONE_U32:
        ((uint32_t *)base)[position] = (uint32_t)saturate(value, 0, UINT32_MAX);
        break;
    default:
        ((uint8_t *)base)[position] = (uint8_t)saturate(value, 0, UINT8_MAX);
    }
}

double hn_rounding_error(hone_dtype dtype, double magnitude)
{
    /* Half a unit in the last place at most; devices may flush f32 and bf16 subnormals to zero. */
    switch (dtype) {
    case HONE_F32:
        return fmax(magnitude * 0x1p-24, 0x1p-126);
    case HONE_F64:
        return fmax(magnitude * 0x1p-53, 0x1p-1022);
    case HONE_F16:
        return fmax(magnitude * 0x1p-11, 0x1p-25);
    case HONE_BF16:
        return fmax(magnitude * 0x1p-8, 0x1p-126);
    default:
        return 0;
    }
}
