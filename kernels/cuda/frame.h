// A kernel's views on one set of axes, reordered for the GPU, and cut into numbered cells.
#pragma once

#include "kernels/kernel.h"

BEGIN_C_LINKAGE

enum { VIEW_TARGET, VIEW_SOURCE, VIEW_OPERAND, MAX_VIEWS = VIEW_OPERAND + MAX_OPERANDS };

// Neighbouring threads lie along the LANE axis, and each thread walks along the LINE axis.
enum { LANE, LINE, LAYER, CELL_AXES };

enum { QUAD = 4, VECTOR_BYTES = 16 };

typedef struct {
    int axis; // In the kernel.
    int64_t count;
    int64_t origin, direction; // The kernel's index of voxel i is origin + direction * i.
    int64_t stride[MAX_VIEWS]; // Zero where the count is 1.
} FrameAxis;

typedef struct {
    FrameAxis axes[AXES];
    int view_count;
    char *data[MAX_VIEWS];
    DType type[MAX_VIEWS];
} Frame;

// The target and the operands, with the target's fastest axis first and axes of one voxel last.
Frame frame_make(const Kernel *kernel);

// For a copy whose source holds the whole target: all views, with the target's strides positive
// and axes merged where every view allows. False for any other kernel.
bool frame_make_copy(const Kernel *kernel, Frame *frame);

void frame_flip(Frame *frame, int axis);

// Makes axis `from` the earlier axis `to`, and keeps the others in order.
void frame_promote(Frame *frame, int from, int to);

// Where one of the kernel's axes is in the frame.
int frame_find(const Frame *frame, int kernel_axis);

// The axis, of the first `among`, along which the source's voxels are nearest to each other.
int frame_source_axis(const Frame *frame, const View *source, int among);

// Whether the view's strides on all axes but one are multiples of `bytes`.
bool frame_rows_align(const Frame *frame, int view, int row_axis, int bytes);

// Divides a number below 2^31 with one product and one shift.
typedef struct {
    uint32_t value, multiplier, shift;
} Divisor;

Divisor divisor_make(uint32_t value);

// Cells are `extent` voxels long on the first axes and one on the rest, and numbered LANE first.
typedef struct {
    Divisor cells[AXES];
    uint32_t total;
    int extent[CELL_AXES];
    int last_extent[CELL_AXES];
} Grid;

// An extent of whole `units`, up to `most`, that cuts an axis evenly, so that the last cell is not
// nearly empty. A shorter axis than one unit gets whole quads.
int extent_fit(int64_t count, int most, int unit);

// False if there are 2^31 cells or more.
bool grid_make(const Frame *frame, const int extent[CELL_AXES], Grid *grid);

// One view, addressed by cell and then by voxel within the cell.
typedef struct {
    char *data;
    int64_t cell_stride[AXES];
    int64_t stride[CELL_AXES];
    DType type;
    int size;
    // Each four voxels along the lane are one aligned piece. Only a target must run forwards.
    bool has_quads;
} Walk;

Walk walk_make(const Frame *frame, const Grid *grid, int view);

END_C_LINKAGE
