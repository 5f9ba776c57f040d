// The loops of the prefilter, and of interpolation at orders 1 and 3. loops.c includes this once
// for each working type REAL.

static void TYPED(prefilter_array)(void *values, const void *samples, int64_t stride,
                                   int64_t count) {
    INDEPENDENT_ITERATIONS
    for (int64_t i = 0; i < count; i++) {
        REAL sum = 0;
#pragma GCC unroll 27
        for (int tap = 0; tap <= 2 * PREFILTER_REACH; tap++)
            sum = LIBM(fma)((REAL)prefilter_tap(abs(tap - PREFILTER_REACH)),
                            ((const REAL *)samples)[i + tap * stride], sum);
        ((REAL *)values)[i] = sum;
    }
}

// One position's weights and strides, from the last resampled axis backwards.
typedef struct {
    REAL weights[MAX_RESAMPLED_AXES][MAX_TAPS];
    int64_t stride[MAX_RESAMPLED_AXES];
} TYPED(Stencil);

SHARED_INLINE void TYPED(stencil_weigh)(int axis_count, int taps, TYPED(Stencil) * stencil,
                                        const Points *points, int64_t point) {
#pragma GCC unroll 3
    for (int depth = 0; depth < axis_count; depth++) {
        REAL t = TYPED(weight)(points->fraction[axis_count - 1 - depth][point]);
        if (taps == 2)
            stencil->weights[depth][0] = t;
        else
            TYPED(cubic_weights)(t, stencil->weights[depth]);
    }
}

// Combines what `inner` gives at each tap along the axis at `depth`.
#define BLEND(depth, inner)                                                                        \
    (taps == 2 ? TYPED(lerp)(inner(taps, stencil, at),                                             \
                             inner(taps, stencil, at + stencil->stride[depth]),                    \
                             stencil->weights[depth][0])                                           \
               : TYPED(cubic)(stencil->weights[depth], inner(taps, stencil, at),                   \
                              inner(taps, stencil, at + stencil->stride[depth]),                   \
                              inner(taps, stencil, at + 2 * stencil->stride[depth]),               \
                              inner(taps, stencil, at + 3 * stencil->stride[depth])))
#define SAMPLE(taps, stencil, at) (*(at))

SHARED_INLINE REAL TYPED(blend_line)(int taps, const TYPED(Stencil) * stencil, const REAL *at) {
    return BLEND(0, SAMPLE);
}

SHARED_INLINE REAL TYPED(blend_plane)(int taps, const TYPED(Stencil) * stencil, const REAL *at) {
    return BLEND(1, TYPED(blend_line));
}

SHARED_INLINE REAL TYPED(blend_taps)(int axis_count, int taps, const TYPED(Stencil) * stencil,
                                     const REAL *at) {
    return axis_count == 1   ? TYPED(blend_line)(taps, stencil, at)
           : axis_count == 2 ? TYPED(blend_plane)(taps, stencil, at)
                             : BLEND(2, TYPED(blend_plane));
}

#undef BLEND
#undef SAMPLE

// Vectors run along the batch, so all their lanes share one position and one set of weights.
SHARED_INLINE void TYPED(blend_lanes)(int axis_count, int taps, REAL *values, const REAL *samples,
                                      Points points, int64_t lanes, REAL fill) {
    TYPED(Stencil) stencil = {0};
    for (int depth = 0; depth < axis_count; depth++)
        stencil.stride[depth] = points.stride[axis_count - 1 - depth];
    for (int64_t i = 0; i < points.count; i++, values += lanes) {
        if (points.offset[i] == OFFSET_OUTSIDE) {
            for (int64_t lane = 0; lane < lanes; lane++)
                values[lane] = fill;
            continue;
        }
        TYPED(stencil_weigh)(axis_count, taps, &stencil, &points, i);
        const REAL *first = samples + points.offset[i];
        INDEPENDENT_ITERATIONS
        for (int64_t lane = 0; lane < lanes; lane++)
            values[lane] = TYPED(blend_taps)(axis_count, taps, &stencil, first + lane);
    }
}

// Vectors run along the points, so each lane needs samples from a different place. For a batch of
// points at a time, a first loop copies each line of adjacent taps with one ordinary load. A second
// loop then interpolates from those copies. This is faster than gather instructions, and also works
// on processors that have none.
SHARED_INLINE void TYPED(blend_points)(int axis_count, int taps, REAL *values, const REAL *samples,
                                       Points points, REAL fill) {
    enum { POINT_BATCH = 64 };
    _Alignas(64) REAL collected[MAX_TAPS * MAX_TAPS * POINT_BATCH * MAX_TAPS];
    int lines = axis_count == 1 ? 1 : axis_count == 2 ? taps : taps * taps;
    int64_t line_length = (int64_t)POINT_BATCH * taps;
    int64_t middle = axis_count > 1 ? points.stride[axis_count - 2] : 0, slow = points.stride[0];
    for (int64_t first = 0; first < points.count; first += POINT_BATCH) {
        int64_t count = min_i64(POINT_BATCH, points.count - first);
        for (int64_t i = 0; i < count; i++) {
            const REAL *corner = samples + max_i64(points.offset[first + i], 0);
#pragma GCC unroll 16
            for (int line = 0; line < lines; line++)
                memcpy(collected + line * line_length + i * taps,
                       corner + line / taps * slow + line % taps * middle, taps * sizeof(REAL));
        }
        INDEPENDENT_ITERATIONS
        for (int64_t i = 0; i < count; i++) {
            TYPED(Stencil) stencil = {.stride = {1, line_length, taps * line_length}};
            TYPED(stencil_weigh)(axis_count, taps, &stencil, &points, first + i);
            REAL value = TYPED(blend_taps)(axis_count, taps, &stencil, collected + i * taps);
            values[first + i] = points.offset[first + i] == OFFSET_OUTSIDE ? fill : value;
        }
    }
}

SHARED_INLINE void TYPED(blend_axes)(int axis_count, REAL *values, const REAL *samples,
                                     const Points *points, int64_t lanes, REAL fill) {
    if (lanes == 1 && points->order == 1)
        TYPED(blend_points)(axis_count, 2, values, samples, *points, fill);
    else if (lanes == 1)
        TYPED(blend_points)(axis_count, 4, values, samples, *points, fill);
    else if (points->order == 1)
        TYPED(blend_lanes)(axis_count, 2, values, samples, *points, lanes, fill);
    else
        TYPED(blend_lanes)(axis_count, 4, values, samples, *points, lanes, fill);
}

static void TYPED(blend)(void *values, const void *samples, const Points *points, int64_t lanes,
                         double fill) {
    SWITCH_AXIS_COUNT(points->axis_count, TYPED(blend_axes), values, samples, points, lanes,
                      (REAL)fill)
}
