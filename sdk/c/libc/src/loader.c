// An app is one module. These let a program that could use plug-ins be linked, and find that it has none.

#include <dlfcn.h>

#include "internal.h"

static _Thread_local char *last_error;

WEAK void *dlopen(const char *path, int flags) {
    last_error = "an app can't load a library";
    return NULL;
}

WEAK void *dlsym(void *library, const char *name) {
    return dlopen(name, 0);
}

WEAK int dlclose(void *library) {
    last_error = "no library is loaded";
    return -1;
}

WEAK char *dlerror(void) {
    char *error = last_error;
    last_error = NULL;
    return error;
}
