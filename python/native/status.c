/* Failures as exceptions, and exceptions as cancellations. */
#include "native.h"

bool succeeded(hone_status status)
{
    if (PyErr_Occurred())
        return false;
    if (status == HONE_OK)
        return true;

    /* A compiler's log may hold any bytes. */
    PyObject *message = PyBytes_FromString(hone_last_error());
    PyObject *errors = message ? PyImport_ImportModule("hone._errors") : NULL;
    if (errors)
        Py_XDECREF(PyObject_CallMethod(errors, "fail", "iO", (int)status, message));
    Py_XDECREF(errors);
    Py_XDECREF(message);
    return false;
}

bool watch_progress(void *user, const hone_progress *progress)
{
    const PyGILState_STATE state = PyGILState_Ensure();
    if (!PyErr_Occurred() && PyErr_CheckSignals() == 0 && user && user != Py_None)
        Py_XDECREF(PyObject_CallFunction(user, "Kdd", (unsigned long long)progress->trials,
                                         progress->fraction, progress->best_us));
    const bool goes_on = !PyErr_Occurred();
    PyGILState_Release(state);
    return goes_on;
}
