// Stands in for kernels/cuda in a build without the CUDA toolkit, and says that there is no such
// back end.
#include "kernels/backend.h"
#include "kernels/cuda/launch.h"

const Backend *backend_cuda(void) {
    return NULL;
}

const char *launch_choose(const Kernel *kernel, Launch *launch) {
    (void)kernel, (void)launch;
    return NULL;
}
