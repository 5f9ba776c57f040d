// The per-voxel reference: it computes one voxel of any kernel in the simplest way, and so defines
// the bits that every fast path must give. The tests compare both back ends with it, and CUDA's
// `plain` path runs it for kernels that have no faster one. It can run on any thread of the host or
// the GPU.
#pragma once

#include "kernels/formula.h"
#include "kernels/median.h"
#include "kernels/separable.h"
#include "kernels/sort.h"
#include "kernels/vote.h"

enum { MAX_TAPS = 4 };

// The samples around one position. There are always three slots for axes. With fewer resampled
// axes, the first slots are unused and have a single tap.
typedef struct {
    const char *base;
    int count[MAX_RESAMPLED_AXES];
    int32_t fraction[MAX_RESAMPLED_AXES];
    int64_t offset[MAX_RESAMPLED_AXES][MAX_TAPS]; // Bytes from the base, or OFFSET_OF_FILL.
} Taps;

#define OFFSET_OF_FILL INT64_MIN

SHARED_INLINE void index_copy(int64_t to[AXES], const int64_t from[AXES]) {
    for (int axis = 0; axis < AXES; axis++)
        to[axis] = from[axis];
}

// Finds a voxel's samples. Returns false if the voxel is the fill value, and then the source's box
// need hold nothing for it.
SHARED_INLINE bool taps_locate(const Kernel *kernel, const int64_t index[AXES], Taps *taps) {
    const Resample *resample = &kernel->recipe.resample;
    const View *source = &kernel->source;
    int unused = MAX_RESAMPLED_AXES - resample->axis_count;
    int64_t slack = position_slack(resample->mode, resample->order);
    int64_t corner[AXES];
    index_copy(corner, index);
    for (int slot = 0; slot < MAX_RESAMPLED_AXES; slot++) {
        taps->count[slot] = 1;
        taps->fraction[slot] = 0;
        taps->offset[slot][0] = 0;
        if (slot < unused)
            continue;
        int row = slot - unused, axis = resample->axis[row];
        int64_t position = position_of(resample, row, index);
        if (kernel->recipe.primitive == PRIMITIVE_WARP) {
            const View *positions = &kernel->positions[row];
            position += position_warp_term(resample->is_shift,
                                           load_f64(positions->type, view_at(positions, index)));
        }
        if (position_is_outside(position, resample->length[row], slack))
            return false;
        int64_t first = position_first_tap(position, resample->order);
        corner[axis] = source->box.start[axis];
        taps->count[slot] = resample->order + 1;
        taps->fraction[slot] = position_fraction(position);
        for (int tap = 0; tap <= resample->order; tap++) {
            int64_t sample = mode_extend(resample->mode, first + tap, resample->length[row]);
            // A map that has changed since it was planned must not lead outside the buffer.
            if ((uint64_t)(sample - corner[axis]) >= (uint64_t)source->box.count[axis])
                sample = INDEX_OF_FILL;
            if (sample == INDEX_OF_FILL && resample->order == 0)
                return false;
            taps->offset[slot][tap] = sample == INDEX_OF_FILL
                                          ? OFFSET_OF_FILL
                                          : (sample - corner[axis]) * source->stride[axis];
        }
    }
    taps->base = view_at(source, corner);
    return true;
}

// The source voxel at the given tap of each axis, or NULL for the fill value.
SHARED_INLINE const char *taps_at(const Taps *taps, int slow, int middle, int fast) {
    int64_t a = taps->offset[0][slow], b = taps->offset[1][middle], c = taps->offset[2][fast];
    if (a == OFFSET_OF_FILL || b == OFFSET_OF_FILL || c == OFFSET_OF_FILL)
        return NULL;
    return taps->base + (a + b + c);
}

SHARED_INLINE const char *voxel_vote(const Kernel *kernel, const int64_t index[AXES]) {
    const int64_t *factor = kernel->recipe.reduce.factor;
    int64_t at[AXES];
    for (int axis = 0; axis < AXES; axis++)
        at[axis] = index[axis] * factor[axis];
    Election election = {extent_voxels(factor), 0, {0, 0, NULL}, {0, 0, NULL}};
    while (election_is_open(&election)) {
        for (int axis = LAST_AXIS; axis >= 0;) {
            const char *voter = view_at(&kernel->source, at);
            election_see(&election, vote_key(kernel->source.type, voter), voter);
            for (axis = LAST_AXIS; axis >= 0 && ++at[axis] == (index[axis] + 1) * factor[axis];
                 axis--)
                at[axis] -= factor[axis];
        }
        election_end_sweep(&election);
    }
    return election.winner.first;
}

// The one source voxel that a copy, a take, a vote or an order 0 resample picks, or NULL for the
// fill.
SHARED_INLINE const char *voxel_pick(const Kernel *kernel, const int64_t index[AXES]) {
    if (kernel->recipe.primitive == PRIMITIVE_VOTE)
        return voxel_vote(kernel, index);
    if (kernel->recipe.primitive == PRIMITIVE_RESAMPLE ||
        kernel->recipe.primitive == PRIMITIVE_WARP) {
        Taps taps;
        return taps_locate(kernel, index, &taps) ? taps_at(&taps, 0, 0, 0) : NULL;
    }
    int64_t picked[AXES];
    index_copy(picked, index);
    if (kernel->recipe.primitive == PRIMITIVE_TAKE)
        picked[kernel->recipe.take_axis] = *(const int64_t *)view_at(&kernel->indices, index);
    const Box *held = &kernel->source.box;
    for (int axis = 0; axis < AXES; axis++)
        if (picked[axis] < held->start[axis] ||
            picked[axis] - held->start[axis] >= held->count[axis])
            return NULL;
    return view_at(&kernel->source, picked);
}

SHARED_INLINE double reduce_start(Reducer reducer) {
    switch (reducer) {
    case REDUCE_SUM: return 0.0;
    case REDUCE_MIN: return INFINITY;
    case REDUCE_MAX: return -INFINITY;
    }
    __builtin_unreachable();
}

SHARED_INLINE double reduce_step(Reducer reducer, double total, double value) {
    switch (reducer) {
    case REDUCE_SUM: return total + value;
    case REDUCE_MIN: return isnan(value) || value < total ? value : total;
    case REDUCE_MAX: return isnan(value) || value > total ? value : total;
    }
    __builtin_unreachable();
}

SHARED_INLINE double voxel_reduce(const Kernel *kernel, const int64_t index[AXES]) {
    const Reduce *reduce = &kernel->recipe.reduce;
    const View *source = &kernel->source;
    int64_t first[AXES], end[AXES], at[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        at[axis] = first[axis] = index[axis] * reduce->factor[axis];
        end[axis] = min_i64(first[axis] + reduce->factor[axis],
                            source->box.start[axis] + source->box.count[axis]);
    }
    double total = reduce->adds_to_target ? load_f64(DTYPE_F64, view_at(&kernel->target, index))
                                          : reduce_start(reduce->reducer);
    for (int axis = LAST_AXIS; axis >= 0;) {
        total = reduce_step(reduce->reducer, total, load_f64(source->type, view_at(source, at)));
        for (axis = LAST_AXIS; axis >= 0 && ++at[axis] == end[axis]; axis--)
            at[axis] = first[axis];
    }
    return total / reduce->divisor;
}

SHARED_INLINE uint64_t picked_bits(const Kernel *kernel, const char *at) {
    return at ? bits_load(at, dtype_size(kernel->target.type)) : kernel->recipe.fill_bits;
}

SHARED_INLINE uint64_t voxel_copy_bits(const Kernel *kernel, const int64_t index[AXES],
                                       LossCounts *losses) {
    DType type = kernel->target.type;
    uint64_t bits = kernel->recipe.primitive == PRIMITIVE_MEDIAN ? voxel_median(kernel, index)
                    : kernel->recipe.primitive == PRIMITIVE_SORT
                        ? voxel_sort(kernel, index)
                        : picked_bits(kernel, voxel_pick(kernel, index));
    if (!bits_are_finite(type, bits))
        losses->non_finite++;
    return bits;
}

#define REAL float
#define TYPED(name) name##_f32
#include "kernels/voxel.inc"
#undef REAL
#undef TYPED

#define REAL double
#define TYPED(name) name##_f64
#include "kernels/voxel.inc"
#undef REAL
#undef TYPED

// Computes and stores the target's voxel at `index`.
SHARED_INLINE void voxel_run(const Kernel *kernel, const int64_t index[AXES], LossCounts *losses) {
    const Recipe *recipe = &kernel->recipe;
    uint64_t bits = recipe->copies_bits            ? voxel_copy_bits(kernel, index, losses)
                    : recipe->working == DTYPE_F32 ? voxel_compute_f32(kernel, index, losses)
                                                   : voxel_compute_f64(kernel, index, losses);
    bits_store(view_at(&kernel->target, index), dtype_size(kernel->target.type), bits);
}
