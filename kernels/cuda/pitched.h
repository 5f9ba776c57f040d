// Pitched device memory. CUDA's 2D and 3D calls take no pitch of 2 GiB or more, so the functions
// here send such rows through the 1D calls.
#pragma once

#include "kernels/buffer.h"

#include <cuda_runtime_api.h>

typedef struct {
    char *to;
    const char *from;
    int64_t to_pitch, from_pitch;
    int64_t row_bytes, rows;
    enum cudaMemcpyKind direction;
} RowCopy;

cudaError_t pitched_allocate(Buffer *buffer);
cudaError_t pitched_fill(const Buffer *buffer, int byte, cudaStream_t stream);
cudaError_t pitched_copy(const RowCopy *copy, cudaStream_t stream);
