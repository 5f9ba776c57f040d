// The part of kernels/voxel.h that depends on the working type REAL. It is included once for each.

SHARED_INLINE REAL TYPED(sample)(const Kernel *kernel, const char *at) {
    return at ? TYPED(load)(kernel->source.type, at) : (REAL)kernel->recipe.fill;
}

SHARED_INLINE REAL TYPED(taps_blend)(const Taps *taps, int slot, const REAL values[MAX_TAPS]) {
    if (taps->count[slot] == 1)
        return values[0];
    REAL t = TYPED(weight)(taps->fraction[slot]);
    if (taps->count[slot] == 2)
        return TYPED(lerp)(values[0], values[1], t);
    REAL weights[4];
    TYPED(cubic_weights)(t, weights);
    return TYPED(cubic)(weights, values[0], values[1], values[2], values[3]);
}

// Interpolates along the last resampled axis first. The fast paths must keep to that order.
SHARED_INLINE REAL TYPED(voxel_resample)(const Kernel *kernel, const int64_t index[AXES]) {
    Taps taps;
    if (!taps_locate(kernel, index, &taps))
        return (REAL)kernel->recipe.fill;
    REAL planes[MAX_TAPS] = {0}, rows[MAX_TAPS] = {0}, samples[MAX_TAPS] = {0};
    for (int slow = 0; slow < taps.count[0]; slow++) {
        for (int middle = 0; middle < taps.count[1]; middle++) {
            for (int fast = 0; fast < taps.count[2]; fast++)
                samples[fast] = TYPED(sample)(kernel, taps_at(&taps, slow, middle, fast));
            rows[middle] = TYPED(taps_blend)(&taps, 2, samples);
        }
        planes[slow] = TYPED(taps_blend)(&taps, 1, rows);
    }
    return TYPED(taps_blend)(&taps, 0, planes);
}

SHARED_INLINE REAL TYPED(voxel_prefilter)(const Kernel *kernel, const int64_t index[AXES]) {
    const Prefilter *filter = &kernel->recipe.prefilter;
    int64_t first = index[filter->axis] - filter->margin - PREFILTER_REACH;
    int64_t at[AXES];
    index_copy(at, index);
    REAL window[2 * PREFILTER_REACH + 1];
    for (int tap = 0; tap <= 2 * PREFILTER_REACH; tap++) {
        at[filter->axis] = mode_extend(filter->mode, first + tap, filter->length);
        bool is_fill = at[filter->axis] == INDEX_OF_FILL;
        window[tap] = TYPED(sample)(kernel, is_fill ? NULL : view_at(&kernel->source, at));
    }
    return TYPED(prefilter)(window);
}

SHARED_INLINE REAL TYPED(voxel_primitive)(const Kernel *kernel, const int64_t index[AXES]) {
    switch (kernel->recipe.primitive) {
    case PRIMITIVE_COPY:
    case PRIMITIVE_VOTE:
    case PRIMITIVE_TAKE: return TYPED(sample)(kernel, voxel_pick(kernel, index));
    case PRIMITIVE_PREFILTER: return TYPED(voxel_prefilter)(kernel, index);
    case PRIMITIVE_WARP:
    case PRIMITIVE_RESAMPLE: return TYPED(voxel_resample)(kernel, index);
    case PRIMITIVE_MEDIAN:
        return TYPED(decode)(kernel->recipe.working, voxel_median(kernel, index));
    case PRIMITIVE_SEPARABLE: return TYPED(voxel_separable)(kernel, index);
    case PRIMITIVE_SORT:
        return kernel->recipe.sort.result == SORT_MEDIAN
                   ? (REAL)voxel_line_median(kernel, index)
                   : TYPED(decode)(kernel->recipe.working, voxel_sort(kernel, index));
    case PRIMITIVE_REDUCE: return (REAL)voxel_reduce(kernel, index);
    }
    __builtin_unreachable();
}

SHARED_INLINE uint64_t TYPED(voxel_compute)(const Kernel *kernel, const int64_t index[AXES],
                                            LossCounts *losses) {
    const Recipe *recipe = &kernel->recipe;
    REAL value = TYPED(voxel_primitive)(kernel, index);
    REAL shelves[MAX_SHELVES] = {0};
    for (int i = 0; i < recipe->op_count; i++) {
        const Op *op = &recipe->op[i];
        REAL argument = (REAL)op->value;
        if (op->operand >= FIRST_SHELF) {
            argument = shelves[op->operand - FIRST_SHELF];
        } else if (op->operand != NO_OPERAND) {
            const View *operand = &kernel->operand[op->operand];
            argument = TYPED(load)(operand->type, view_at(operand, index));
        }
        value = TYPED(apply_any_op)(op->code, value, argument, &shelves[op->shelf]);
    }
    return TYPED(encode)(kernel->target.type, value, recipe->nan_bits, losses);
}
