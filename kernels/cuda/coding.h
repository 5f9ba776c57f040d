// Runs the coders of kernels/codec on the card. A queue calls these on the main thread.
#pragma once

#include "kernels/codec/coding.h"

#include <cuda_runtime_api.h>

// Each enqueues all of a batch's copies and kernels.
cudaError_t stream_decode(const DeviceBatch *batch, cudaStream_t stream);
cudaError_t stream_encode(const DeviceBatch *batch, cudaStream_t stream);
