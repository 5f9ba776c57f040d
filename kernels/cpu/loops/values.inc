// Loads, ops and stores in one working type REAL.

SHARED_INLINE void TYPED(decode_rows)(DType type, Patch to, Patch from) {
    for (int64_t row = 0; row < to.rows; row++) {
        REAL *values = (REAL *)(to.data + row * to.pitch);
        const char *voxels = from.data + row * from.pitch;
        INDEPENDENT_ITERATIONS
        for (int64_t i = 0; i < to.columns; i++)
            values[i] = TYPED(load)(type, voxels + i * dtype_size(type));
    }
}

static void TYPED(decode_patch)(const Patch *to, const Patch *from){
    SWITCH_TYPE(from->type, TYPED(decode_rows), *to, *from)}

// Truncating this rounds as round() does. A full half would also carry the value just below it.
SHARED_INLINE REAL TYPED(away_from_zero)(REAL value) {
    return value + LIBM(copysign)(LIBM(nextafter)((REAL)0.5, 0), value);
}

// These three do what encode() does, without its branches. They count saturation only.
SHARED_INLINE void TYPED(store_narrow)(DType type, char *at, REAL value, uint64_t nan_bits,
                                       int32_t *saturated) {
    REAL least = (REAL)dtype_min(type), most = (REAL)dtype_max(type);
    REAL moved = TYPED(away_from_zero)(value);
    *saturated += ((moved <= least - 1) | (moved >= most + 1)) & (LIBM(fabs)(value) < INFINITY);
    moved = moved > least ? moved : least;
    moved = moved < most ? moved : most;
    int32_t whole = isnan(value) ? (int32_t)nan_bits : (int32_t)moved;
    bits_store(at, dtype_size(type), (uint32_t)whole);
}

SHARED_INLINE void TYPED(store_wide)(DType type, char *at, REAL value, uint64_t nan_bits,
                                     int32_t *saturated) {
    REAL rounded = LIBM(trunc)(TYPED(away_from_zero)(value));
    bool is_low = rounded < (REAL)dtype_min(type);
    bool is_high = rounded >= 2 * (REAL)((dtype_max(type) >> 1) + 1);
    *saturated += (is_low | is_high) & (LIBM(fabs)(value) < INFINITY);
    rounded = is_low | is_high | (value != value) ? 0 : rounded;
    uint64_t bits = type == DTYPE_I32   ? (uint32_t)(int32_t)rounded
                    : type == DTYPE_U32 ? (uint32_t)rounded
                    : type == DTYPE_I64 ? (uint64_t)(int64_t)rounded
                                        : (uint64_t)rounded;
    bits = is_low ? (uint64_t)dtype_min(type) : bits;
    bits = is_high ? dtype_max(type) : bits;
    bits_store(at, dtype_size(type), isnan(value) ? nan_bits : bits);
}

// As half_from_double(). Adding a power of two rounds to the half's last place, and leaves the
// half's significand in the low bits of the sum.
SHARED_INLINE uint32_t TYPED(half_bits)(REAL value) {
    double magnitude = fabs((double)value) < 65536 ? fabs((double)value) : 65536;
    uint64_t exponent = bits_of_double(magnitude > 0x1p-14 ? magnitude : 0x1p-14) >> 52;
    uint64_t significand = bits_of_double(magnitude + double_from_bits((exponent + 42) << 52));
    uint64_t sign = bits_of_double((double)value) >> 63 << 15;
    return (uint32_t)(sign | (((exponent - (1023 - 14)) << 10) + (significand & 0xfff)));
}

SHARED_INLINE void TYPED(store_float)(DType type, char *at, REAL value, uint64_t nan_bits) {
    if (type == DTYPE_F64) {
        bits_store(at, 8, isnan(value) ? nan_bits : bits_of_double((double)value));
        return;
    }
    uint32_t bits = type == DTYPE_F16 ? TYPED(half_bits)(value) : bits_of_float((float)value);
    bits_store(at, dtype_size(type), isnan(value) ? (uint32_t)nan_bits : bits);
}

SHARED_INLINE bool TYPED(stays_finite)(DType type, REAL value) {
    if (type == DTYPE_F32)
        return fabsf((float)value) < INFINITY;
    return LIBM(fabs)(value) < (type == DTYPE_F16 ? 65520 : INFINITY);
}

SHARED_INLINE void TYPED(encode_rows)(DType type, Patch to, const REAL *values, uint64_t nan_bits,
                                      Losses *losses) {
    int32_t saturated = 0, non_finite = 0;
    for (int64_t row = 0; row < to.rows; row++, values += to.columns) {
        INDEPENDENT_ITERATIONS
        for (int64_t i = 0; i < to.columns; i++) {
            char *at = to.data + row * to.pitch + i * dtype_size(type);
            REAL value = values[i];
            non_finite += !TYPED(stays_finite)(type, value);
            if (dtype_is_float(type))
                TYPED(store_float)(type, at, value, nan_bits);
            else if (dtype_size(type) <= 2)
                TYPED(store_narrow)(type, at, value, nan_bits, &saturated);
            else
                TYPED(store_wide)(type, at, value, nan_bits, &saturated);
        }
    }
    losses->saturated += saturated;
    losses->non_finite += non_finite;
}

static void TYPED(encode_patch)(const Patch *to, const void *values, uint64_t nan_bits,
                                Losses *losses){
    SWITCH_TYPE(to->type, TYPED(encode_rows), *to, values, nan_bits, losses)}

SHARED_INLINE void TYPED(apply_each)(OpCode code, REAL *restrict values,
                                     const REAL *restrict arguments, REAL value, int64_t count) {
    if (arguments)
        for (int64_t i = 0; i < count; i++)
            values[i] = TYPED(apply_op)(code, values[i], arguments[i]);
    else
        for (int64_t i = 0; i < count; i++)
            values[i] = TYPED(apply_op)(code, values[i], value);
}

static void TYPED(apply)(const Op *op, void *values, const void *arguments, int64_t count) {
    REAL value = (REAL)op->value;
#define OP_CASE(name)                                                                              \
    CASE_CALL(name, TYPED(apply_each), values, (name) == OP_LOG ? NULL : arguments, value, count);
    switch (op->code) { EACH_OP(OP_CASE) }
#undef OP_CASE
}
