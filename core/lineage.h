// What a job's steps do to the meaning of axes and values. The steps (src/steps) record it, and a
// format uses it to bring the input's metadata, such as coordinates and units, up to date.
#pragma once

#include "core/axes.h"

// Where an output axis comes from. Its index i lies at input index first + step * i, or at
// positions[i] if that is set. Positions are fractional after `bin`, `zoom` or `shift`, and lie
// outside the input after `pad`.
typedef struct {
    int input_axis; // -1 where the axis mixes input axes, as after a rotation, or is new.
    double first;
    double step;
    const double *positions;
} AxisOrigin;

typedef struct {
    AxisOrigin origin[AXES]; // For each output axis.
    // One step along output axis o moves by jacobian[i][o] voxels along input axis i. This is known
    // even where axes are mixed, and shows, say, that a rotation keeps the size of square voxels.
    double jacobian[AXES][AXES];
    // A `take` or a `warp` has picked this output axis's samples, or those that it was made of. The
    // jacobian then says only which way it runs.
    bool is_uneven[AXES];
    bool values_changed;  // A step has done more than move voxels, as a filter or `clip` does.
    bool values_rescaled; // Arithmetic or a sum has made `units` and `scale_factor` untrue.
    bool values_copied;   // Every voxel is an input voxel or a fill value, in the input's type.
} Lineage;

// What the input's axes have become in an output of this shape. A size or an origin is either true
// or unknown. An unknown size has no unit.
Axes lineage_move_axes(const Lineage *lineage, const Axes *input, const Shape *shape);
