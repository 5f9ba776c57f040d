// The types that a voxel can have, for host and device code. In memory, voxels are always in this
// machine's byte order, and booleans and enumerations are held as their integer type.
#pragma once

#include "core/portable.h"

#include <stdbool.h>
#include <stdint.h>

BEGIN_C_LINKAGE

// The functions below compute with this order: integers by size, each unsigned before signed, and
// then floats by size.
typedef enum {
    DTYPE_U8,
    DTYPE_I8,
    DTYPE_U16,
    DTYPE_I16,
    DTYPE_U32,
    DTYPE_I32,
    DTYPE_U64,
    DTYPE_I64,
    DTYPE_F16,
    DTYPE_F32,
    DTYPE_F64,
    DTYPE_COUNT
} DType;

SHARED_INLINE bool dtype_is_float(DType type) {
    return type >= DTYPE_F16;
}

SHARED_INLINE bool dtype_is_signed(DType type) {
    return dtype_is_float(type) || ((int)type & 1);
}

SHARED_INLINE int dtype_size(DType type) {
    return dtype_is_float(type) ? 2 << ((int)type - (int)DTYPE_F16) : 1 << ((int)type / 2);
}

// What voxels of a type are computed in. float32 holds integers of up to 16 bits exactly. Wider
// ones, and float64, are computed in float64.
SHARED_INLINE DType dtype_working_type(DType type) {
    return type != DTYPE_F32 && dtype_size(type) > 2 ? DTYPE_F64 : DTYPE_F32;
}

// The range of an integer type.
SHARED_INLINE uint64_t dtype_max(DType type) {
    return UINT64_MAX >> (64 - 8 * dtype_size(type) + (dtype_is_signed(type) ? 1 : 0));
}

SHARED_INLINE int64_t dtype_min(DType type) {
    return dtype_is_signed(type) ? -(int64_t)dtype_max(type) - 1 : 0;
}

// The quiet NaN of a float type, and zero for an integer type.
SHARED_INLINE uint64_t dtype_nan_bits(DType type) {
    switch (type) {
    case DTYPE_F16: return 0x7e00;
    case DTYPE_F32: return 0x7fc00000;
    case DTYPE_F64: return UINT64_C(0x7ff8000000000000);
    default: return 0;
    }
}

// NumPy's names, in the order of the types. Parsing ignores letter case.
#define DTYPE_NAMES                                                                                \
    "uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64", "float16",           \
        "float32", "float64"
const char *dtype_name(DType type);
bool dtype_parse(const char *name, DType *type);

END_C_LINKAGE
