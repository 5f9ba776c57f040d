// Where a resampled voxel comes from. The planner and every kernel share these functions, so no
// voxel reads outside the box that was planned for it.
//
// A position is in fixed point: the offset plus one term an axis, each a float64 product of a
// global index, rounded by itself. Integer sums are exact, so a kernel may tabulate the terms and
// add them in any order, relative to any tile, with no float64 in its inner loop and the same bits.
// Each term is monotonic, so a box's corners bound its positions. The error is at most 1.2e-7.
#pragma once

#include "kernels/kernel.h"

#include <math.h>

enum {
    POSITION_BITS = 24, // A fraction is exact in float32.
    POSITION_ONE = 1 << POSITION_BITS,
    POSITION_TOLERANCE = 19, // 1e-6 of a voxel, and the rounding of the terms.
};

// Steps refuse a transform whose offset or terms pass this many voxels, so sums cannot overflow.
#define POSITION_LIMIT 6.8e10

SHARED_INLINE int64_t position_term(double coefficient, int64_t index) {
    return llrint(coefficient * POSITION_ONE * (double)index);
}

SHARED_INLINE int64_t position_of(const Resample *resample, int row, const int64_t index[AXES]) {
    int64_t position = position_term(resample->offset[row], 1);
    for (int column = 0; column < resample->axis_count; column++)
        position += position_term(resample->matrix[row][column], index[resample->axis[column]]);
    return position;
}

// A voxel is the fill value, exactly, if on any axis its position is further than this outside
// [0, length - 1]. Only the two constant modes have an outside.
SHARED_INLINE int64_t position_slack(Mode mode, int order) {
    if (mode == MODE_CONSTANT)
        return POSITION_TOLERANCE;
    if (mode == MODE_GRID_CONSTANT)
        return (order == 3 ? 2 : 1) * (int64_t)POSITION_ONE - 1;
    return INT64_MAX / 2;
}

SHARED_INLINE bool position_is_outside(int64_t position, int64_t length, int64_t slack) {
    return position < -slack || position > (length - 1) * POSITION_ONE + slack;
}

// The first of the order + 1 samples that a position reads, before the mode extends them.
SHARED_INLINE int64_t position_first_tap(int64_t position, int order) {
    if (order == 0)
        return (position + POSITION_ONE / 2) >> POSITION_BITS;
    return (position >> POSITION_BITS) - (order == 3 ? 1 : 0);
}

SHARED_INLINE int32_t position_fraction(int64_t position) {
    return (int32_t)(position & (POSITION_ONE - 1));
}

enum { INDEX_OF_FILL = -1 };

// The sample that stands at any index of an extended axis. `constant` extends as `mirror` does.
SHARED_INLINE int64_t mode_extend(Mode mode, int64_t index, int64_t length) {
    if (index >= 0 && index < length)
        return index;
    if (mode == MODE_GRID_CONSTANT)
        return INDEX_OF_FILL;
    if (mode == MODE_NEAREST || length == 1)
        return index < 0 ? 0 : length - 1;
    int64_t repeats_edge = mode == MODE_REFLECT ? 1 : 0;
    int64_t period = 2 * (length - 1 + repeats_edge);
    int64_t folded = index < 0 ? -index - repeats_edge : index;
    if (folded >= period)
        folded %= period;
    return folded < length ? folded : period - repeats_edge - folded;
}
