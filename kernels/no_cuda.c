// Built in place of kernels/cuda where there is no CUDA toolkit.
#include "kernels/backend.h"
#include "kernels/cuda/launch.h"

const Backend *backend_cuda(void) {
    return NULL;
}

const char *launch_choose(const Kernel *kernel, Launch *launch) {
    (void)kernel, (void)launch;
    return NULL;
}
