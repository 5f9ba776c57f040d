// Shares the target of a sort among blocks, for the `sort` and `unsort` paths. It is host code,
// which they call on the main thread to prepare a launch.
#pragma once

#include "kernels/cuda/tail.h"

BEGIN_C_LINKAGE

// Cuts the target into cells of up to `lines` lines. In their frame, the lines lie side by side
// along LANE, which is the kernel's `lane_axis`, and run along LINE, which is the sorted axis. The
// tail's view of the source leads to index 0 of each line. Returns false as tail_make() does.
bool sort_cells_make(const Kernel *kernel, int lane_axis, int lines, CellGrid *grid, Tail *tail);

END_C_LINKAGE
