/*
 * Before 2.34, glibc kept these in libdl, which a program need not have loaded. The preload cannot
 * depend on it, since an image may lack the file. The linker's --wrap sends the calls here.
 */
#include <dlfcn.h>
#include <stddef.h>

#include "preload/libc/imports.h"

OPTIONAL void *__libc_dlopen_mode(const char *path, int flags);
OPTIONAL void *__libc_dlsym(void *handle, const char *name);

static void *from_libdl(const char *name) {
    void *libdl = __libc_dlopen_mode ? __libc_dlopen_mode("libdl.so.2", RTLD_NOW) : NULL;
    return libdl ? __libc_dlsym(libdl, name) : NULL;
}

/* `volatile` rules out a tail call: what RTLD_NEXT means depends on who the caller is. */
#define WRAP(name, failure, parameters, arguments)                                                 \
    OPTIONAL __typeof__(name) __real_##name;                                                       \
    __typeof__(name) __wrap_##name;                                                                \
    __typeof__(failure) __wrap_##name parameters {                                                 \
        __typeof__(name) *function = __real_##name ? (void *)__real_##name : from_libdl(#name);    \
        volatile __typeof__(failure) result = function ? function arguments : failure;             \
        return result;                                                                             \
    }

WRAP(dlsym, NULL, (void *handle, const char *name), (handle, name))
WRAP(dlerror, (char *)NULL, (void), ())
