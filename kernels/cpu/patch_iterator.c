#include "kernels/cpu/patch_iterator.h"

#include "kernels/cpu/axis_order.h"

#include <math.h>
#include <stdlib.h>

typedef struct IteratorAxis IteratorAxis;

static bool axis_follows(const PatchIterator *iterator, const IteratorAxis *outer,
                         const IteratorAxis *inner) {
    for (int view = 0; view < iterator->view_count; view++)
        if (outer->stride[view] != inner->stride[view] * inner->count)
            return false;
    return true;
}

static void iterator_add_axis(PatchIterator *iterator, const View *views, int axis) {
    IteratorAxis added = {.count = views[0].box.count[axis], .tile = 1};
    bool reverses = views[0].stride[axis] < 0;
    for (int view = 0; view < iterator->view_count; view++) {
        int64_t stride = views[view].stride[axis];
        added.stride[view] = reverses ? -stride : stride;
        if (reverses)
            iterator->data[view] += (added.count - 1) * stride;
    }
    if (iterator->axis_count > 0 &&
        axis_follows(iterator, &added, &iterator->axis[iterator->axis_count - 1]))
        iterator->axis[iterator->axis_count - 1].count *= added.count;
    else
        iterator->axis[iterator->axis_count++] = added;
}

// Finds the first view whose fastest axis is not axis 0, and returns that axis. If there is no such
// view, it returns 0.
static int iterator_crossing_axis(const PatchIterator *iterator) {
    for (int view = 1; view < iterator->view_count; view++) {
        int fastest = 0;
        for (int axis = 1; axis < iterator->axis_count; axis++) {
            int64_t distance = llabs(iterator->axis[axis].stride[view]);
            if (distance > 0 && distance < llabs(iterator->axis[fastest].stride[view]))
                fastest = axis;
        }
        if (fastest > 0)
            return fastest;
    }
    return 0;
}

static void iterator_shape_patches(PatchIterator *iterator, int64_t voxels) {
    int crossing = iterator_crossing_axis(iterator);
    iterator->transposes = crossing > 0;
    for (; crossing > 1; crossing--) {
        IteratorAxis kept = iterator->axis[crossing];
        iterator->axis[crossing] = iterator->axis[crossing - 1];
        iterator->axis[crossing - 1] = kept;
    }
    IteratorAxis *columns = &iterator->axis[0], *rows = &iterator->axis[1];
    int64_t side = (int64_t)1 << (ilogb((double)voxels) / 2);
    columns->tile =
        min_i64(columns->count, voxels / min_i64(rows->count, iterator->transposes ? side : 1));
    rows->tile = min_i64(rows->count, voxels / columns->tile);
}

static void iterator_place_patches(PatchIterator *iterator) {
    const IteratorAxis *columns = &iterator->axis[0], *rows = &iterator->axis[1];
    for (int view = 0; view < iterator->view_count; view++) {
        Patch *patch = &iterator->patch[view];
        patch->data = iterator->data[view];
        for (int axis = 0; axis < iterator->axis_count; axis++)
            patch->data += iterator->axis[axis].at * iterator->axis[axis].stride[view];
        patch->columns = min_i64(columns->tile, columns->count - columns->at);
        patch->rows = min_i64(rows->tile, rows->count - rows->at);
        patch->step = columns->stride[view];
        patch->pitch = rows->stride[view];
    }
}

void iterator_begin(PatchIterator *iterator, const View *views, int view_count, int64_t voxels) {
    iterator->view_count = view_count;
    iterator->axis_count = 0;
    for (int view = 0; view < view_count; view++) {
        iterator->data[view] = views[view].data;
        iterator->patch[view].type = views[view].type;
    }
    AxisOrder order = order_of(&views[0]);
    for (int place = 0; place < AXES; place++)
        if (views[0].box.count[order.axis[place]] > 1)
            iterator_add_axis(iterator, views, order.axis[place]);
    while (iterator->axis_count < 2)
        iterator->axis[iterator->axis_count++] = (IteratorAxis){.count = 1, .tile = 1};
    iterator_shape_patches(iterator, voxels);
    iterator_place_patches(iterator);
}

bool iterator_advance(PatchIterator *iterator) {
    for (IteratorAxis *axis = iterator->axis; axis < iterator->axis + iterator->axis_count;
         axis++) {
        axis->at += axis->tile;
        if (axis->at < axis->count) {
            iterator_place_patches(iterator);
            return true;
        }
        axis->at = 0;
    }
    return false;
}
