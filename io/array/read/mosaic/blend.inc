// The arithmetic of a mosaic. blend.c includes this once for each working type REAL.
//
// Each function works on a stretch of `count` voxels of a row, whose first is at the index `at`. A
// voxel's value follows from its own index alone, wherever the stretch begins.

// Adds a row of samples times a weight to the values, or sets them if it is the first.
SHARED_INLINE void TYPED(weigh_row)(DType type, REAL *restrict values, const char *restrict row,
                                    int count, REAL weight, REAL missing, bool is_first) {
    for (int i = 0; i < count; i++) {
        REAL sample = TYPED(load)(type, row + (int64_t)i * dtype_size(type));
        sample = weight * (sample == missing ? (REAL)NAN : sample);
        values[i] = is_first ? sample : values[i] + sample;
    }
}

// A tile's values, resampled at order 1 along each axis on which it has a fraction. `values` has
// room for one more.
SHARED_INLINE void TYPED(sample_tile)(REAL *restrict values, const Mosaic *mosaic,
                                      const TilePart *part, const int64_t at[AXES], int count) {
    const double *fraction = part->tile->fraction;
    const View *samples = &part->samples;
    const char *first = view_at(samples, at);
    int width = count + (fraction[LAST_AXIS] > 0);
    for (int z = 0; z <= (fraction[DEEP] > 0); z++)
        for (int y = 0; y <= (fraction[DOWN] > 0); y++) {
            const char *row = first + z * samples->stride[DEEP] + y * samples->stride[DOWN];
            REAL weight = (REAL)((z ? fraction[DEEP] : 1 - fraction[DEEP]) *
                                 (y ? fraction[DOWN] : 1 - fraction[DOWN]));
#define WEIGH_CASE(type)                                                                           \
    case type:                                                                                     \
        TYPED(weigh_row)(type, values, row, width, weight, (REAL)mosaic->missing, z + y == 0);     \
        break;
            switch (mosaic->type) {
                EACH_TYPE(WEIGH_CASE)
            case DTYPE_COUNT: __builtin_unreachable();
            }
#undef WEIGH_CASE
        }
    REAL before = (REAL)(1 - fraction[LAST_AXIS]), after = (REAL)fraction[LAST_AXIS];
    for (int i = 0; width > count && i < count; i++)
        values[i] = before * values[i] + after * values[i + 1];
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
    for (int i = 0; i < count; i++)
        weights[i] = is_linear ? across * TYPED(ramp)(first + i, covered, fraction) : 1;
}

// Each value is multiplied by its share of the weights, and not by its weight, so that no product
// overflows.
SHARED_INLINE void TYPED(average_tiles)(REAL *restrict result, const BlendRegion *region,
                                        const int64_t at[AXES], int count) {
    REAL total[STRETCH_VOXELS], weights[STRETCH_VOXELS], values[STRETCH_VOXELS + 1];
    for (int64_t part = 0; part < region->count; part++) {
        TYPED(weigh_tile)(weights, region->mosaic, region->parts[part]->tile, at, count);
        for (int i = 0; i < count; i++)
            total[i] = part == 0 ? weights[i] : total[i] + weights[i];
    }
    for (int64_t part = 0; part < region->count; part++) {
        TYPED(weigh_tile)(weights, region->mosaic, region->parts[part]->tile, at, count);
        TYPED(sample_tile)(values, region->mosaic, region->parts[part], at, count);
        for (int i = 0; i < count; i++) {
            REAL term = weights[i] / total[i] * values[i];
            result[i] = part == 0 ? term : result[i] + term;
        }
    }
}

// A NaN wins, as in np.maximum.
SHARED_INLINE void TYPED(greatest_of_tiles)(REAL *restrict result, const BlendRegion *region,
                                            const int64_t at[AXES], int count) {
    REAL values[STRETCH_VOXELS + 1];
    for (int64_t part = 0; part < region->count; part++) {
        TYPED(sample_tile)(part ? values : result, region->mosaic, region->parts[part], at, count);
        for (int i = 0; part > 0 && i < count; i++)
            result[i] =
                ((values[i] > result[i]) | (values[i] != values[i])) ? values[i] : result[i];
    }
}

SHARED_INLINE void TYPED(store_row)(DType type, char *restrict row, const REAL *restrict values,
                                    int count) {
    LossCounts uncounted = {0, 0};
    for (int i = 0; i < count; i++)
        bits_store(row + (int64_t)i * dtype_size(type), dtype_size(type),
                   TYPED(encode)(type, values[i], dtype_nan_bits(type), &uncounted));
}

FOR_EACH_PROCESSOR static void TYPED(compute_stretch)(const BlendRegion *region,
                                                      const int64_t at[AXES], int count) {
    REAL result[STRETCH_VOXELS + 1];
    if (region->count == 1 || region->mosaic->blend == BLEND_MAX)
        TYPED(greatest_of_tiles)(result, region, at, count);
    else
        TYPED(average_tiles)(result, region, at, count);
    char *row = view_at(&region->into, at);
#define STORE_CASE(type)                                                                           \
    case type: TYPED(store_row)(type, row, result, count); break;
    switch (region->into.type) {
        EACH_TYPE(STORE_CASE)
    case DTYPE_COUNT: break;
    }
#undef STORE_CASE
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
