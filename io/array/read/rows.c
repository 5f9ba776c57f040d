#include "io/array/read/rows.h"

#include "io/codec/shuffle.h"

#include <string.h>

// A view as equal rows, each as long as its strides allow.
typedef struct {
    int64_t tile[AXES];
    int64_t count, length, stride;
} ViewRows;

static ViewRows view_rows(const View *view) {
    ViewRows rows = {.tile = {1, 1, 1, 1, 1, 1}, .length = 1, .stride = dtype_size(view->type)};
    for (int axis = LAST_AXIS; axis >= 0; axis--) {
        if (view->box.count[axis] == 1)
            continue;
        if (rows.length == 1)
            rows.stride = view->stride[axis];
        if (view->stride[axis] != rows.length * rows.stride)
            break;
        rows.tile[axis] = view->box.count[axis];
        rows.length *= view->box.count[axis];
    }
    rows.count = box_voxels(&view->box) / rows.length;
    return rows;
}

static char *row_start(const View *view, const ViewRows *rows, int64_t number) {
    Box row = box_tile(&view->box, rows->tile, number);
    return view_at(view, row.start);
}

bool view_is_dense(const View *view) {
    ViewRows rows = view_rows(view);
    return rows.count == 1 && rows.stride == dtype_size(view->type);
}

void view_swap_bytes(const View *view) {
    ViewRows rows = view_rows(view);
    for (int64_t i = 0; i < rows.count; i++)
        swap_bytes(row_start(view, &rows, i), rows.length, dtype_size(view->type), rows.stride);
}

// A dense row is filled by doubling what has been filled so far.
static void fill_row(char *row, const ViewRows *rows, const char *value, int64_t width) {
    int64_t singly = rows->stride == width ? 1 : rows->length;
    for (int64_t i = 0; i < singly; i++)
        memcpy(row + i * rows->stride, value, (size_t)width);
    for (int64_t done = singly; done < rows->length; done *= 2)
        memcpy(row + done * width, row, (size_t)(min_i64(done, rows->length - done) * width));
}

void view_fill(const View *view, const char *value) {
    ViewRows rows = view_rows(view);
    for (int64_t i = 0; i < rows.count; i++)
        fill_row(row_start(view, &rows, i), &rows, value, dtype_size(view->type));
}
