/* Elements of every type in host memory, as doubles. */
#ifndef HN_ELEMENT_H
#define HN_ELEMENT_H

#include <hone/hone.h>

/* From a name as hone_dtype_name gives it. */
bool hn_dtype_parse(const char *name, hone_dtype *dtype);
bool hn_dtype_is_float(hone_dtype dtype);

float hn_half_to_float(uint16_t bits);
float hn_bfloat_to_float(uint16_t bits);
/* These round to nearest, ties to even. */
uint16_t hn_float_to_half(float value);
uint16_t hn_float_to_bfloat(float value);

double hn_load_element(const void *base, hone_dtype dtype, int64_t position);
/* Integers are rounded down and saturated. */
void hn_store_element(void *base, hone_dtype dtype, int64_t position, double value);
void hn_load_elements(const void *base, hone_dtype dtype, int64_t position, int64_t stride,
                      int64_t count, double *values);

/* The most that storing a value of this magnitude in the type can change it. 0 for integers. */
double hn_rounding_error(hone_dtype dtype, double magnitude);

#endif
