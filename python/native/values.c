/* pyopencl's arrays as tensors, its events as wait lists, and Python's values as attributes. */
#include "native.h"

enum { BASE_DATA, INT_PTR, DTYPE, OFFSET, SHAPE, STRIDES, EVENTS, NAME_COUNT };

static PyObject *names[NAME_COUNT];
static PyObject *adopt_event; /* pyopencl.Event.from_int_ptr */
static PyObject *type_codes;  /* the hone_dtype of each NumPy type that has been seen */

bool prepare_values(void)
{
    static const char *const texts[] = {"base_data", "int_ptr", "dtype", "offset",
                                        "shape",     "strides", "events"};
    for (int at = 0; at < NAME_COUNT; at++) {
        names[at] = PyUnicode_InternFromString(texts[at]);
        if (!names[at])
            return false;
    }
    PyObject *pyopencl = PyImport_ImportModule("pyopencl");
    PyObject *event = pyopencl ? PyObject_GetAttrString(pyopencl, "Event") : NULL;
    adopt_event = event ? PyObject_GetAttrString(event, "from_int_ptr") : NULL;
    Py_XDECREF(event);
    Py_XDECREF(pyopencl);
    type_codes = adopt_event ? PyDict_New() : NULL;
    return type_codes != NULL;
}

/* Takes the reference, which may be NULL. */
static bool take_integer(PyObject *number, int64_t *value)
{
    if (!number)
        return false;
    *value = PyLong_AsLongLong(number);
    Py_DECREF(number);
    return *value != -1 || !PyErr_Occurred();
}

static bool read_handle(PyObject *owner, void **handle)
{
    PyObject *address = PyObject_GetAttr(owner, names[INT_PTR]);
    *handle = address ? PyLong_AsVoidPtr(address) : NULL;
    Py_XDECREF(address);
    return *handle || !PyErr_Occurred();
}

/* Takes the reference, which may be NULL. */
static bool take_integers(PyObject *sequence, int64_t *values, int32_t *count)
{
    PyObject *items = sequence ? PySequence_Tuple(sequence) : NULL;
    Py_XDECREF(sequence);
    if (!items)
        return false;
    bool is_read = PyTuple_GET_SIZE(items) <= HONE_MAX_RANK;
    if (!is_read)
        PyErr_Format(PyExc_ValueError, "%R is too long; the most is %d axes", items, HONE_MAX_RANK);
    *count = (int32_t)PyTuple_GET_SIZE(items);
    for (int32_t at = 0; is_read && at < *count; at++) {
        values[at] = PyLong_AsLongLong(PyTuple_GET_ITEM(items, at));
        is_read = values[at] != -1 || !PyErr_Occurred();
    }
    Py_DECREF(items);
    return is_read;
}

static const struct {
    const char *numpy;
    hone_dtype dtype;
} TYPES[] = {
    {"float64", HONE_F64}, {"float32", HONE_F32}, {"float16", HONE_F16}, {"bfloat16", HONE_BF16},
    {"int8", HONE_I8},     {"int16", HONE_I16},   {"int32", HONE_I32},   {"int64", HONE_I64},
    {"uint8", HONE_U8},    {"uint16", HONE_U16},  {"uint32", HONE_U32},  {"bool", HONE_U8},
};
enum { TYPE_COUNT = sizeof TYPES / sizeof TYPES[0] };

const char *numpy_name(hone_dtype dtype)
{
    for (int at = 0; at < TYPE_COUNT; at++)
        if (TYPES[at].dtype == dtype)
            return TYPES[at].numpy;
    return "uint8";
}

/* Returns a borrowed reference. NumPy is slow to print a type, so the answer is kept. */
static PyObject *find_type_code(PyObject *dtype)
{
    PyObject *code = PyDict_GetItem(type_codes, dtype);
    PyObject *name = code ? NULL : PyObject_Str(dtype);
    if (!name)
        return code;
    int at = 0;
    while (at < TYPE_COUNT && PyUnicode_CompareWithASCIIString(name, TYPES[at].numpy) != 0)
        at++;
    Py_DECREF(name);
    if (at == TYPE_COUNT)
        return PyErr_Format(PyExc_TypeError, "an array's type is %S, which Hone does not have",
                            dtype);
    code = PyLong_FromLong(TYPES[at].dtype);
    PyObject *kept = code ? PyDict_SetDefault(type_codes, dtype, code) : NULL;
    Py_XDECREF(code);
    return kept;
}

static bool read_storage(PyObject *array, hone_tensor *tensor)
{
    PyObject *data = PyObject_GetAttr(array, names[BASE_DATA]);
    void *buffer = NULL;
    const bool has_buffer = data && (data == Py_None || read_handle(data, &buffer));
    Py_XDECREF(data);
    if (!has_buffer) {
        if (PyErr_ExceptionMatches(PyExc_AttributeError))
            PyErr_Format(PyExc_TypeError,
                         "an operand is a %s; it must be a pyopencl array, in a buffer",
                         Py_TYPE(array)->tp_name);
        return false;
    }
    PyObject *dtype = PyObject_GetAttr(array, names[DTYPE]);
    PyObject *code = dtype ? find_type_code(dtype) : NULL;
    Py_XDECREF(dtype);
    if (code)
        *tensor = (hone_tensor){.buffer = buffer, .dtype = (hone_dtype)PyLong_AsLong(code)};
    return code != NULL;
}

bool read_tensor(PyObject *array, hone_tensor *tensor)
{
    int32_t stride_count;
    if (!read_storage(array, tensor) ||
        !take_integer(PyObject_GetAttr(array, names[OFFSET]), &tensor->offset) ||
        !take_integers(PyObject_GetAttr(array, names[SHAPE]), tensor->shape, &tensor->rank) ||
        !take_integers(PyObject_GetAttr(array, names[STRIDES]), tensor->strides, &stride_count))
        return false;

    const int64_t size = (int64_t)hone_dtype_size(tensor->dtype);
    bool is_whole = tensor->offset % size == 0;
    tensor->offset /= size;
    for (int32_t axis = 0; axis < tensor->rank; axis++) {
        is_whole &= tensor->strides[axis] % size == 0;
        tensor->strides[axis] /= size;
    }
    if (!is_whole)
        PyErr_SetString(PyExc_ValueError, "an array's offset and strides must be whole elements");
    return is_whole;
}

bool read_attr(const char *name, PyObject *value, hone_attr *attr)
{
    if (PyUnicode_Check(value)) {
        const char *text;
        if (!PyArg_Parse(value, "s", &text))
            return false;
        *attr = hone_text(name, text);
    } else if (PyTuple_Check(value) || PyList_Check(value)) {
        *attr = hone_ints(name, 0, NULL);
        Py_INCREF(value);
        return take_integers(value, attr->ints, &attr->count);
    } else if (PyBool_Check(value)) {
        *attr = hone_bool(name, value == Py_True);
    } else if (PyIndex_Check(value)) {
        *attr = hone_int(name, PyLong_AsLongLong(value));
    } else {
        *attr = hone_real(name, PyFloat_AsDouble(value));
    }
    if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_TypeError))
        PyErr_Format(PyExc_TypeError,
                     "%s is a %s, and names no operand; an attribute must be a number, a string "
                     "or a list of integers",
                     name, Py_TYPE(value)->tp_name);
    return !PyErr_Occurred();
}

static bool add_events(PyObject *array, PyObject *owners)
{
    PyObject *events = PyObject_GetAttr(array, names[EVENTS]);
    const bool added =
        events && PyList_SetSlice(owners, PY_SSIZE_T_MAX, PY_SSIZE_T_MAX, events) == 0;
    Py_XDECREF(events);
    return added;
}

bool read_waits(PyObject *arrays, wait_list *waits)
{
    *waits = (wait_list){.owners = PyList_New(0)};
    if (!waits->owners)
        return false;
    for (Py_ssize_t at = 0; at < PyList_GET_SIZE(arrays); at++) {
        PyObject *array = PyList_GET_ITEM(arrays, at);
        if (array != Py_None && !add_events(array, waits->owners))
            return false;
    }

    waits->count = (cl_uint)PyList_GET_SIZE(waits->owners);
    if (waits->count == 0)
        return true;
    waits->events = PyMem_Calloc(waits->count, sizeof(cl_event));
    if (!waits->events)
        return PyErr_NoMemory() != NULL;
    for (cl_uint at = 0; at < waits->count; at++) {
        void *event;
        if (!read_handle(PyList_GET_ITEM(waits->owners, at), &event))
            return false;
        waits->events[at] = event;
    }
    return true;
}

void free_waits(wait_list *waits)
{
    Py_XDECREF(waits->owners);
    PyMem_Free(waits->events);
}

static bool has_waited_for(const wait_list *waits, const PyObject *event)
{
    for (cl_uint at = 0; at < waits->count; at++)
        if (PyList_GET_ITEM(waits->owners, at) == event)
            return true;
    return false;
}

/* Another thread may have added an event meanwhile, which must stay. */
static bool replace_events(PyObject *events, const wait_list *waits, PyObject *event)
{
    if (PyList_Append(events, event) < 0)
        return false;
    Py_ssize_t covered = 0;
    while (has_waited_for(waits, PyList_GET_ITEM(events, covered)))
        covered++;
    return PyList_SetSlice(events, 0, covered, NULL) == 0;
}

PyObject *publish_event(cl_event event, const wait_list *waits, PyObject *outputs)
{
    PyObject *adopted =
        PyObject_CallFunction(adopt_event, "NO", PyLong_FromVoidPtr(event), Py_False);
    for (Py_ssize_t at = 0; adopted && at < PyList_GET_SIZE(outputs); at++) {
        PyObject *events = PyObject_GetAttr(PyList_GET_ITEM(outputs, at), names[EVENTS]);
        if (!events || !replace_events(events, waits, adopted))
            Py_CLEAR(adopted);
        Py_XDECREF(events);
    }
    return adopted;
}
