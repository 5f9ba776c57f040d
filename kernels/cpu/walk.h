// Walks several views of one box together, a patch at a time.
#pragma once

#include "kernels/cpu/loops.h"

enum { MAX_WALKED = 2 + MAX_OPERANDS };

// Rows run forwards along the first view's fastest axis. Where another view's fastest axis differs,
// patches are near square and span both, so that each cache line is used whole.
typedef struct {
    Patch patch[MAX_WALKED]; // The current one of each view.
    bool transposes;

    int view_count, axis_count;
    char *data[MAX_WALKED];
    // Columns, rows, then the rest. Axes that follow each other in every view are merged.
    struct WalkAxis {
        int64_t count, tile, at;
        int64_t stride[MAX_WALKED];
    } axis[AXES];
} Walk;

// Stands at the first patch, of at most `voxels`. The box must not be empty.
void walk_begin(Walk *walk, const View *views, int view_count, int64_t voxels);

// False after the last patch.
bool walk_advance(Walk *walk);
