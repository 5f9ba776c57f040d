#include "core/view.h"

#include <string.h>

View view_dense(void *data, DType type, const Box *box) {
    View view = {.data = data, .type = type, .box = *box};
    int64_t stride = dtype_size(type);
    for (int axis = LAST_AXIS; axis >= 0; axis--) {
        view.stride[axis] = stride;
        stride *= box->count[axis];
    }
    return view;
}

View view_part(const View *view, const Box *box) {
    View part = *view;
    part.box = *box;
    if (box_voxels(box) > 0)
        part.data = view_at(view, box->start);
    return part;
}

void view_copy(const View *to, const View *from, const Box *box) {
    if (box_voxels(box) == 0)
        return;
    // The axes after `outer` are contiguous in both views, so one memcpy() covers them.
    int outer = LAST_AXIS;
    int64_t run = dtype_size(to->type);
    while (outer >= 0 &&
           (box->count[outer] == 1 || (to->stride[outer] == run && from->stride[outer] == run)))
        run *= box->count[outer--];

    char *target = view_at(to, box->start);
    const char *source = view_at(from, box->start);
    int64_t done[AXES] = {0};
    for (;;) {
        memcpy(target, source, (size_t)run);
        int axis = outer;
        for (; axis >= 0 && ++done[axis] == box->count[axis]; axis--) {
            target -= (done[axis] - 1) * to->stride[axis];
            source -= (done[axis] - 1) * from->stride[axis];
            done[axis] = 0;
        }
        if (axis < 0)
            return;
        target += to->stride[axis];
        source += from->stride[axis];
    }
}
