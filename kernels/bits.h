// Loads and stores a voxel of any size as raw bits, in the low end of a uint64_t, and reinterprets
// such bits as floats. These are pure functions, for any thread of the host or the GPU.
#pragma once

#include "core/dtype.h"

#include <math.h>
#include <string.h>

SHARED_INLINE uint64_t bits_load(const char *at, int size) {
    switch (size) {
    case 1: return *(const uint8_t *)at;
    case 2: return *(const uint16_t *)at;
    case 4: return *(const uint32_t *)at;
    default: return *(const uint64_t *)at;
    }
}

SHARED_INLINE void bits_store(char *at, int size, uint64_t bits) {
    switch (size) {
    case 1: *(uint8_t *)at = (uint8_t)bits; break;
    case 2: *(uint16_t *)at = (uint16_t)bits; break;
    case 4: *(uint32_t *)at = (uint32_t)bits; break;
    default: *(uint64_t *)at = bits; break;
    }
}

SHARED_INLINE float float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

SHARED_INLINE double double_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

SHARED_INLINE uint32_t bits_of_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

SHARED_INLINE uint64_t bits_of_double(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

// Converts float16 exactly.
SHARED_INLINE float float_from_half(uint16_t half) {
    uint32_t sign = (uint32_t)(half & 0x8000U) << 16;
    uint32_t magnitude = (uint32_t)(half & 0x7fffU) << 13;
    if ((half & 0x7c00U) == 0x7c00U)
        return float_from_bits(sign | 0x7f800000U | magnitude);
    // The exponent biases of float and half differ by 112. Multiplying by 2^112 makes up for that,
    // and also turns a subnormal half into a normal float.
    return float_from_bits(sign | bits_of_float(float_from_bits(magnitude) * 0x1p112F));
}

// False for a NaN or an infinity, whose exponent bits are all set. Integers are always finite.
SHARED_INLINE bool bits_are_finite(DType type, uint64_t bits) {
    uint64_t exponent = type == DTYPE_F16   ? 0x7c00U
                        : type == DTYPE_F32 ? 0x7f800000U
                                            : UINT64_C(0x7ff0000000000000);
    return !dtype_is_float(type) || (bits & exponent) != exponent;
}
