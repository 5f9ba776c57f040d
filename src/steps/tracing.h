// Follows where each axis of the output came from, as steps change the indices. The result is the
// graph's Lineage, from which the output's coordinates and voxel sizes are worked out. The flow
// calls this for each step.
#pragma once

#include "core/lineage.h"
#include "src/steps/lowering.h"

// The index before a step, on axis a, is offset[a] + the sum of matrix[a][b] * the index after.
typedef struct {
    double matrix[AXES][AXES];
    double offset[AXES];
} IndexChange;

IndexChange change_from_map(const Map *map);

Lineage lineage_start(const Shape *shape);

// `before` and `after` are the shapes on either side of `step`.
bool lineage_change(Lineage *lineage, const IndexChange *change, const Shape *before,
                    const Shape *after, Lowering *lowering, const Value *step, Error *error);

bool lineage_take(Lineage *lineage, int axis, const int64_t *indices, int64_t count,
                  Lowering *lowering, const Value *step, Error *error);

// Records that a warp has moved each sample of an axis in its own way. Unless they have all gone
// equally far within a frame, their spacing is lost as well as their origin.
void lineage_warp(Lineage *lineage, int axis, bool keeps_spacing);
