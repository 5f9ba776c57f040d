// Allocates, fills and copies pitched device memory, for the CUDA back end on the main thread.
// CUDA's 2D and 3D calls accept no pitch of 2 GiB or more, so such rows go through its 1D calls
// instead.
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
