// Built in place of kernels/cuda where there is no CUDA toolkit.
#include "kernels/backend.h"

const Backend *backend_cuda(void) {
    return NULL;
}
