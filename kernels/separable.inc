// The part of kernels/separable.h that depends on the working type REAL. It is included once for
// each.

SHARED_INLINE REAL TYPED(combine_start)(Combiner combiner) {
    switch (combiner) {
    case SEPARABLE_WEIGH: return 0;
    case SEPARABLE_MIN: return (REAL)INFINITY;
    case SEPARABLE_MAX: return -(REAL)INFINITY;
    }
    __builtin_unreachable();
}

// Takes one more sample into a total. A pass takes its samples in ascending order.
SHARED_INLINE REAL TYPED(combine)(Combiner combiner, REAL total, REAL weight, REAL sample) {
    switch (combiner) {
    case SEPARABLE_WEIGH: return LIBM(fma)(weight, sample, total);
    case SEPARABLE_MIN: return TYPED(lesser)(total, sample);
    case SEPARABLE_MAX: return -TYPED(lesser)(-total, -sample);
    }
    __builtin_unreachable();
}

SHARED_INLINE REAL TYPED(tap_weight)(const Recipe *recipe, int axis, int tap) {
    return (REAL)separable_weight(recipe->separable.peak[axis], recipe->separable.decay[axis],
                                  tap - window_before(&recipe->window, axis));
}

// The first pass, along `axis`, at one index. The index may be INDEX_OF_FILL along another axis, if
// `is_fill` says so.
SHARED_INLINE REAL TYPED(separable_line)(const Kernel *kernel, int axis, const int64_t index[AXES],
                                         bool is_fill) {
    const Recipe *recipe = &kernel->recipe;
    int64_t at[AXES], first = index[axis] - window_before(&recipe->window, axis);
    memcpy(at, index, sizeof at);
    REAL total = TYPED(combine_start)(recipe->separable.combiner);
    for (int tap = 0; tap < recipe->window.size[axis]; tap++) {
        at[axis] = window_sample(&recipe->window, axis, first + tap);
        REAL sample = is_fill || at[axis] == INDEX_OF_FILL
                          ? (REAL)recipe->fill
                          : TYPED(load)(kernel->source.type, view_at(&kernel->source, at));
        total = TYPED(combine)(recipe->separable.combiner, total,
                               TYPED(tap_weight)(recipe, axis, tap), sample);
    }
    return total;
}

SHARED_INLINE REAL TYPED(voxel_separable)(const Kernel *kernel, const int64_t index[AXES]) {
    const Recipe *recipe = &kernel->recipe;
    int axes[MAX_SEPARABLE_AXES] = {0};
    if (separable_axes(&recipe->window, axes) == 1)
        return TYPED(separable_line)(kernel, axes[0], index, false);
    int axis = axes[1];
    int64_t at[AXES], first = index[axis] - window_before(&recipe->window, axis);
    memcpy(at, index, sizeof at);
    REAL total = TYPED(combine_start)(recipe->separable.combiner);
    for (int tap = 0; tap < recipe->window.size[axis]; tap++) {
        at[axis] = window_sample(&recipe->window, axis, first + tap);
        total =
            TYPED(combine)(recipe->separable.combiner, total, TYPED(tap_weight)(recipe, axis, tap),
                           TYPED(separable_line)(kernel, axes[0], at, at[axis] == INDEX_OF_FILL));
    }
    return total;
}
