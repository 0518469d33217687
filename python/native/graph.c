/* A graph is a capsule, whose context is its runtime's. */
#include "native.h"

static const char GRAPH[] = "hone.graph";

static int as_graph(PyObject *capsule, void *graph)
{
    *(hone_graph **)graph = PyCapsule_GetPointer(capsule, GRAPH);
    return *(hone_graph **)graph != NULL;
}

static void destroy(PyObject *capsule)
{
    hone_graph_destroy(PyCapsule_GetPointer(capsule, GRAPH));
    Py_DECREF(PyCapsule_GetContext(capsule));
}

static PyObject *graph_create(PyObject *module, PyObject *owner)
{
    hone_runtime *runtime;
    hone_graph *graph;
    if (!as_runtime(owner, &runtime) || !succeeded(hone_graph_create(runtime, &graph)))
        return NULL;
    PyObject *capsule = PyCapsule_New(graph, GRAPH, destroy);
    if (!capsule) {
        hone_graph_destroy(graph);
        return NULL;
    }
    Py_INCREF(owner);
    PyCapsule_SetContext(capsule, owner);
    return Py_BuildValue("NN", capsule, PyLong_FromVoidPtr(hone_graph_record(graph)));
}

static PyObject *graph_temporary(PyObject *module, PyObject *capsule)
{
    hone_graph *graph;
    return as_graph(capsule, &graph) ? PyLong_FromVoidPtr(hone_graph_temporary(graph)) : NULL;
}

static PyObject *graph_plan(PyObject *module, PyObject *capsule)
{
    hone_graph *graph;
    if (!as_graph(capsule, &graph))
        return NULL;
    hone_status status;
    WITHOUT_GIL(status = hone_graph_plan(graph, NULL));
    if (!succeeded(status))
        return NULL;
    const hone_graph_info *info = hone_graph_get_info(graph);
    return Py_BuildValue("KK", (unsigned long long)info->launches,
                         (unsigned long long)info->memory_bytes);
}

static PyObject *graph_enqueue(PyObject *module, PyObject *args)
{
    hone_graph *graph;
    void *queue;
    PyObject *arrays, *outputs;
    if (!PyArg_ParseTuple(args, "O&O&O!O!", as_graph, &graph, as_handle, &queue, &PyList_Type,
                          &arrays, &PyList_Type, &outputs))
        return NULL;
    wait_list waits;
    cl_event event = NULL;
    hone_status status = HONE_OK;
    if (read_waits(arrays, &waits))
        WITHOUT_GIL(status = hone_graph_enqueue(graph, queue, waits.count, waits.events, &event));
    PyObject *published = succeeded(status) ? publish_event(event, &waits, outputs) : NULL;
    free_waits(&waits);
    return published;
}

static PyObject *graph_profile(PyObject *module, PyObject *args)
{
    hone_graph *graph;
    void *queue;
    if (!PyArg_ParseTuple(args, "O&O&", as_graph, &graph, as_handle, &queue))
        return NULL;
    hone_status status;
    WITHOUT_GIL(status = hone_graph_profile(graph, queue));
    if (!succeeded(status))
        return NULL;
    Py_RETURN_NONE;
}

static void add_text(void *bytes, const char *text)
{
    PyBytes_ConcatAndDel(bytes, PyBytes_FromString(text));
}

static PyObject *graph_text(PyObject *module, PyObject *capsule)
{
    hone_graph *graph;
    if (!as_graph(capsule, &graph))
        return NULL;
    PyObject *bytes = PyBytes_FromString("");
    if (!succeeded(hone_graph_print(graph, HONE_GRAPH_TEXT, add_text, &bytes)))
        Py_CLEAR(bytes);
    return bytes;
}

PyMethodDef graph_functions[] = {
    {"graph_create", graph_create, METH_O, NULL},
    {"graph_temporary", graph_temporary, METH_O, NULL},
    {"graph_plan", graph_plan, METH_O, NULL},
    {"graph_enqueue", graph_enqueue, METH_VARARGS, NULL},
    {"graph_profile", graph_profile, METH_VARARGS, NULL},
    {"graph_text", graph_text, METH_O, NULL},
    {0},
};
