// The arithmetic of a mosaic. blend.c includes this once for each working type REAL.
//
// Each function works on a stretch of `count` voxels of a row, whose first is at the index `at`. A
// voxel's value follows from its own index alone, wherever the stretch begins. The loops go
// on to the end of their last vector, and what they compute beyond the stretch is never stored.

SHARED_INLINE REAL TYPED(load_marked)(DType type, const char *at, bool has_mark, REAL mark) {
    REAL sample = TYPED(load)(type, at);
    if (!has_mark)
        return sample;
    return sample == mark ? (REAL)NAN : sample;
}

SHARED_INLINE REAL TYPED(between)(REAL before, REAL after, double fraction) {
    return (REAL)(1 - fraction) * before + (REAL)fraction * after;
}

// Converts a row of samples, or interpolates between it and the next.
SHARED_INLINE void TYPED(sample_rows)(DType type, REAL *restrict values, const char *row,
                                      int64_t pitch, double fraction, REAL mark, int count) {
    bool has_mark = !isnan(mark), has_next = fraction > 0;
    for (int64_t i = 0; i < whole_vectors(count); i++) {
        const char *at = row + i * dtype_size(type);
        REAL value = TYPED(load_marked)(type, at, has_mark, mark);
        if (has_next)
            value = TYPED(between)(value, TYPED(load_marked)(type, at + pitch, has_mark, mark),
                                   fraction);
        values[i] = value;
    }
}

FOR_EACH_PROCESSOR static void TYPED(sample_plane)(REAL *restrict values, const Mosaic *mosaic,
                                                   const TilePart *part, const char *row,
                                                   int count) {
#define SAMPLE_CASE(type)                                                                          \
    case type:                                                                                     \
        TYPED(sample_rows)                                                                         \
        (type, values, row, part->samples.stride[DOWN], part->tile->fraction[DOWN],                \
         (REAL)mosaic->missing, count);                                                            \
        break;
    switch (mosaic->type) {
        EACH_TYPE(SAMPLE_CASE)
    case DTYPE_COUNT: __builtin_unreachable();
    }
#undef SAMPLE_CASE
}

// A tile's values, resampled at order 1 along each axis on which it has a fraction. Leaving out the
// others keeps a NaN from spreading along them. `values` has STRETCH_ROOM.
SHARED_INLINE void TYPED(sample_tile)(REAL *restrict values, const Mosaic *mosaic,
                                      const TilePart *part, const int64_t at[AXES], int count) {
    const double deep = part->tile->fraction[DEEP], across = part->tile->fraction[LAST_AXIS];
    const char *row = view_at(&part->samples, at);
    int width = count + (across > 0);
    TYPED(sample_plane)(values, mosaic, part, row, width);
    if (deep > 0) {
        _Alignas(64) REAL next[STRETCH_ROOM];
        TYPED(sample_plane)(next, mosaic, part, row + part->samples.stride[DEEP], width);
        for (int i = 0; i < whole_vectors(width); i++)
            values[i] = TYPED(between)(values[i], next[i], deep);
    }
    values[whole_vectors(width)] = 0;
    for (int i = 0; across > 0 && i < whole_vectors(count); i++)
        values[i] = TYPED(between)(values[i], values[i + 1], across);
}

// min(i + 0.5, n - i - 0.5) at a tile's own position i of n, given the index k of the `covered`
// ones that lies there.
SHARED_INLINE REAL TYPED(ramp)(int32_t k, int32_t covered, double fraction) {
    REAL rising = (REAL)k + (REAL)(fraction + 0.5);
    REAL falling = (REAL)(covered - 1 - k) + (REAL)(fraction > 0 ? 1.5 - fraction : 0.5);
    return rising < falling ? rising : falling;
}

// An axis on which all tiles lie alike would give all the same factor, so it is left out.
SHARED_INLINE void TYPED(weigh_tile)(REAL *restrict weights, const Mosaic *mosaic,
                                     const MosaicTile *tile, const int64_t at[AXES], int count) {
    const Box *box = &tile->box;
    REAL across = 1;
    for (int axis = DEEP; axis < LAST_AXIS; axis++)
        if (mosaic->is_placed[axis])
            across *= TYPED(ramp)((int32_t)(at[axis] - box->start[axis]), (int32_t)box->count[axis],
                                  tile->fraction[axis]);
    int32_t first = (int32_t)(at[LAST_AXIS] - box->start[LAST_AXIS]);
    int32_t covered = (int32_t)box->count[LAST_AXIS];
    double fraction = tile->fraction[LAST_AXIS];
    bool is_linear = mosaic->blend == BLEND_LINEAR;
    for (int i = 0; i < whole_vectors(count); i++)
        weights[i] = is_linear ? across * TYPED(ramp)(first + i, covered, fraction) : 1;
}

// Each value is multiplied by its share of the weights, and not by its weight, so that no product
// overflows.
SHARED_INLINE void TYPED(average_tiles)(REAL *restrict result, const BlendRegion *region,
                                        const int64_t at[AXES], int count) {
    _Alignas(64) REAL total[STRETCH_VOXELS], weights[STRETCH_VOXELS], values[STRETCH_ROOM];
    for (int64_t part = 0; part < region->count; part++) {
        TYPED(weigh_tile)(weights, region->mosaic, region->parts[part]->tile, at, count);
        for (int i = 0; i < whole_vectors(count); i++)
            total[i] = part == 0 ? weights[i] : total[i] + weights[i];
    }
    for (int64_t part = 0; part < region->count; part++) {
        TYPED(weigh_tile)(weights, region->mosaic, region->parts[part]->tile, at, count);
        TYPED(sample_tile)(values, region->mosaic, region->parts[part], at, count);
        for (int i = 0; i < whole_vectors(count); i++) {
            REAL term = weights[i] / total[i] * values[i];
            result[i] = part == 0 ? term : result[i] + term;
        }
    }
}

// A NaN wins, as in np.maximum.
SHARED_INLINE void TYPED(greatest_of_tiles)(REAL *restrict result, const BlendRegion *region,
                                            const int64_t at[AXES], int count) {
    _Alignas(64) REAL values[STRETCH_ROOM];
    for (int64_t part = 0; part < region->count; part++) {
        TYPED(sample_tile)(part ? values : result, region->mosaic, region->parts[part], at, count);
        for (int i = 0; part > 0 && i < whole_vectors(count); i++)
            result[i] =
                ((values[i] > result[i]) | (values[i] != values[i])) ? values[i] : result[i];
    }
}

SHARED_INLINE void TYPED(store_row)(DType type, char *restrict row, const REAL *restrict values,
                                    int count) {
    LossCounts uncounted = {0, 0};
    for (int i = 0; i < whole_vectors(count); i++)
        bits_store(row + (int64_t)i * dtype_size(type), dtype_size(type),
                   TYPED(encode)(type, values[i], dtype_nan_bits(type), &uncounted));
}

FOR_EACH_PROCESSOR static void TYPED(compute_stretch)(const BlendRegion *region,
                                                      const int64_t at[AXES], int count) {
    _Alignas(64) REAL result[STRETCH_ROOM];
    if (region->count == 1 || region->mosaic->blend == BLEND_MAX)
        TYPED(greatest_of_tiles)(result, region, at, count);
    else
        TYPED(average_tiles)(result, region, at, count);
    _Alignas(64) char row[STRETCH_VOXELS * sizeof(double)];
#define STORE_CASE(type)                                                                           \
    case type: TYPED(store_row)(type, row, result, count); break;
    switch (region->into.type) {
        EACH_TYPE(STORE_CASE)
    case DTYPE_COUNT: break;
    }
#undef STORE_CASE
    memcpy(view_at(&region->into, at), row, (size_t)count * (size_t)dtype_size(region->into.type));
}

static void TYPED(compute_region)(const BlendRegion *region) {
    static const int64_t STRETCH[AXES] = {1, 1, 1, 1, 1, STRETCH_VOXELS};
    const Box *box = &region->into.box;
    int64_t end = box->start[LAST_AXIS] + box->count[LAST_AXIS];
    Box at = *box;
    do {
        int count = (int)min_i64(STRETCH_VOXELS, end - at.start[LAST_AXIS]);
        TYPED(compute_stretch)(region, at.start, count);
    } while (next_tile(box, STRETCH, at.start));
}
