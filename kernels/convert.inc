// Converts between stored voxels and values of the working type REAL. kernels/maths.h includes this
// once for float and once for double.
//
// These functions are the definition of rounding, saturating, marking NaN and counting losses. The
// per-voxel reference calls them for one voxel, and the CPU back end calls them in its inner loops.
// They branch only on the type, which is a constant there, so that those loops vectorise. CUDA's
// fast paths have a form of their own, and kernels/cuda/word.cuh says why.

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

// Truncating the result rounds `value` to the nearest integer, with halves away from zero, as
// round() does. It adds the largest number below 0.5, since adding 0.5 to that very number would
// round up to 1.
SHARED_INLINE REAL TYPED(away_from_zero)(REAL value) {
    REAL below_half = sizeof(REAL) == 4 ? (REAL)0x1.fffffep-2 : (REAL)0x1.fffffffffffffp-2;
    return value + LIBM(copysign)(below_half, value);
}

// For 8- and 16-bit integers, whose limits are exact in any working type, so a clamp saturates.
SHARED_INLINE uint32_t TYPED(encode_short)(DType type, REAL value, uint32_t nan_bits,
                                           LossCounts *counts) {
    REAL least = (REAL)dtype_min(type), most = (REAL)dtype_max(type);
    REAL moved = TYPED(away_from_zero)(value);
    counts->saturated +=
        ((moved <= least - 1) | (moved >= most + 1)) & (LIBM(fabs)(value) < INFINITY);
    moved = moved > least ? moved : least;
    moved = moved < most ? moved : most;
    return (uint32_t)(isnan(value) ? (int32_t)nan_bits : (int32_t)moved);
}

// For 32- and 64-bit integers. The working type may be unable to hold their maximum, so the limits
// are put in after the cast. The maximum plus one is a power of two, and can be compared exactly.
SHARED_INLINE uint64_t TYPED(encode_long)(DType type, REAL value, uint64_t nan_bits,
                                          LossCounts *counts) {
    REAL rounded = LIBM(trunc)(TYPED(away_from_zero)(value));
    bool is_low = rounded < (REAL)dtype_min(type);
    bool is_high = rounded >= 2 * (REAL)((dtype_max(type) >> 1) + 1);
    counts->saturated += (is_low | is_high) & (LIBM(fabs)(value) < INFINITY);
    rounded = (is_low | is_high | (value != value)) ? 0 : rounded;
    uint64_t bits = type == DTYPE_I32   ? (uint32_t)(int32_t)rounded
                    : type == DTYPE_U32 ? (uint32_t)rounded
                    : type == DTYPE_I64 ? (uint64_t)(int64_t)rounded
                                        : (uint64_t)rounded;
    bits = is_low ? (uint64_t)dtype_min(type) : bits;
    bits = is_high ? dtype_max(type) : bits;
    return isnan(value) ? nan_bits : bits;
}

// Converts to float16 with a single rounding, to the nearest even, and overflows to infinity. The
// value must not be NaN.
//
// A double has 42 more bits of significand than a half. Adding 2^42 times the value's own power of
// two therefore rounds it to the half's last place, and leaves the half's significand in the low
// bits of the sum. Subnormal halves all have the last place of 2^-14, and 65536 gives infinity.
SHARED_INLINE uint32_t TYPED(encode_half)(REAL value) {
    double magnitude = fabs((double)value) < 65536 ? fabs((double)value) : 65536;
    uint64_t exponent = bits_of_double(magnitude > 0x1p-14 ? magnitude : 0x1p-14) >> 52;
    uint64_t significand = bits_of_double(magnitude + double_from_bits((exponent + 42) << 52));
    uint64_t sign = bits_of_double((double)value) >> 63 << 15;
    return (uint32_t)(sign | (((exponent - (1023 - 14)) << 10) + (significand & 0xfff)));
}

SHARED_INLINE uint64_t TYPED(encode_float)(DType type, REAL value, uint64_t nan_bits) {
    if (type == DTYPE_F64)
        return isnan(value) ? nan_bits : bits_of_double((double)value);
    uint32_t bits = type == DTYPE_F16 ? TYPED(encode_half)(value) : bits_of_float((float)value);
    return isnan(value) ? (uint32_t)nan_bits : bits;
}

// False for NaN and the infinities, and for a value that overflows a narrower float type. 65520 is
// the least magnitude that rounds to infinity in float16.
SHARED_INLINE bool TYPED(stays_finite)(DType type, REAL value) {
    if (type == DTYPE_F32)
        return fabsf((float)value) < INFINITY;
    return LIBM(fabs)(value) < (type == DTYPE_F16 ? 65520 : INFINITY);
}

// The bits that store `value` in a voxel of this type, with any loss added to the counts. Integers
// round halves away from zero and saturate, and a NaN becomes `nan_bits`. The result's bits above
// the size of the type mean nothing.
SHARED_INLINE uint64_t TYPED(encode)(DType type, REAL value, uint64_t nan_bits,
                                     LossCounts *counts) {
    counts->non_finite += !TYPED(stays_finite)(type, value);
    if (dtype_is_float(type))
        return TYPED(encode_float)(type, value, nan_bits);
    return dtype_size(type) <= 2 ? TYPED(encode_short)(type, value, (uint32_t)nan_bits, counts)
                                 : TYPED(encode_long)(type, value, nan_bits, counts);
}
