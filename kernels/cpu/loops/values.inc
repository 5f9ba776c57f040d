// The loops that convert voxels to values, apply ops to them, and convert them back. loops.c
// includes this once for each working type REAL.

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

SHARED_INLINE void TYPED(encode_rows)(DType type, Patch to, const REAL *values, uint64_t nan_bits,
                                      Losses *losses) {
    LossCounts counts = {0, 0};
    int size = dtype_size(type);
    for (int64_t row = 0; row < to.rows; row++, values += to.columns) {
        char *voxels = to.data + row * to.pitch;
        INDEPENDENT_ITERATIONS
        for (int64_t i = 0; i < to.columns; i++)
            bits_store(voxels + i * size, size, TYPED(encode)(type, values[i], nan_bits, &counts));
    }
    losses->saturated += counts.saturated;
    losses->non_finite += counts.non_finite;
}

static void TYPED(encode_patch)(const Patch *to, const void *values, uint64_t nan_bits,
                                Losses *losses){
    SWITCH_TYPE(to->type, TYPED(encode_rows), *to, values, nan_bits, losses)}

SHARED_INLINE void TYPED(apply_each)(OpCode code, REAL *restrict values, const REAL *arguments,
                                     REAL value, REAL *shelf, int64_t count) {
    if (arguments && OP_HAS_ARGUMENT(code)) {
        INDEPENDENT_ITERATIONS
        for (int64_t i = 0; i < count; i++)
            values[i] = TYPED(apply_any_op)(code, values[i], arguments[i], &shelf[i]);
    } else {
        INDEPENDENT_ITERATIONS
        for (int64_t i = 0; i < count; i++)
            values[i] = TYPED(apply_any_op)(code, values[i], value, &shelf[i]);
    }
}

static void TYPED(apply)(const Op *op, void *values, const void *arguments, void *shelf,
                         int64_t count) {
    REAL value = (REAL)op->value;
#define OP_CASE(name) CASE_CALL(name, TYPED(apply_each), values, arguments, value, shelf, count);
    switch (op->code) { EACH_BASIC_OP(OP_CASE) EACH_FORMULA_OP(OP_CASE) EACH_SHELF_OP(OP_CASE) }
#undef OP_CASE
}
