// Defines the bits of a separable filter: its weights, the order in which it takes in its samples,
// and the per-voxel reference. Both back ends share these functions. They are pure, for any thread
// of the host or the GPU.
#pragma once

#include "kernels/maths.h"
#include "kernels/window.h"

// Lists the axes that are filtered, in the order of the passes, and returns their number.
SHARED_INLINE int separable_axes(const Window *window, int axes[MAX_SEPARABLE_AXES]) {
    int count = 0;
    for (int axis = 0; axis < AXES && count < MAX_SEPARABLE_AXES; axis++)
        if (window->size[axis] > 1)
            axes[count++] = axis;
    return count;
}

// The weight of a sample at a distance from the centre. It takes only multiplications, which round
// alike on every processor, as exp() does not.
SHARED_INLINE double separable_weight(double peak, double decay, int distance) {
    double weight = peak;
    for (int power = distance * distance; power > 0; power /= 2) {
        if (power % 2)
            weight *= decay;
        decay *= decay;
    }
    return weight;
}

// IEEE 754's minimum: a NaN wins, and -0 is less than +0. The two choices differ only in those
// cases, and there the union of their bits is the answer. This form vectorises well.
SHARED_INLINE float lesser_f32(float a, float b) {
    return float_from_bits(bits_of_float(a < b ? a : b) | bits_of_float(b < a ? b : a));
}

SHARED_INLINE double lesser_f64(double a, double b) {
    return double_from_bits(bits_of_double(a < b ? a : b) | bits_of_double(b < a ? b : a));
}

#define REAL float
#define TYPED(name) name##_f32
#define LIBM(name) name##f
#include "kernels/separable.inc"
#undef REAL
#undef TYPED
#undef LIBM

#define REAL double
#define TYPED(name) name##_f64
#define LIBM(name) name
#include "kernels/separable.inc"
#undef REAL
#undef TYPED
#undef LIBM
