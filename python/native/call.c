/* From Python's arguments to an operator's operands and attributes, and back to its results. */
#include "native.h"

#include <string.h>

static bool has_flag(const python_call *call, size_t operand, uint32_t flags)
{
    return (call->defs[operand].flags & flags) != 0;
}

static bool is_image(const python_call *call, size_t operand)
{
    return has_flag(call, operand, HONE_OPERAND_IMAGE_2D | HONE_OPERAND_IMAGE_3D);
}

/* Takes the reference, which may be NULL. */
static bool take_operand(python_call *call, size_t operand, PyObject *array)
{
    if (!array || PyList_SetItem(call->arrays, (Py_ssize_t)operand, array) < 0)
        return false;
    call->operands[operand] = &call->tensors[operand];
    return read_tensor(array, &call->tensors[operand]);
}

static PyObject *view_image(const char *name, PyObject *image)
{
    PyObject *images = PyImport_ImportModule("hone._images");
    PyObject *view = images ? PyObject_CallMethod(images, "ImageOperand", "sO", name, image) : NULL;
    Py_XDECREF(images);
    return view;
}

static bool set_operand(python_call *call, size_t operand, PyObject *value)
{
    const char *name = call->defs[operand].name;
    if (value == Py_None)
        return true;
    if (call->operands[operand]) {
        PyErr_Format(PyExc_TypeError, "%s: %s was given twice", call->op, name);
        return false;
    }
    if (is_image(call, operand))
        return take_operand(call, operand, view_image(name, value));
    Py_INCREF(value);
    return take_operand(call, operand, value);
}

static bool read_inputs(python_call *call)
{
    const Py_ssize_t count = PyTuple_GET_SIZE(call->inputs);
    Py_ssize_t used = 0;
    for (size_t operand = 0; used < count && call->defs[operand].name; operand++) {
        if (has_flag(call, operand, HONE_OPERAND_IN) &&
            !set_operand(call, operand, PyTuple_GET_ITEM(call->inputs, used++)))
            return false;
    }
    if (used < count)
        PyErr_Format(PyExc_TypeError, "%s: %zd inputs were given; it takes %zd", call->op, count,
                     used);
    return used == count;
}

/* The count of operands if there is none. */
static size_t find_operand(const python_call *call, const char *name)
{
    size_t operand = 0;
    while (call->defs[operand].name && strcmp(call->defs[operand].name, name) != 0)
        operand++;
    if (call->defs[operand].name || strcmp(name, "out") != 0)
        return operand;
    for (operand = 0; call->defs[operand].name && !has_flag(call, operand, HONE_OPERAND_OUT);)
        operand++;
    return operand;
}

static bool read_named(python_call *call, const char *name, PyObject *value)
{
    const size_t operand = find_operand(call, name);
    if (operand < call->call.operand_count)
        return set_operand(call, operand, value);
    if (value == Py_None)
        return true;
    if (call->call.attr_count < HONE_MAX_ATTRS)
        return read_attr(name, value, &call->attrs[call->call.attr_count++]);
    PyErr_Format(PyExc_TypeError, "%s: a call may have %d attributes at most", call->op,
                 HONE_MAX_ATTRS);
    return false;
}

static PyObject *make_tuple(const int64_t *values, int32_t count, size_t scale)
{
    PyObject *tuple = PyTuple_New(count);
    for (int32_t at = 0; tuple && at < count; at++) {
        PyObject *value = PyLong_FromLongLong(values[at] * (int64_t)scale);
        if (!value || PyTuple_SetItem(tuple, at, value) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static bool allocate_output(python_call *call, size_t operand)
{
    hone_tensor like;
    if (!succeeded(hone_infer(call->runtime, &call->call, operand, &like)))
        return false;
    PyObject *array =
        PyObject_CallFunction(call->allocate, "OsNN", PyList_GET_ITEM(call->arrays, 0),
                              numpy_name(like.dtype), make_tuple(like.shape, like.rank, 1),
                              make_tuple(like.strides, like.rank, hone_dtype_size(like.dtype)));
    return take_operand(call, operand, array);
}

bool read_call(python_call *call)
{
    if (!succeeded(hone_get_operands(call->runtime, call->op, &call->defs)))
        return false;
    call->call = hone_make_call(call->op, call->operands, 0, call->attrs, 0);
    call->arrays = PyList_New(0);
    call->outputs = PyList_New(0);
    if (!call->arrays || !call->outputs)
        return false;
    while (call->defs[call->call.operand_count].name) {
        call->operands[call->call.operand_count++] = NULL;
        if (PyList_Append(call->arrays, Py_None) < 0)
            return false;
    }

    if (!read_inputs(call))
        return false;
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(call->named, &at, &key, &value);) {
        const char *name = PyUnicode_AsUTF8(key);
        if (!name || !read_named(call, name, value))
            return false;
    }

    for (size_t at = 0; at < call->call.operand_count; at++) {
        if (!has_flag(call, at, HONE_OPERAND_OUT))
            continue;
        const bool is_result =
            !has_flag(call, at, HONE_OPERAND_IN | HONE_OPERAND_OPTIONAL) && !is_image(call, at);
        if (is_result && !call->operands[at] && !allocate_output(call, at))
            return false;
        if (call->operands[at] &&
            PyList_Append(call->outputs, PyList_GET_ITEM(call->arrays, at)) < 0)
            return false;
    }
    return true;
}

PyObject *call_result(const python_call *call)
{
    PyObject *results = PyList_AsTuple(call->outputs);
    Py_ssize_t count = 0;
    for (size_t at = 0; results && at < call->call.operand_count; at++) {
        if (!has_flag(call, at, HONE_OPERAND_OUT) || !call->operands[at])
            continue;
        if (is_image(call, at)) {
            PyObject *image =
                PyObject_GetAttrString(PyList_GET_ITEM(call->arrays, at), "base_data");
            if (!image || PyTuple_SetItem(results, count, image) < 0)
                Py_CLEAR(results);
        }
        count++;
    }
    if (!results || count != 1)
        return results;
    PyObject *only = PySequence_GetItem(results, 0);
    Py_DECREF(results);
    return only;
}

void free_call(python_call *call)
{
    Py_XDECREF(call->arrays);
    Py_XDECREF(call->outputs);
}
