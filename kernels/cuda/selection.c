// All CUDA runtimes in a process share the driver's current context. The runtime's own calls cannot
// serve here, since they would start CUDA, and make a context on a card that nobody uses.
#include "kernels/cuda/selection.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stddef.h>

// NULL unless the process has loaded the driver.
static void *driver_function(const char *name) {
    static void *_Atomic driver;
    if (!driver)
        driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    return driver ? dlsym(driver, name) : NULL;
}

void *cuda_save_selection(void) {
    CUresult (*get_current)(CUcontext *) = driver_function("cuCtxGetCurrent");
    CUcontext context = NULL;
    return get_current && get_current(&context) == CUDA_SUCCESS ? context : NULL;
}

bool cuda_restore_selection(void *selection, Error *error) {
    CUresult (*set_current)(CUcontext) = driver_function("cuCtxSetCurrent");
    return (set_current && set_current(selection) == CUDA_SUCCESS) ||
           error_fail(error, "CUDA could not go back to the GPU that the caller had selected");
}
