// What a job's steps do to the meaning of axes and values, so that metadata can follow them.
#pragma once

#include "core/box.h"

// Output index i lies at input index first + step * i, or at positions[i] if that is set.
// Positions are fractional after `bin`, `zoom` or `shift`, and outside the input after `pad`.
typedef struct {
    int input_axis; // -1 where the axis mixes input axes, as after a rotation, or is new.
    double first;
    double step;
    const double *positions;
} AxisOrigin;

typedef struct {
    AxisOrigin origin[AXES];
    // One step along output axis o moves by jacobian[i][o] voxels along input axis i. It outlives
    // `origin`: a rotation of square voxels keeps their size.
    double jacobian[AXES][AXES];
    bool values_rescaled; // Arithmetic or a sum has made `units` and `scale_factor` untrue.
    bool values_copied;   // Every voxel is an input voxel or a fill value, in the input's type.
} Lineage;
