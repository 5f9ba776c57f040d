// Pitched memory for boxes up to some extent.
#pragma once

#include "core/view.h"

BEGIN_C_LINKAGE

// The most that a back end pads a row to; budgets are planned with it.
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

// Merges short trailing axes into the row, or a last axis of 3 would pay for a whole pitch.
BufferLayout buffer_layout(DType type, const int64_t extent[AXES]);

// The most that a back end allocates for a layout.
int64_t buffer_layout_bytes(const BufferLayout *layout);

// A box within the buffer's extent. Its rows follow each other, so one 2D copy moves it.
View buffer_view(const Buffer *buffer, DType type, const Box *box);

// The layout that a box takes within a buffer, as one slice.
BufferLayout buffer_rows(const Buffer *buffer, DType type, const Box *box);

END_C_LINKAGE
