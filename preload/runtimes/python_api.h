/* The few calls of CPython's stable ABI that adapters need. The caller must hold the GIL. */
#pragma once

#include "preload/hooks/object.h"

#define PYTHON_CALLS(CALL)                                                                         \
    CALL(void, Py_DecRef, void *)                                                                  \
    CALL(void, PyErr_Clear, void)                                                                  \
    CALL(void *, PyEval_GetFrame, void)                                                            \
    CALL(void *, PyObject_GetAttrString, void *, const char *)                                     \
    CALL(void *, PyDict_GetItemString, void *, const char *)                                       \
    CALL(int, PyDict_SetItemString, void *, const char *, void *)                                  \
    CALL(const char *, PyUnicode_AsUTF8, void *)                                                   \
    CALL(long, PyLong_AsLong, void *)                                                              \
    CALL(void *, PyLong_FromLong, long)                                                            \
    CALL(void *, PyLong_AsVoidPtr, void *)                                                         \
    CALL(void *, PyLong_FromVoidPtr, void *)                                                       \
    CALL(void *, PyModule_GetDef, void *)                                                          \
    CALL(long, PySet_Size, void *)                                                                 \
    CALL(void *, PySet_Pop, void *)                                                                \
    CALL(void *, Py_BuildValue, const char *, ...)

struct python_api {
#define MEMBER(result, name, ...) result (*name)(__VA_ARGS__);
    PYTHON_CALLS(MEMBER)
#undef MEMBER
};

/* Fails for a file that is no Python 3. */
static inline bool python_api_find(const struct object *python, struct python_api *api) {
#define FIND(result, name, ...) (api->name = object_symbol(python, #name)) &&
    return PYTHON_CALLS(FIND) true;
#undef FIND
}

/* Borrowed. It is not found by its symbol, as a program that embeds Python may hold the real one.
 */
static inline void *python_none(const struct python_api *api) {
    void *none = api->Py_BuildValue("");

    api->Py_DecRef(none);
    return none;
}
