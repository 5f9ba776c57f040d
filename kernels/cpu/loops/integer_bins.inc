// The loop that reduces bins of short integers, as the levels of a pyramid need at the speed of
// memory. It first combines the rows voxel by voxel, and then the few neighbours of each bin.

SHARED_INLINE int32_t integer_step(Reducer reducer, int32_t total, int32_t value) {
    if (reducer == REDUCE_SUM)
        return total + value;
    return (reducer == REDUCE_MIN ? value < total : value > total) ? value : total;
}

SHARED_INLINE int32_t integer_at(DType type, const char *row, int64_t i) {
    return type == DTYPE_U8    ? ((const uint8_t *)row)[i]
           : type == DTYPE_I8  ? ((const int8_t *)row)[i]
           : type == DTYPE_U16 ? ((const uint16_t *)row)[i]
                               : ((const int16_t *)row)[i];
}

// Rows are taken two at a time, which halves the traffic to `columns` and keeps two streams of
// memory going.
SHARED_INLINE void combine_rows(DType type, Reducer reducer, int32_t *restrict columns,
                                const IntegerBins *bins) {
    int64_t length = bins->count * bins->width;
    const char *const *rows = bins->rows;
    int row = 2 - bins->row_count % 2;
    if (row == 1)
        for (int64_t i = 0; i < length; i++)
            columns[i] = integer_at(type, rows[0], i);
    else
        for (int64_t i = 0; i < length; i++)
            columns[i] =
                integer_step(reducer, integer_at(type, rows[0], i), integer_at(type, rows[1], i));
    for (; row < bins->row_count; row += 2) {
        const char *first = rows[row], *second = rows[row + 1];
        for (int64_t i = 0; i < length; i++)
            columns[i] = integer_step(
                reducer, columns[i],
                integer_step(reducer, integer_at(type, first, i), integer_at(type, second, i)));
    }
}

SHARED_INLINE void combine_neighbours(int width, Reducer reducer, double *restrict totals,
                                      const int32_t *restrict columns, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        int32_t total = columns[i * width];
        for (int k = 1; k < width; k++)
            total = integer_step(reducer, total, columns[i * width + k]);
        totals[i] = total;
    }
}

SHARED_INLINE void combine_bins(Reducer reducer, double *totals, const IntegerBins *bins) {
    _Alignas(CACHE_LINE) int32_t columns[MAX_LANES * MAX_INTEGER_WIDTH];
    switch (bins->type) {
        CASE_CALL(DTYPE_U8, combine_rows, reducer, columns, bins);
        CASE_CALL(DTYPE_I8, combine_rows, reducer, columns, bins);
        CASE_CALL(DTYPE_U16, combine_rows, reducer, columns, bins);
    default: combine_rows(DTYPE_I16, reducer, columns, bins); break;
    }
    switch (bins->width) {
        CASE_CALL(1, combine_neighbours, reducer, totals, columns, bins->count);
        CASE_CALL(2, combine_neighbours, reducer, totals, columns, bins->count);
    default: combine_neighbours(bins->width, reducer, totals, columns, bins->count); break;
    }
}

static void fold_integers(Reducer reducer, double *totals, const IntegerBins *bins) {
    switch (reducer) {
        CASE_CALL(REDUCE_SUM, combine_bins, totals, bins);
        CASE_CALL(REDUCE_MIN, combine_bins, totals, bins);
        CASE_CALL(REDUCE_MAX, combine_bins, totals, bins);
    }
}
