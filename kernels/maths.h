// The arithmetic on single voxels that both back ends share: conversions, ops and interpolation.
// Each function exists for both working types, as in lerp_f32() and lerp_f64(), and is written
// once, in convert.inc or maths.inc. They are pure, for any thread of the host or the GPU.
//
// Compilers are told not to fuse products and sums, and the fused ones are written out. A fast path
// that does these operations in this order therefore gives the same bits as the reference in
// voxel.h.
#pragma once

#include "core/dataset.h"
#include "kernels/bits.h"
#include "kernels/position.h"

// A long function with several uses, of which the GPU calls one copy.
#ifdef __CUDACC__
#define SHARED_CALLED inline __host__ __device__ __noinline__
#else
#define SHARED_CALLED static inline
#endif

// The Losses of the voxels that one thread converts in one go, which are far fewer than 2^32.
// Counters as narrow as a float keep the CPU's vectors full, and spare the GPU's registers.
typedef struct {
    uint32_t saturated, non_finite;
} LossCounts;

// The prefilter's weight at a distance from its centre. The exact inverse of the cubic B-spline is
// sqrt(3) * (sqrt(3) - 2)^distance. It is cut off at PREFILTER_REACH, and scaled to sum to 1 again.
SHARED_INLINE double prefilter_tap(int distance) {
    const double taps[PREFILTER_REACH + 1] = {
        1.7320508541043094,     -0.46410162760688617,    0.12435565632323485,
        -0.033320997686053025,  0.008928334420977221,    -0.002392339997855843,
        0.0006410255704461471,  -0.00017176228392874496, 4.602356526883243e-05,
        -1.233197714658472e-05, 3.3043433175064382e-06,  -8.853961234410272e-07,
        2.3724117625767e-07,    -6.356858158965235e-08};
    return taps[distance];
}

#define REAL float
#define TYPED(name) name##_f32
#define LIBM(name) name##f
#include "kernels/convert.inc"
#include "kernels/maths.inc"
#undef REAL
#undef TYPED
#undef LIBM

#define REAL double
#define TYPED(name) name##_f64
#define LIBM(name) name
#include "kernels/convert.inc"
#include "kernels/maths.inc"
#undef REAL
#undef TYPED
#undef LIBM
