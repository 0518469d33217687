/* The module hone._native: the public C API on Python's values. python/hone/_native.pyi lists its
 * functions, and the package adds the names and defaults that users see.
 *
 * A function that fails returns NULL or false, with a Python exception set.
 */
#ifndef HONE_PYTHON_NATIVE_H
#define HONE_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <hone/graph.h>
#include <hone/tune.h>

/* ---- values.c: arrays, attributes and events ---- */

bool prepare_values(void);
const char *numpy_name(hone_dtype dtype);
bool read_tensor(PyObject *array, hone_tensor *tensor);
/* The attribute points into the value. */
bool read_attr(const char *name, PyObject *value, hone_attr *attr);

typedef struct wait_list {
    PyObject *owners; /* keeps the events alive while other threads run */
    cl_event *events;
    cl_uint count;
} wait_list;

/* The events that a list of arrays and Nones is waiting for. Free it even after a failure. */
bool read_waits(PyObject *arrays, wait_list *waits);
void free_waits(wait_list *waits);

/* Hands an event to pyopencl. Among each output's events, it replaces those that it waited for. */
PyObject *publish_event(cl_event event, const wait_list *waits, PyObject *outputs);

/* ---- call.c: calls ---- */

typedef struct python_call {
    hone_runtime *runtime;
    const char *op;
    PyObject *inputs;   /* a tuple */
    PyObject *named;    /* a dict of operands and attributes */
    PyObject *allocate; /* makes an output, from the first operand, a type, a shape and strides */

    PyObject *arrays;  /* a list: each operand, or None */
    PyObject *outputs; /* a list */
    const hone_operand_def *defs;
    hone_call call;
    hone_tensor tensors[HONE_MAX_OPERANDS];
    const hone_tensor *operands[HONE_MAX_OPERANDS];
    hone_attr attrs[HONE_MAX_ATTRS];
} python_call;

/* Fills in a zeroed call from its first five fields. Free it even after a failure. */
bool read_call(python_call *call);
/* The output, or a tuple if there are several. */
PyObject *call_result(const python_call *call);
void free_call(python_call *call);

/* ---- status.c: results ---- */

/* Raises hone.Error for a failure, unless a callback has raised already. */
bool succeeded(hone_status status);

/* Cancels at Ctrl-C. Unless NULL or None, `user` is a function to tell, which may raise. */
bool watch_progress(void *user, const hone_progress *progress);

/* Evaluates a call of the library while other threads run. */
#define WITHOUT_GIL(statement)                                                                     \
    do {                                                                                           \
        PyThreadState *saved_ = PyEval_SaveThread();                                               \
        statement;                                                                                 \
        PyEval_RestoreThread(saved_);                                                              \
    } while (0)

/* ---- runtime.c and graph.c: the functions ---- */

/* Converters for "O&": a runtime's capsule, and an OpenCL object's address. */
int as_runtime(PyObject *capsule, void *runtime);
int as_handle(PyObject *address, void *handle);

extern PyMethodDef runtime_functions[];
extern PyMethodDef graph_functions[];

#endif
