// Tests of which CUDA path a kernel takes, for test_kernels. Every path gives the same bits, so a
// comparison of values would still pass if a fast path were lost. The choice is made by host code:
// these tests need a build with CUDA, but no GPU.
#pragma once

void ordinary_kernels_take_their_fast_paths(void **state);

// Otherwise the comparison of values on a GPU could leave a path untested.
void random_kernels_reach_every_path(void **state);
