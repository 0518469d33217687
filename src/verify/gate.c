/* The correctness gate: judges an output that has been read back into host memory. */
#include "data_layout.h"

#include "base/element.h"
#include "problem/tensor.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SCAN_BLOCK = 256 };

typedef struct judged_output {
    const char *name;
    const hone_tensor *tensor;
    const hn_sample *sample;
    const unsigned char *memory;
    size_t bytes;
    size_t element_size;
    unsigned char poison;
    char *reason;
    size_t reason_size;
} judged_output;

bool hn_is_all(const unsigned char *bytes, size_t size, unsigned char value)
{
    return size == 0 || (bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0);
}

static bool is_poison(const judged_output *output, int64_t position)
{
    return hn_is_all(output->memory + position * output->element_size, output->element_size,
                     output->poison);
}

static double largest_finite(hone_dtype dtype)
{
    return dtype == HONE_F16 ? 65504 : dtype == HONE_F64 ? DBL_MAX : 0x1.FEp127;
}

static bool agrees(hone_dtype dtype, double got, const hn_expectation *expected, double *tolerance)
{
    double magnitude = fabs(expected->value);
    *tolerance = 0;
    if (isinf(expected->allowed_error) && isfinite(expected->value))
        return true;
    if (!isfinite(expected->value))
        return isnan(expected->value) ? isnan(got) : got == expected->value;
    *tolerance =
        expected->allowed_error + hn_rounding_error(dtype, magnitude + expected->allowed_error);
    if (isinf(got))
        return magnitude + *tolerance > largest_finite(dtype) && (got > 0) == (expected->value > 0);
    return fabs(got - expected->value) <= *tolerance;
}

static hone_short_text index_text(const hone_tensor *tensor, int64_t ordinal)
{
    int64_t index[HONE_MAX_RANK];
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        index[axis] = ordinal % tensor->shape[axis];
        ordinal /= tensor->shape[axis];
    }
    return hn_list_text(index, tensor->rank);
}

static bool has_expression(const hone_data *data)
{
    return hn_attr_expression(&data->problem, data->problem.op->expression_attr) != NULL;
}

bool hn_element_is_right(const hone_data *data, int operand, const hn_expectation *expected,
                         double got, char *reason, size_t size)
{
    const hone_tensor *tensor = hone_operand(&data->problem, operand);
    double tolerance;
    /* Around an infinity, an error bound may itself be infinite or NaN, and then says nothing. */
    bool is_unbounded = data->is_hard && !isfinite(expected->allowed_error) &&
                        (isfinite(expected->value) || has_expression(data));
    if (is_unbounded || agrees(tensor->dtype, got, expected, &tolerance))
        return true;
    snprintf(reason, size, "%s%s is %.9g, and should be %.9g give or take %.2g",
             data->problem.op->def.operands[operand].name,
             index_text(tensor, expected->ordinal).text, got, expected->value, tolerance);
    return false;
}

static bool samples_agree(const judged_output *output, const hone_data *data, int operand)
{
    /* Such work can make any NaN, even the poison. */
    bool makes_any_nan = data->is_hard || has_expression(data);
    for (int64_t at = 0; at < output->sample->expected_count; at++) {
        const hn_expectation *expected = &output->sample->expected[at];
        double got = hn_load_element(output->memory, output->tensor->dtype, expected->position);
        bool right =
            hn_element_is_right(data, operand, expected, got, output->reason, output->reason_size);
        if (right && (!isnan(got) || makes_any_nan))
            continue;
        if (is_poison(output, expected->position))
            snprintf(output->reason, output->reason_size,
                     "%s%s was not written, or was computed from outside an operand", output->name,
                     index_text(output->tensor, expected->ordinal).text);
        else if (right)
            continue;
        return false;
    }
    return true;
}

/* A block of fixed length, which compilers vectorise. Poison is a NaN too. */
static bool block_has_nan(const unsigned char *memory, hone_dtype dtype)
{
    int found = 0;
    if (dtype == HONE_F32) {
        for (int at = 0; at < SCAN_BLOCK; at++)
            found |= (((const int32_t *)memory)[at] & INT32_MAX) > 0x7F800000;
    } else if (dtype == HONE_F64) {
        for (int at = 0; at < SCAN_BLOCK; at++)
            found |= isnan(((const double *)memory)[at]) != 0;
    } else {
        int16_t infinity = dtype == HONE_F16 ? 0x7C00 : 0x7F80;
        for (int at = 0; at < SCAN_BLOCK; at++)
            found |= (int16_t)(((const int16_t *)memory)[at] & INT16_MAX) > infinity;
    }
    return found;
}

static int64_t count_suspects(const judged_output *output, int64_t start, int64_t stride,
                              int64_t length)
{
    hone_dtype dtype = output->tensor->dtype;
    bool is_float = hn_dtype_is_float(dtype);
    int64_t suspects = 0;
    int64_t at = 0;
    while (is_float && stride == 1 && at + SCAN_BLOCK <= length &&
           !block_has_nan(output->memory + (start + at) * output->element_size, dtype))
        at += SCAN_BLOCK;
    for (; at < length; at++) {
        int64_t position = start + at * stride;
        suspects += is_float && !output->sample->expects_nan
                        ? isnan(hn_load_element(output->memory, dtype, position)) != 0
                        : is_poison(output, position);
    }
    return suspects;
}

/* An integer may rightly equal the poison. This runs once the samples are known to be right. */
static bool a_sample_is_poison(const judged_output *output)
{
    for (int64_t at = 0; at < output->sample->expected_count; at++)
        if (is_poison(output, output->sample->expected[at].position))
            return true;
    return false;
}

static bool all_is_written(const judged_output *output, const hone_tensor *lines)
{
    int last = lines->rank - 1;
    int64_t index[HONE_MAX_RANK] = {0};
    int64_t suspects = 0;
    do
        suspects += count_suspects(output, hn_position(lines, index), lines->strides[last],
                                   lines->shape[last]);
    while (hn_next_index(lines, last, index));

    /* A narrow integer equals the poison by chance now and then. */
    int64_t by_chance = 0;
    if (!hn_dtype_is_float(lines->dtype) && output->element_size <= 2)
        by_chance = hone_element_count(lines) / (output->element_size == 1 ? 32 : 1024);
    if (suspects > by_chance && a_sample_is_poison(output))
        return true;
    if (suspects > by_chance)
        snprintf(output->reason, output->reason_size,
                 "%lld elements of %s are NaN, or were not written", (long long)suspects,
                 output->name);
    return suspects <= by_chance;
}

static size_t count_spoiled(const judged_output *output, size_t start, size_t size)
{
    size_t spoiled = 0;
    for (size_t at = start; at < start + size; at++)
        spoiled += output->memory[at] != output->poison;
    return spoiled;
}

/* The gaps are untouched if the view's own bytes account for all that is not poison. */
static bool surroundings_are_untouched(const judged_output *output, const hone_tensor *lines)
{
    size_t size = output->element_size;
    size_t start = (size_t)lines->offset * size;
    size_t end = hone_element_count(lines) ? hone_buffer_bytes(lines) : start;
    const char *place = NULL;
    if (!hn_is_all(output->memory, start, output->poison))
        place = "before the start";
    else if (!hn_is_all(output->memory + end, output->bytes - end, output->poison))
        place = "past the end";
    else if (end > start && !hn_is_dense(lines)) {
        size_t inside = 0;
        int64_t index[HONE_MAX_RANK] = {0};
        do
            inside += count_spoiled(output, (size_t)hn_position(lines, index) * size, size);
        while (hn_next_index(lines, -1, index));
        place = count_spoiled(output, start, end - start) > inside ? "in the gaps" : NULL;
    }
    if (place)
        snprintf(output->reason, output->reason_size, "it wrote %s of %s", place, output->name);
    return !place;
}

bool hn_output_is_right(const hone_data *data, int operand, char *reason, size_t size)
{
    const hone_tensor *tensor = hone_operand(&data->problem, operand);
    int leader = data->problem.leaders[operand];
    judged_output output = {.name = data->problem.op->def.operands[operand].name,
                            .tensor = tensor,
                            .sample = &data->samples[operand],
                            .memory = data->outputs[leader],
                            .bytes = data->bytes[leader],
                            .element_size = hone_dtype_size(tensor->dtype),
                            .poison = hn_poison_byte(tensor->dtype),
                            .reason = reason,
                            .reason_size = size};
    hone_tensor lines = *tensor;
    hone_collapse(&lines, 1);
    return surroundings_are_untouched(&output, &lines) && samples_agree(&output, data, operand) &&
           (output.sample->whole || output.sample->computes_nan || !hone_element_count(tensor) ||
            all_is_written(&output, &lines));
}
