#include "adapters/dynamic.h"

#include "kernel/os/system.h"

#include <dlfcn.h>

static algal_status fail_to_load(const dynamic_library *library, algal_error *err)
{
    algal_error_set(err, ALGAL_IO_FAILED, "cannot load %s", library->file);
    error_hint(err, "install the package %s (%s)", library->package, dlerror());
    return ALGAL_IO_FAILED;
}

algal_status dynamic_load(dynamic_library *library, algal_error *err)
{
    static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
    if (library->loaded)
        return ALGAL_OK;
    SCOPED_LOCK(&loading);
    if (library->loaded)
        return ALGAL_OK;

    void *handle = dlopen(library->file, RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        return fail_to_load(library, err);
    for (size_t i = 0; library->names[i]; i++) {
        void *function = dlsym(handle, library->names[i]);
        if (!function)
            return fail_to_load(library, err);
        memcpy((char *)library->functions + i * sizeof function, (const void *)&function, sizeof function);
    }
    if (library->start)
        library->start();
    library->loaded = true;
    return ALGAL_OK;
}
