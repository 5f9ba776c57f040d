// The common end of rotate, affine, shift and zoom. Each of those steps works out a Transform, and
// flow_resample() turns that into stages.
#pragma once

#include "src/steps/flow.h"

// The input position along axis[r] is offset[r] + the sum of matrix[r][c] * the output index along
// axis[c].
typedef struct {
    int count;
    int axis[MAX_RESAMPLED_AXES]; // Ascending.
    double matrix[MAX_RESAMPLED_AXES][MAX_RESAMPLED_AXES];
    double offset[MAX_RESAMPLED_AXES];
    double length[MAX_RESAMPLED_AXES]; // Of the output: whole numbers, of any size.
} Transform;

extern const char *const mode_names[];

// clang-format off
#define RESAMPLING_KEYS \
    {"order", KEY_INTEGER, .least = 0, .most = 5, .example = "1"}, \
    {"mode", KEY_CHOICE, .choices = mode_names, .example = "\"nearest\""}, \
    {"cval", KEY_VOXEL, .example = "0"}
// clang-format on

bool resampling_check(const Value *step, Error *error);

// The identity on the last `count` axes, which `place` asks for.
bool transform_start(Transform *transform, const Shape *shape, const Value *place, int count,
                     Error *error);

// False if the matrix is singular.
bool transform_invert(const Transform *transform, double inverse[3][3]);

// Puts the output's centre on the input's. With `reshapes`, the output is first sized to hold all
// of the input, and the matrix must have an inverse.
void transform_centre(Transform *transform, const Shape *shape, bool reshapes);

// Takes order, mode and cval from the flow's step.
bool flow_resample(Flow *flow, Transform *transform, Mode default_mode, Error *error);

// The rest are the parts of flow_resample() that a warp needs too.

// Refuses a transform whose positions might overflow.
bool transform_check_reach(const Transform *transform, const Flow *flow, Error *error);

// Refuses to blend bool or enum data.
bool flow_check_labels(const Flow *flow, int order, Error *error);

// Opens the stage, after the prefilters that its order calls for. `cval` may be NULL.
Stage *flow_open_resampling(Flow *flow, Primitive primitive, Resample resample, const Shape *shape,
                            const Value *cval, Error *error);
