// The ops and the interpolation of kernels/maths.h, which includes this once for each working type
// REAL. TYPED() gives a name its suffix, and LIBM() picks the C library's function for that type.

// For the basic ops.
SHARED_INLINE REAL TYPED(apply_op)(OpCode code, REAL value, REAL argument) {
    switch (code) {
    case OP_ADD: return value + argument;
    case OP_SUBTRACT: return value - argument;
    case OP_MULTIPLY: return value * argument;
    case OP_DIVIDE: return value / argument;
    case OP_AT_LEAST: return value < argument ? argument : value;
    case OP_AT_MOST: return value > argument ? argument : value;
    case OP_LOG: return LIBM(log)(value);
    case OP_MISSING: return value == argument ? (REAL)NAN : value;
#define OP_LABEL(name) case name:
        EACH_FORMULA_OP(OP_LABEL) EACH_SHELF_OP(OP_LABEL) break;
    }
    __builtin_unreachable();
}

// A position's fraction as a number from 0 up to 1.
SHARED_INLINE REAL TYPED(weight)(int32_t fraction) {
    return (REAL)fraction * ((REAL)1 / POSITION_ONE);
}

// Linear interpolation. The usual before + t * (after - before) could overflow in its difference,
// and would turn an infinity into NaN.
SHARED_INLINE REAL TYPED(lerp)(REAL before, REAL after, REAL t) {
    return LIBM(fma)(t, after, (1 - t) * before);
}

// The cubic B-spline's weights for the four samples around a position whose fraction is t.
SHARED_INLINE void TYPED(cubic_weights)(REAL t, REAL weights[4]) {
    REAL u = 1 - t;
    weights[0] = u * u * (u * ((REAL)1 / 6));
    weights[1] = LIBM(fma)(t * t, LIBM(fma)(t, (REAL)0.5, (REAL)-1), (REAL)2 / 3);
    weights[2] = LIBM(fma)(u * u, LIBM(fma)(u, (REAL)0.5, (REAL)-1), (REAL)2 / 3);
    weights[3] = t * t * (t * ((REAL)1 / 6));
}

SHARED_INLINE REAL TYPED(cubic)(const REAL weights[4], REAL a, REAL b, REAL c, REAL d) {
    REAL sum = LIBM(fma)(weights[1], b, weights[0] * a);
    return LIBM(fma)(weights[3], d, LIBM(fma)(weights[2], c, sum));
}

// One B-spline coefficient, from the 2 * PREFILTER_REACH + 1 samples around it in ascending order.
SHARED_INLINE REAL TYPED(prefilter)(const REAL *window) {
    REAL sum = 0;
    for (int tap = 0; tap <= 2 * PREFILTER_REACH; tap++) {
        int distance = tap < PREFILTER_REACH ? PREFILTER_REACH - tap : tap - PREFILTER_REACH;
        sum = LIBM(fma)((REAL)prefilter_tap(distance), window[tap], sum);
    }
    return sum;
}
