// Counts digits (kernels/digits.h) on the card. A queue calls this on the main thread.
#pragma once

#include "kernels/digits.h"

#include <cuda_runtime_api.h>

BEGIN_C_LINKAGE

// Enqueues the counting, and the copy of the counts to the host.
cudaError_t stream_count_digits(const DigitCounting *counting, cudaStream_t stream);

END_C_LINKAGE
