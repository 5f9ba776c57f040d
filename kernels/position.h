// Computes where in the source a resampled voxel comes from. The planner and every kernel share
// these functions, so no voxel reads outside the box that was planned for it. They are pure, for
// any thread of the host or the GPU.
//
// A position is a fixed-point number: the offset plus one term for each axis. A term is a matrix
// entry times a global index, computed in float64 and rounded by itself. Since integer sums are
// exact, a kernel may tabulate the terms and add them in any order, relative to any tile. It gets
// the same bits, and needs no float64 in its inner loop. Each term is monotonic in its index, so
// the corners of a box bound all its positions. A position is off by at most 1.2e-7 of a voxel.
#pragma once

#include "kernels/kernel.h"

#include <math.h>

enum {
    POSITION_BITS = 24, // After the point. With this many, a fraction is exact in float32.
    POSITION_ONE = 1 << POSITION_BITS,
    // How far outside the source a position may be and still count as on its edge. It is 1e-6 of a
    // voxel, which is 17 units, and 2 more for the rounding of the terms.
    POSITION_TOLERANCE = 19,
};

// Steps refuse a transform whose offset or terms pass this many voxels, so sums cannot overflow.
#define POSITION_LIMIT 6.8e10

SHARED_INLINE int64_t position_term(double coefficient, int64_t index) {
    return llrint(coefficient * POSITION_ONE * (double)index);
}

// The position along the resampled axis of one row of the matrix.
SHARED_INLINE int64_t position_of(const Resample *resample, int row, const int64_t index[AXES]) {
    int64_t position = position_term(resample->offset[row], 1);
    for (int column = 0; column < resample->axis_count; column++)
        position += position_term(resample->matrix[row][column], index[resample->axis[column]]);
    return position;
}

// What a voxel of a warp's operand adds to a position. If it is NaN or past POSITION_LIMIT, the sum
// is outside the source in every mode.
SHARED_INLINE int64_t position_warp_term(bool is_shift, double voxel) {
    return fabs(voxel) <= POSITION_LIMIT ? position_term(is_shift ? -voxel : voxel, 1)
                                         : INT64_MIN / 4 * 3;
}

// If a position is further than this outside [0, length - 1] on any axis, its voxel is exactly the
// fill value. Outside the two constant modes, only position_warp_term() can go so far.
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

// A tap is one of the order + 1 neighbouring samples that a position reads along an axis. This is
// the index of the first, which may lie outside the source until mode_extend() maps it back.
SHARED_INLINE int64_t position_first_tap(int64_t position, int order) {
    if (order == 0)
        return (position + POSITION_ONE / 2) >> POSITION_BITS;
    return (position >> POSITION_BITS) - (order == 3 ? 1 : 0);
}

SHARED_INLINE int32_t position_fraction(int64_t position) {
    return (int32_t)(position & (POSITION_ONE - 1));
}

enum { INDEX_OF_FILL = -1 };

// Maps any index to the source index that a boundary mode puts there, or to INDEX_OF_FILL. As in
// SciPy, the taps of a position that is inside are mirrored in the mode `constant`.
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
