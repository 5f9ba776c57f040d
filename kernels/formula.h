// Defines the ops that only formulas use, for both back ends. As in kernels/maths.h, each function
// exists for both working types, and all are pure, for any thread of the host or the GPU.
#pragma once

#include "kernels/maths.h"

#define OP_HAS_ARGUMENT(code) ((code) != OP_LOG && ((code) < OP_SQUARE || (code) > OP_SHELVE))

// A CPU cannot vectorise the C library's logf() and expf(), which a correction for absorption calls
// for every voxel. The vector libraries can, but their bits depend on the processor. The two below
// have no branches, and are within one last place of the truth. Their polynomials are minimax fits.

#define LN2_HIGH 0.6931472F
#define LN2_LOW (-1.9046542e-9F)

// Splits the value into 2^exponent * (1 + f), where 1 + f lies between sqrt(1/2) and sqrt(2).
SHARED_INLINE float ln_f32(float value) {
    const uint32_t root_of_half = 0x3f3504f3, fraction = 0x7fffff;
    bool is_subnormal = value < 0x1p-126F;
    uint32_t bits = bits_of_float(is_subnormal ? value * 0x1p23F : value);
    uint32_t steps = (bits - root_of_half) & ~fraction;
    float exponent = fmaf((float)(int32_t)steps, 0x1p-23F, is_subnormal ? -23.0F : 0.0F);
    float f = float_from_bits(bits - steps) - 1;
    float sum = fmaf(fmaf(fmaf(-0.07623061F, f, 0.12905502F), f, -0.13242981F), f, 0.14181635F);
    sum = fmaf(fmaf(fmaf(sum, f, -0.16609056F), f, 0.20001985F), f, -0.25001585F);
    sum = fmaf(fmaf(sum, f, 0.33333325F), f, -0.49999988F);
    float result = fmaf(exponent, LN2_HIGH, fmaf(sum * f, f, f));
    result = value < INFINITY ? result : value;
    result = value < 0 ? NAN : result;
    return value == 0 ? -INFINITY : result;
}

// Splits the value into n * ln 2 + r. Adding `shift` rounds n to a whole number, which then stands
// in the sum's lowest bits. 2^n is applied in two halves, since it may not be a normal float.
SHARED_INLINE float exp_f32(float value) {
    const float shift = 0x1.8p23F + 254;
    float bounded = value > 89 ? 89 : value;
    bounded = bounded < -104 ? -104 : bounded;
    float shifted = fmaf(bounded, 1.442695F, shift), n = shifted - shift;
    float r = fmaf(-n, LN2_LOW, fmaf(-n, LN2_HIGH, bounded));
    float sum = fmaf(fmaf(0.00138146F, r, 0.008368716F), r, 0.04166839F);
    sum = fmaf(fmaf(fmaf(sum, r, 0.16666521F), r, 0.49999994F), r * r, r) + 1;
    uint32_t exponents = bits_of_float(shifted) & 0x1ff, lower = exponents / 2;
    return sum * float_from_bits(lower << 23) * float_from_bits((exponents - lower) << 23);
}

SHARED_CALLED double ln_f64(double value) {
    return log(value);
}

SHARED_CALLED double exp_f64(double value) {
    return exp(value);
}

#define REAL float
#define TYPED(name) name##_f32
#define LIBM(name) name##f
#define HYPOT_LIMIT 0x1p40F
#include "kernels/formula.inc"
#undef REAL
#undef TYPED
#undef LIBM
#undef HYPOT_LIMIT

#define REAL double
#define TYPED(name) name##_f64
#define LIBM(name) name
#define HYPOT_LIMIT 0x1p300
#include "kernels/formula.inc"
#undef REAL
#undef TYPED
#undef LIBM
#undef HYPOT_LIMIT
