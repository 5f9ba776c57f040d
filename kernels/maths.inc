// The body of kernels/maths.h, for one working type REAL.

SHARED_INLINE REAL TYPED(decode)(DType type, uint64_t bits) {
    switch (type) {
    case DTYPE_U8: return (REAL)(uint8_t)bits;
    case DTYPE_I8: return (REAL)(int8_t)bits;
    case DTYPE_U16: return (REAL)(uint16_t)bits;
    case DTYPE_I16: return (REAL)(int16_t)bits;
    case DTYPE_U32: return (REAL)(uint32_t)bits;
    case DTYPE_I32: return (REAL)(int32_t)bits;
    case DTYPE_U64: return (REAL)bits;
    case DTYPE_I64: return (REAL)(int64_t)bits;
    case DTYPE_F16: return (REAL)float_from_half((uint16_t)bits);
    case DTYPE_F32: return (REAL)float_from_bits((uint32_t)bits);
    case DTYPE_F64: return (REAL)double_from_bits(bits);
    case DTYPE_COUNT: break;
    }
    __builtin_unreachable();
}

SHARED_INLINE REAL TYPED(load)(DType type, const char *at) {
    return TYPED(decode)(type, bits_load(at, dtype_size(type)));
}

// Halves round away from zero, and values out of range saturate. Not for NaN.
SHARED_INLINE uint64_t TYPED(encode_integer)(DType type, REAL value, Losses *losses) {
    REAL rounded = LIBM(round)(value);
    REAL past_max = 2 * (REAL)((dtype_max(type) >> 1) + 1); // A power of two, so exact.
    if (rounded >= (REAL)dtype_min(type) && rounded < past_max)
        return dtype_is_signed(type) ? (uint64_t)(int64_t)rounded : (uint64_t)rounded;
    if (isinf(value))
        losses->non_finite++;
    else
        losses->saturated++;
    return value < 0 ? (uint64_t)dtype_min(type) : dtype_max(type);
}

SHARED_INLINE uint64_t TYPED(encode)(DType type, REAL value, uint64_t nan_bits, Losses *losses) {
    if (isnan(value)) {
        losses->non_finite++;
        return nan_bits;
    }
    if (!dtype_is_float(type))
        return TYPED(encode_integer)(type, value, losses);
    uint64_t bits = type == DTYPE_F16   ? half_from_double((double)value)
                    : type == DTYPE_F32 ? bits_of_float((float)value)
                                        : bits_of_double((double)value);
    if (!bits_are_finite(type, bits))
        losses->non_finite++;
    return bits;
}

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
    }
    __builtin_unreachable();
}

SHARED_INLINE REAL TYPED(weight)(int32_t fraction) {
    return (REAL)fraction * ((REAL)1 / POSITION_ONE);
}

// Two products, not one difference, which would overflow or turn an infinity into NaN.
SHARED_INLINE REAL TYPED(lerp)(REAL before, REAL after, REAL t) {
    return LIBM(fma)(t, after, (1 - t) * before);
}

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

// From the 2 * PREFILTER_REACH + 1 samples of a window, in the order of their indices.
SHARED_INLINE REAL TYPED(prefilter)(const REAL *window) {
    REAL sum = 0;
    for (int tap = 0; tap <= 2 * PREFILTER_REACH; tap++) {
        int distance = tap < PREFILTER_REACH ? PREFILTER_REACH - tap : tap - PREFILTER_REACH;
        sum = LIBM(fma)((REAL)prefilter_tap(distance), window[tap], sum);
    }
    return sum;
}
