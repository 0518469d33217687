/* The data of .npy files, to and from strided views in host memory. */
#include "npy.h"

#include <hone/extend.h>
#include <math.h>
#include <string.h>

#include "files.h"
#include "os/file.h"
#include "private.h"

enum { HEADER_ALIGNMENT = 64, PREAMBLE_SIZE = 10, CHUNK_BYTES = 1 << 16 };

/* Visits a view's elements in the order of a file. */
typedef struct walk {
    const hone_tensor *view;
    bool fortran_order;
    int64_t index[HONE_MAX_RANK];
    int64_t position;
} walk;

static void step(walk *at)
{
    const hone_tensor *view = at->view;
    for (int32_t i = 0; i < view->rank; i++) {
        const int32_t axis = at->fortran_order ? i : view->rank - 1 - i;
        if (++at->index[axis] < view->shape[axis]) {
            at->position += view->strides[axis];
            return;
        }
        at->position -= view->strides[axis] * (view->shape[axis] - 1);
        at->index[axis] = 0;
    }
}

static uint64_t item_bits(const hn_npy *npy, int64_t item)
{
    const unsigned char *bytes = npy->data + (size_t)item * npy->item_size;
    uint64_t bits = 0;
    for (size_t i = 0; i < npy->item_size; i++)
        bits = bits << 8 | bytes[npy->big_endian ? i : npy->item_size - 1 - i];
    return bits;
}

static double item_value(const hn_npy *npy, uint64_t bits)
{
    uint64_t sign = 0x80;
    for (size_t byte = 1; byte < npy->item_size; byte++)
        sign <<= 8;
    if (npy->kind != 'f')
        return npy->kind == 'i' ? (double)(int64_t)((bits ^ sign) - sign) : (double)bits;
    if (npy->item_size == 2)
        return hn_half_to_float((uint16_t)bits);
    const union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)bits};
    const union {
        uint64_t bits;
        double value;
    } wide = {bits};
    return npy->item_size == 4 ? narrow.value : wide.value;
}

/* Gives an item in the tensor's type. False if a float overflows or an integer would change. */
static bool convert_item(const hn_npy *npy, int64_t item, hone_dtype dtype, void *element)
{
    const uint64_t bits = item_bits(npy, item);
    if (dtype == HONE_I64 && npy->kind != 'f' && npy->item_size == sizeof bits) {
        memcpy(element, &bits, sizeof bits); /* a double would round it */
        return npy->kind == 'i' || bits <= INT64_MAX;
    }
    const double value = item_value(npy, bits);
    if (!hn_dtype_is_float(dtype) && !isfinite(value))
        return false;
    hn_store_element(element, dtype, 0, value);
    const double stored = hn_load_element(element, dtype, 0);
    return hn_dtype_is_float(dtype) ? isfinite(stored) == isfinite(value) : stored == value;
}

static bool fault_at_element(const walk *at, hn_fault *fault)
{
    hone_tensor index = {.dtype = at->view->dtype, .rank = at->view->rank};
    memcpy(index.shape, at->index, sizeof index.shape);
    return hn_fault_at(fault, "element %s", hone_shape_text(&index).text);
}

static bool scatter(const hn_npy *npy, const hone_tensor *tensor, char *buffer, hn_fault *fault)
{
    const size_t size = hone_dtype_size(tensor->dtype);
    const int64_t count = hone_element_count(tensor);
    walk at = {tensor, npy->fortran_order, {0}, tensor->offset};
    for (int64_t item = 0; item < count; item++, step(&at)) {
        if (convert_item(npy, item, tensor->dtype, buffer + (size_t)at.position * size))
            continue;
        hn_fault_set(fault, "%s cannot hold %.9g", hone_dtype_name(tensor->dtype),
                     item_value(npy, item_bits(npy, item)));
        return fault_at_element(&at, fault);
    }
    return true;
}

/* A view whose elements share memory can hold only data that repeats in the same way. */
static bool check_overlaps(const hn_npy *npy, const hone_tensor *tensor, const char *buffer,
                           hn_fault *fault)
{
    const size_t size = hone_dtype_size(tensor->dtype);
    const int64_t count = hone_element_count(tensor);
    walk at = {tensor, npy->fortran_order, {0}, tensor->offset};
    for (int64_t item = 0; item < count; item++, step(&at)) {
        _Alignas(int64_t) char element[sizeof(int64_t)];
        convert_item(npy, item, tensor->dtype, element);
        if (memcmp(element, buffer + (size_t)at.position * size, size) == 0)
            continue;
        hn_fault_set(fault, "the strides put it in the same place as an element of another value");
        return fault_at_element(&at, fault);
    }
    return true;
}

bool hn_npy_convert(const hn_npy *npy, const hone_tensor *tensor, void *buffer, hn_fault *fault)
{
    hone_tensor array = {.dtype = tensor->dtype, .rank = npy->rank};
    memcpy(array.shape, npy->shape, sizeof array.shape);
    if (array.rank != tensor->rank ||
        memcmp(array.shape, tensor->shape, (size_t)array.rank * sizeof *array.shape) != 0)
        return hn_fault_set(fault, "the array is %s and the tensor is %s; they must be equal",
                            hone_shape_text(&array).text, hone_shape_text(tensor).text);
    return !buffer ||
           (scatter(npy, tensor, buffer, fault) && check_overlaps(npy, tensor, buffer, fault));
}

static bool load_file(const char *path, const hone_tensor *tensor, void *buffer, hn_fault *fault)
{
    const hn_file_facts facts = hn_inspect_file(path);
    const size_t size = facts.bytes;
    if (facts.error)
        return hn_fault_set(fault, "cannot open it: %s", strerror(facts.error));
    if (!facts.is_regular)
        return hn_fault_set(fault, "this is not a regular file");
    if (size == 0)
        return hn_fault_set(fault, "the file is empty");
    const void *bytes;
    const int error = hn_map_file(path, size, &bytes);
    if (error)
        return hn_fault_set(fault, "cannot read it: %s", strerror(error));
    hn_npy npy;
    const bool loaded =
        hn_npy_parse(bytes, size, &npy, fault) && hn_npy_convert(&npy, tensor, buffer, fault);
    hn_unmap_file(bytes, size);
    return loaded;
}

bool hn_npy_load(const char *path, const hone_tensor *tensor, void *buffer, hn_fault *fault)
{
    return load_file(path, tensor, buffer, fault) || hn_fault_at(fault, "%s", path);
}

static void write_header(FILE *stream, const hone_tensor *tensor, size_t item_size)
{
    const hone_dtype dtype = tensor->dtype;
    const bool is_signed =
        dtype == HONE_I8 || dtype == HONE_I16 || dtype == HONE_I32 || dtype == HONE_I64;
    const char *kind = hn_dtype_is_float(dtype) ? "f" : is_signed ? "i" : "u";
    const char *order = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? ">" : "<";

    char text[320];
    int length = sprintf(text, "{'descr': '%s%s%zu', 'fortran_order': False, 'shape': (", order,
                         kind, item_size);
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        length += sprintf(text + length, "%lld,", (long long)tensor->shape[axis]);
    length += sprintf(text + length, ")}");

    const int64_t whole = hone_ceil_div(PREAMBLE_SIZE + length + 1, HEADER_ALIGNMENT);
    const int padded = (int)whole * HEADER_ALIGNMENT - PREAMBLE_SIZE;
    fprintf(stream, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, padded % 256, padded / 256, padded - 1, text);
}

static void write_elements(FILE *stream, const hone_tensor *tensor, const char *buffer,
                           size_t item_size)
{
    const bool widens = item_size != hone_dtype_size(tensor->dtype);
    const int64_t count = hone_element_count(tensor);
    walk at = {tensor, false, {0}, tensor->offset};
    char chunk[CHUNK_BYTES];
    size_t used = 0;
    for (int64_t item = 0; item < count; item++, step(&at)) {
        if (widens) {
            const float value = (float)hn_load_element(buffer, tensor->dtype, at.position);
            memcpy(chunk + used, &value, sizeof value);
        } else {
            memcpy(chunk + used, buffer + (size_t)at.position * item_size, item_size);
        }
        used += item_size;
        if (used == sizeof chunk || item + 1 == count) {
            fwrite(chunk, 1, used, stream);
            used = 0;
        }
    }
}

bool hn_npy_save(const char *path, const hone_tensor *tensor, const void *buffer, hn_fault *fault)
{
    hn_output output;
    if (!hn_output_open(&output, path, fault))
        return false;
    const size_t item_size = HONE_TYPE(tensor->dtype) & HONE_FLOAT_TYPES
                                 ? sizeof(float)
                                 : hone_dtype_size(tensor->dtype);
    write_header(output.stream, tensor, item_size);
    write_elements(output.stream, tensor, buffer, item_size);
    return hn_output_close(&output, fault);
}
