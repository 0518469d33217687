/* A runtime is a capsule, and lasts until the last call or graph that uses it has gone. */
#include "native.h"

static const char RUNTIME[] = "hone.runtime";

int as_runtime(PyObject *capsule, void *runtime)
{
    if (capsule == Py_None) {
        PyErr_SetString(PyExc_ValueError, "the runtime is closed");
        return 0;
    }
    *(hone_runtime **)runtime = PyCapsule_GetPointer(capsule, RUNTIME);
    return *(hone_runtime **)runtime != NULL;
}

int as_handle(PyObject *address, void *handle)
{
    *(void **)handle = PyLong_AsVoidPtr(address);
    return !PyErr_Occurred();
}

static PyObject *none_if(bool is_done)
{
    return is_done ? Py_BuildValue("") : NULL;
}

static void destroy(PyObject *capsule)
{
    hone_runtime *runtime = PyCapsule_GetPointer(capsule, RUNTIME);
    WITHOUT_GIL(hone_destroy(runtime));
}

/* For PyMem_Free. */
static const char **list_paths(PyObject *paths)
{
    const char **list = PyMem_Calloc((size_t)PyTuple_GET_SIZE(paths) + 1, sizeof *list);
    if (!list)
        PyErr_NoMemory();
    for (Py_ssize_t at = 0; list && at < PyTuple_GET_SIZE(paths); at++) {
        if (!PyArg_Parse(PyTuple_GET_ITEM(paths, at), "y", &list[at])) {
            PyMem_Free(list);
            return NULL;
        }
    }
    return list;
}

static PyObject *create(PyObject *module, PyObject *args)
{
    void *context, *device;
    PyObject *read_only;
    hone_options options = {.size = sizeof options, .progress = watch_progress};
    if (!PyArg_ParseTuple(args, "O&O&yO!iidI", as_handle, &context, as_handle, &device,
                          &options.cache_path, &PyTuple_Type, &read_only, &options.mode,
                          &options.effort, &options.budget_seconds, &options.seed))
        return NULL;
    const char **paths = list_paths(read_only);
    if (!paths)
        return NULL;
    options.cache_path = *options.cache_path ? options.cache_path : NULL;
    options.read_only_caches = *paths ? paths : NULL;

    hone_runtime *runtime;
    hone_status status;
    WITHOUT_GIL(status = hone_create(context, device, &options, &runtime));
    PyMem_Free(paths);
    return succeeded(status) ? PyCapsule_New(runtime, RUNTIME, destroy) : NULL;
}

static PyObject *save(PyObject *module, PyObject *capsule)
{
    hone_runtime *runtime;
    if (!as_runtime(capsule, &runtime))
        return NULL;
    WITHOUT_GIL(hone_save(runtime));
    Py_RETURN_NONE;
}

static PyObject *load_file(PyObject *args, hone_status (*load)(hone_runtime *, const char *))
{
    hone_runtime *runtime;
    const char *path;
    return none_if(PyArg_ParseTuple(args, "O&y", as_runtime, &runtime, &path) &&
                   succeeded(load(runtime, path)));
}

static PyObject *load_plugin(PyObject *module, PyObject *args)
{
    return load_file(args, hone_load_plugin);
}

static PyObject *load_manifest(PyObject *module, PyObject *args)
{
    return load_file(args, hone_load_manifest);
}

static PyObject *load_manifest_text(PyObject *module, PyObject *args)
{
    hone_runtime *runtime;
    const char *text;
    return none_if(PyArg_ParseTuple(args, "O&s", as_runtime, &runtime, &text) &&
                   succeeded(hone_load_manifest_text(runtime, text, NULL)));
}

/* The arguments of each function below start with the first five fields of a python_call. `format`
 * and what follows it are for the rest. */
#define PARSE_CALL(args, call, format, ...)                                                        \
    (PyArg_ParseTuple(args, "O&sO!O!O" format, as_runtime, &(call)->runtime, &(call)->op,          \
                      &PyTuple_Type, &(call)->inputs, &PyDict_Type, &(call)->named,                \
                      &(call)->allocate, __VA_ARGS__) &&                                           \
     read_call(call))

static PyObject *run(PyObject *module, PyObject *args)
{
    python_call call = {0};
    wait_list waits = {0};
    void *queue;
    cl_event event = NULL;
    hone_status status = HONE_OK;
    if (PARSE_CALL(args, &call, "O&", as_handle, &queue) && read_waits(call.arrays, &waits))
        WITHOUT_GIL(
            status = hone_run(call.runtime, &call.call, queue, waits.count, waits.events, &event));
    PyObject *published = succeeded(status) ? publish_event(event, &waits, call.outputs) : NULL;
    PyObject *result = published ? call_result(&call) : NULL;
    Py_XDECREF(published);
    free_waits(&waits);
    free_call(&call);
    return result;
}

static PyObject *record(PyObject *module, PyObject *args)
{
    python_call call = {0};
    void *recorder;
    PyObject *result = NULL;
    if (PARSE_CALL(args, &call, "O&", as_handle, &recorder) &&
        succeeded(hone_run(call.runtime, &call.call, recorder, 0, NULL, NULL)))
        result = Py_BuildValue("NOO", call_result(&call), call.arrays, call.outputs);
    free_call(&call);
    return result;
}

static bool list_trial(void *list, const hone_cache_trial *trial)
{
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *fields =
        Py_BuildValue("sssdy", trial->variant, trial->knobs, hone_trial_status_name(trial->status),
                      trial->median_us, trial->reason);
    const bool added = fields && PyList_Append(list, fields) == 0;
    Py_XDECREF(fields);
    PyGILState_Release(state);
    return added;
}

static hone_status tune_and_list(const python_call *call, const hone_tune_options *options,
                                 PyObject *trials)
{
    const hone_status status = hone_tune(call->runtime, &call->call, options);
    return status == HONE_OK ? hone_visit_trials(call->runtime, &call->call, list_trial, trials)
                             : status;
}

static PyObject *tune(PyObject *module, PyObject *args)
{
    python_call call = {0};
    hone_tune_options options = {.size = sizeof options, .progress = watch_progress};
    hone_status status = HONE_OK;
    PyObject *trials = PyList_New(0);
    if (trials && PARSE_CALL(args, &call, "idIO", &options.effort, &options.budget_seconds,
                             &options.flags, &options.progress_user))
        WITHOUT_GIL(status = tune_and_list(&call, &options, trials));
    if (!succeeded(status))
        Py_CLEAR(trials);
    free_call(&call);
    return trials;
}

PyMethodDef runtime_functions[] = {
    {"create", create, METH_VARARGS, NULL},
    {"save", save, METH_O, NULL},
    {"load_plugin", load_plugin, METH_VARARGS, NULL},
    {"load_manifest", load_manifest, METH_VARARGS, NULL},
    {"load_manifest_text", load_manifest_text, METH_VARARGS, NULL},
    {"run", run, METH_VARARGS, NULL},
    {"record", record, METH_VARARGS, NULL},
    {"tune", tune, METH_VARARGS, NULL},
    {0},
};
