// Describes the memory that holds a block in a back end. It is pitched: each row is padded so that
// the next starts at an aligned address. A buffer is sized for the largest box of a pass, and
// reused for smaller ones. The planner calls these functions to count memory, and the pipeline to
// address it. They are pure, for any thread.
#pragma once

#include "core/view.h"

BEGIN_C_LINKAGE

// No back end pads a row beyond a multiple of this many bytes, so budgets are planned with it.
enum { PITCH_UNIT = 512 };

typedef struct {
    int row_axis; // This axis and all after it form one unpadded row.
    int64_t row_bytes, rows, slices;
} BufferLayout;

typedef struct {
    BufferLayout layout;
    char *data;
    int64_t pitch; // Bytes from one row to the next, across slices too.
} Buffer;

// The layout for boxes up to this extent. Short last axes are merged into one row, since otherwise
// a last axis of 3 voxels would be padded to a whole PITCH_UNIT.
BufferLayout buffer_layout(DType type, const int64_t extent[AXES]);

// The most that a back end allocates for a layout.
int64_t buffer_layout_bytes(const BufferLayout *layout);

// Lays out a box that fits the buffer's extent. Its rows follow each other with no gap between
// slices, so a single 2D copy can move it.
View buffer_view(const Buffer *buffer, DType type, const Box *box);

// The layout that a box takes within a buffer, as one slice.
BufferLayout buffer_rows(const Buffer *buffer, DType type, const Box *box);

END_C_LINKAGE
