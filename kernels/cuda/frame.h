// Decides how a kernel's target is shared among GPU threads. It is host code, which every fast path
// calls on the main thread to prepare a launch.
//
// A frame is the kernel's views with their axes sorted so that the target's fastest comes first.
// Neighbouring threads then store to neighbouring addresses, however the target is transposed. The
// frame is cut into numbered cells, each of which is the work of one thread or of one block.
#pragma once

#include "kernels/kernel.h"

BEGIN_C_LINKAGE

enum { VIEW_TARGET, VIEW_SOURCE, VIEW_OPERAND, MAX_VIEWS = VIEW_OPERAND + MAX_OPERANDS };

// The first three axes of a frame, which are the only ones on which a cell is thicker than a voxel.
// Neighbouring threads lie along LANE, and a thread usually has several voxels along LINE.
enum { LANE, LINE, LAYER, CELL_AXES };

// A quad is four voxels that are adjacent in memory. A vector is the widest access of one thread.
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

// A frame of the target and the operands, with axes of one voxel last. The source has only its type
// filled in, since most primitives read it at other indices.
Frame frame_make(const Kernel *kernel);

// A frame that has the source too, for a copy whose source holds all of the target's box. Its
// target has positive strides, and axes are merged where every view allows. Returns false for other
// kernels.
bool frame_make_copy(const Kernel *kernel, Frame *frame);

// A frame for a reduction, whose view of the source leads to the first sample of each voxel.
Frame frame_make_reduction(const Kernel *kernel);

// Reverses the direction in which all views go along one axis.
void frame_flip(Frame *frame, int axis);

// Moves axis `from` to the earlier place `to`, and keeps the others in order.
void frame_promote(Frame *frame, int from, int to);

// Where one of the kernel's axes is in the frame.
int frame_find(const Frame *frame, int kernel_axis);

// The axis, of the first `among`, along which the source's voxels are nearest to each other.
int frame_source_axis(const Frame *frame, const View *source, int among);

// Whether the view's strides on all axes but one are multiples of `bytes`.
bool frame_rows_align(const Frame *frame, int view, int row_axis, int bytes);

// Lets divide() divide a number below 2^31 by `value` with a multiplication and a shift. A GPU has
// no instruction for integer division.
typedef struct {
    uint32_t value, multiplier, shift;
} Divisor;

Divisor divisor_make(uint32_t value);

// The cells of a frame. Each is `extent` voxels long on the first three axes, or `last_extent` if
// it is the last along that axis. They are numbered with LANE varying fastest.
typedef struct {
    Divisor cells[AXES];
    uint32_t total;
    int extent[CELL_AXES];
    int last_extent[CELL_AXES];
} CellGrid;

// Chooses the extent of cells along an axis of `count` voxels. It is a multiple of `unit`, up to
// `most`, that cuts the axis evenly, so that the last cell is not nearly empty. For an axis that is
// no longer than one unit, it is a multiple of QUAD instead.
int extent_fit(int64_t count, int most, int unit);

// False if there are 2^31 cells or more.
bool grid_make(const Frame *frame, const int extent[CELL_AXES], CellGrid *grid);

// One view, addressed by cell and then by voxel within the cell.
typedef struct {
    char *data;
    int64_t cell_stride[AXES];
    int64_t stride[CELL_AXES];
    DType type;
    int size;
    // Whether each quad along LANE can be moved with aligned accesses. The quads of a source or an
    // operand may run backwards, but not those of a target.
    bool has_quads;
} CellView;

CellView cell_view_make(const Frame *frame, const CellGrid *grid, int view);

END_C_LINKAGE
