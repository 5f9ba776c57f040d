// The loops that blend the tiles of a mosaic. loops.c includes this once for each working type
// REAL.

// As lerp(), but for a tile's fraction, which is a double. Close to 1 it could round to 1 in
// float32, so the other sample's weight is worked out before the rounding.
SHARED_INLINE REAL TYPED(value_between)(REAL before, REAL after, double fraction) {
    return LIBM(fma)((REAL)fraction, after, (REAL)(1 - fraction) * before);
}

static void TYPED(between)(void *values, const void *samples, int64_t stride, int64_t count,
                           double fraction) {
    const REAL *before = samples, *after = before + stride;
    INDEPENDENT_ITERATIONS
    for (int64_t i = 0; i < count; i++)
        ((REAL *)values)[i] = TYPED(value_between)(before[i], after[i], fraction);
}

SHARED_INLINE void TYPED(decode_rows_between)(DType type, Patch to, Patch from, double fraction) {
    for (int64_t row = 0; row < to.rows; row++) {
        REAL *values = (REAL *)(to.data + row * to.pitch);
        const char *upper = from.data + row * from.pitch, *lower = upper + from.pitch;
        INDEPENDENT_ITERATIONS
        for (int64_t i = 0; i < to.columns; i++)
            values[i] =
                TYPED(value_between)(TYPED(load)(type, upper + i * dtype_size(type)),
                                     TYPED(load)(type, lower + i * dtype_size(type)), fraction);
    }
}

static void TYPED(decode_between)(const Patch *to, const Patch *from, double fraction) {
    SWITCH_TYPE(from->type, TYPED(decode_rows_between), *to, *from, fraction);
}

// The values are finite, and only rounding can have taken one past the type's limits.
SHARED_INLINE void TYPED(encode_run_within)(DType type, char *voxels, const REAL *values,
                                            int64_t count) {
    const int32_t least = (int32_t)dtype_min(type), most = (int32_t)dtype_max(type);
    INDEPENDENT_ITERATIONS
    for (int64_t i = 0; i < count; i++) {
        REAL value = least < 0 ? values[i] : LIBM(fabs)(values[i]);
        int32_t whole = (int32_t)TYPED(away_from_zero)(value);
        whole = least < 0 && whole < least ? least : whole;
        whole = whole < most ? whole : most;
        bits_store(voxels + i * dtype_size(type), dtype_size(type), (uint32_t)whole);
    }
}

// Converts each row in runs that fill whole vectors. The last run is moved back to end with the
// row, since converting some voxels twice is quicker than converting the leftover ones singly.
SHARED_INLINE void TYPED(encode_rows_within)(DType type, Patch to, const REAL *values,
                                             int64_t pitch) {
    enum { RUN = 32 };
    for (int64_t row = 0; row < to.rows; row++, values += pitch) {
        char *voxels = to.data + row * to.pitch;
        int64_t last = to.columns - RUN;
        TYPED(encode_run_within)
        (type, voxels, values, last < 0 ? to.columns : (to.columns - 1) & -RUN);
        if (last >= 0)
            TYPED(encode_run_within)(type, voxels + last * dtype_size(type), values + last, RUN);
    }
}

static void TYPED(encode_within)(const Patch *to, const void *values, int64_t pitch) {
    switch (to->type) {
        CASE_CALL(DTYPE_U8, TYPED(encode_rows_within), *to, values, pitch);
        CASE_CALL(DTYPE_I8, TYPED(encode_rows_within), *to, values, pitch);
        CASE_CALL(DTYPE_U16, TYPED(encode_rows_within), *to, values, pitch);
    default: TYPED(encode_rows_within)(DTYPE_I16, *to, values, pitch); break;
    }
}

// A tile's weight along one axis, at voxel i of the patch. In the padding past the tile's end it
// keeps its last value, so that no total weight is zero and the padding's values stay finite.
SHARED_INLINE REAL TYPED(ramp_at)(TileRamp ramp, int32_t i) {
    int32_t k = ramp.first + i < ramp.last ? ramp.first + i : ramp.last;
    REAL rising = (REAL)k + (REAL)ramp.rise, falling = (REAL)(ramp.last - k) + (REAL)ramp.fall;
    return ramp.is_flat ? 1 : rising < falling ? rising : falling;
}

SHARED_INLINE void TYPED(weigh_columns)(REAL *restrict of_column, TileWeights weights) {
    const REAL of_plane = TYPED(ramp_at)(weights.deep, 0);
    for (int32_t i = 0; i < weights.columns; i++)
        of_column[i] = of_plane * TYPED(ramp_at)(weights.across, i);
}

static void TYPED(add_weights)(void *totals, const TileWeights *weights) {
    _Alignas(CACHE_LINE) REAL of_column[MAX_WEIGHED_COLUMNS];
    const int64_t columns = weights->columns;
    TYPED(weigh_columns)(of_column, *weights);
    for (int32_t row = 0; row < weights->rows; row++) {
        REAL *total = (REAL *)totals + row * columns, of_row = TYPED(ramp_at)(weights->down, row);
        INDEPENDENT_ITERATIONS
        for (int64_t i = 0; i < columns; i++)
            total[i] += of_row * of_column[i];
    }
}

// A value is multiplied by its share, and not by its weight, so that no product overflows.
static void TYPED(add_shares)(void *means, const void *values, const void *totals,
                              const TileWeights *weights) {
    _Alignas(CACHE_LINE) REAL of_column[MAX_WEIGHED_COLUMNS];
    const int64_t columns = weights->columns;
    TYPED(weigh_columns)(of_column, *weights);
    for (int32_t row = 0; row < weights->rows; row++) {
        REAL *mean = (REAL *)means + row * columns, of_row = TYPED(ramp_at)(weights->down, row);
        const REAL *value = (const REAL *)values + row * columns;
        const REAL *total = (const REAL *)totals + row * columns;
        INDEPENDENT_ITERATIONS
        for (int64_t i = 0; i < columns; i++)
            mean[i] = LIBM(fma)(of_row * of_column[i] / total[i], value[i], mean[i]);
    }
}
