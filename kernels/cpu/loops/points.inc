// The loops that turn positions into Points, and that resample at order 0, as a part of loops.c.

SHARED_INLINE void locate_line(int axis_count, Points *points, PositionLine line) {
    int32_t *offsets = points->offset + points->count;
    int32_t *fractions[MAX_RESAMPLED_AXES];
    uint32_t stride[MAX_RESAMPLED_AXES];
    for (int row = 0; row < axis_count; row++) {
        fractions[row] = points->fraction[row] + points->count;
        stride[row] = (uint32_t)points->stride[row];
    }
    INDEPENDENT_ITERATIONS
    for (int64_t i = 0; i < line.count; i++) {
        uint32_t offset = 0;
        int64_t margin = 0; // Its sign bit is set if the position is past any edge.
        for (int row = 0; row < axis_count; row++) {
            int64_t position = line.base[row] + line.term[row][i];
            margin |= (position - line.least[row]) | (line.most[row] - position);
            offset += (uint32_t)((uint64_t)position >> POSITION_BITS) * stride[row];
            fractions[row][i] = position_fraction(position);
        }
        offsets[i] = margin < 0 ? OFFSET_OUTSIDE : (int32_t)offset;
    }
    points->count += line.count;
}

static void locate(Points *points, const PositionLine *line){
    SWITCH_AXIS_COUNT(points->axis_count, locate_line, points, *line)}

SHARED_INLINE void pick_points(int size, char *restrict values, const char *restrict samples,
                               Points points, uint64_t fill_bits) {
    for (int64_t i = 0; i < points.count; i++) {
        int64_t offset = points.offset[i];
        bits_store(values + i * size, size,
                   offset == OFFSET_OUTSIDE ? fill_bits : bits_load(samples + offset * size, size));
    }
}

SHARED_INLINE void pick_lanes(int size, char *values, const char *samples, Points points,
                              int64_t lanes, uint64_t fill_bits) {
    for (int64_t i = 0; i < points.count; i++, values += lanes * size) {
        int64_t offset = points.offset[i];
        if (offset != OFFSET_OUTSIDE)
            memcpy(values, samples + offset * size, (size_t)(lanes * size));
        else
            for (int64_t lane = 0; lane < lanes; lane++)
                bits_store(values + lane * size, size, fill_bits);
    }
}

static void pick(void *values, const void *samples, const Points *points, int64_t lanes, int size,
                 uint64_t fill_bits) {
    if (lanes == 1) {
        SWITCH_SIZE(size, pick_points, values, samples, *points, fill_bits)
    } else {
        SWITCH_SIZE(size, pick_lanes, values, samples, *points, lanes, fill_bits)
    }
}
