// Reads and checks the axes that a step names. Users count the axes of their data, from either end,
// while a Shape always has six, aligned to the right. Steps call this as they are checked and
// lowered.
#pragma once

#include "core/map.h"
#include "core/warnings.h"
#include "src/job/tree.h"

static inline int shape_first_axis(const Shape *shape) {
    return AXES - shape->rank;
}

// Refuses an axis that the shape lacks.
bool axis_read(const Value *value, const Shape *shape, int *axis, Error *error);

// The same for one axis or a list, of at most AXES. Refuses an axis that is named twice.
bool axes_read(const Value *list, const Shape *shape, int axes[AXES], Error *error);

// The part of that check which needs no shape. Accepts NULL.
bool axes_check_distinct(const Value *list, Error *error);

// A step's two `axes`, or else the last two.
bool axes_read_plane(const Value *step, const Shape *shape, int axes[AXES], Error *error);

// Rotating a plane of one voxel does nothing, which is what the default axes give on some files.
void plane_warn_if_point(const Shape *shape, const int axes[2], Warnings *warnings);

// Refuses a value that speaks of the last `count` axes of a shape that has fewer.
bool shape_check_rank(const Shape *shape, const Value *value, int count, Error *error);

// Refuses a list that does not have one item an axis.
bool shape_check_each_axis(const Shape *shape, const Value *list, Error *error);

// Refuses a shape that is empty or past MAX_VOXELS. `what` has that shape.
bool shape_check_size(const Shape *shape, const Value *place, const char *what, Error *error);
