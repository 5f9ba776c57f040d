// A kernel's target, cut into bricks that each fit one core's cache.
#pragma once

#include "core/error.h"
#include "kernels/cpu/loops.h"

typedef struct {
    int64_t tile[AXES]; // Bricks are box_tile() of the target's box.
    int64_t count;
    int64_t group[AXES]; // Resampling: the part of a brick whose samples are held at once.
    int lane_axis;       // The axis that vectors run along, where that is a choice, or NO_AXIS.
} Bricks;

// For a target that is not empty.
Bricks bricks_plan(const Kernel *kernel);

// Computes the bricks from `first` up to `end`, and adds to the losses if the kernel counts them.
bool bricks_run(const Loops *loops, const Kernel *kernel, const Bricks *bricks, int64_t first,
                int64_t end, Losses *losses, Error *error);
