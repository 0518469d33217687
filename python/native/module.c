#include "native.h"

PyMODINIT_FUNC PyInit__native(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "hone._native", .m_size = -1,
                                     .m_methods = runtime_functions};
    PyObject *module = prepare_values() ? PyModule_Create(&definition) : NULL;
    if (module && (PyModule_AddFunctions(module, graph_functions) < 0 ||
                   PyModule_AddStringConstant(module, "VERSION", hone_version()) < 0))
        Py_CLEAR(module);
    return module;
}
