// Copies voxels between two arrays in host memory on the pool's threads, whatever their strides.
#pragma once

#include "core/pool.h"
#include "core/view.h"

// Begins to copy `box`, which both views must hold, as tasks of `group`.
bool pool_copy(Pool *pool, TaskGroup *group, const View *to, const View *from, const Box *box,
               Error *error);
