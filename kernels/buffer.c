#include "kernels/buffer.h"

static int64_t product(const int64_t extent[AXES], int first, int end) {
    int64_t voxels = 1;
    for (int axis = first; axis < end; axis++)
        voxels *= extent[axis];
    return voxels;
}

BufferLayout buffer_layout(DType type, const int64_t extent[AXES]) {
    BufferLayout layout = {LAST_AXIS, extent[LAST_AXIS] * dtype_size(type), 1, 1};
    while (layout.row_axis > 0 && layout.row_bytes < PITCH_UNIT)
        layout.row_bytes *= extent[--layout.row_axis];
    if (layout.row_axis > 0) {
        layout.rows = extent[layout.row_axis - 1];
        layout.slices = product(extent, 0, layout.row_axis - 1);
    }
    return layout;
}

int64_t buffer_layout_bytes(const BufferLayout *layout) {
    return round_up(layout->row_bytes, PITCH_UNIT) * layout->rows * layout->slices;
}

View buffer_view(const Buffer *buffer, DType type, const Box *box) {
    View view = view_dense(buffer->data, type, box);
    int64_t stride = buffer->pitch;
    for (int axis = buffer->layout.row_axis - 1; axis >= 0; axis--) {
        view.stride[axis] = stride;
        stride *= box->count[axis];
    }
    return view;
}

BufferLayout buffer_rows(const Buffer *buffer, DType type, const Box *box) {
    int row_axis = buffer->layout.row_axis;
    return (BufferLayout){row_axis, product(box->count, row_axis, AXES) * dtype_size(type),
                          product(box->count, 0, row_axis), 1};
}
