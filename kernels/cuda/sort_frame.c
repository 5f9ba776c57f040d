#include "kernels/cuda/sort_frame.h"

bool sort_cells_make(const Kernel *kernel, int lane_axis, int lines, CellGrid *grid, Tail *tail) {
    int sorted_axis = kernel->recipe.sort.axis;
    Frame frame = frame_make(kernel);
    frame_promote(&frame, frame_find(&frame, sorted_axis), LANE);
    frame_promote(&frame, frame_find(&frame, lane_axis), LANE);
    int64_t corner[AXES];
    for (FrameAxis *axis = frame.axes; axis < frame.axes + AXES; axis++) {
        corner[axis->axis] = axis->axis == sorted_axis ? 0 : axis->origin;
        axis->stride[VIEW_SOURCE] = kernel->source.stride[axis->axis];
    }
    frame.data[VIEW_SOURCE] = view_at(&kernel->source, corner);
    const int extent[CELL_AXES] = {lines, (int)frame.axes[LINE].count, 1};
    if (!grid_make(&frame, extent, grid) || !tail_make(kernel, &frame, grid, tail))
        return false;
    // Cells that are narrower than a quad do not all start on one.
    for (int view = 0; view < tail->view_count; view++)
        tail->views[view].has_quads &= lines % QUAD == 0;
    return true;
}
