// Turns the status of a CUDA call into an Error that names a remedy. The CUDA back end's host code
// passes its calls through this, on whichever thread makes them.
#pragma once

#include "core/error.h"

#include <cuda_runtime_api.h>

// Returns true on success. `action` completes the sentence "CUDA could not ...".
static inline bool cuda_check(cudaError_t status, const char *action, Error *error) {
    if (status == cudaSuccess)
        return true;
    const char *remedy = "check the GPU with nvidia-smi, or set run.backend = \"cpu\"";
    if (status == cudaErrorMemoryAllocation)
        remedy = "lower run.device_memory and run.host_memory, or put fewer ranks on this GPU";
    if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion)
        remedy = "build volproc with this GPU in CMAKE_CUDA_ARCHITECTURES";
    return error_fail(error, "CUDA could not %s: %s; %s", action, cudaGetErrorString(status),
                      remedy);
}
