#include "kernels/cpu/walk.h"

#include "kernels/cpu/order.h"

#include <math.h>
#include <stdlib.h>

typedef struct WalkAxis WalkAxis;

static bool axis_follows(const Walk *walk, const WalkAxis *outer, const WalkAxis *inner) {
    for (int view = 0; view < walk->view_count; view++)
        if (outer->stride[view] != inner->stride[view] * inner->count)
            return false;
    return true;
}

static void walk_add_axis(Walk *walk, const View *views, int axis) {
    WalkAxis added = {.count = views[0].box.count[axis], .tile = 1};
    bool reverses = views[0].stride[axis] < 0;
    for (int view = 0; view < walk->view_count; view++) {
        int64_t stride = views[view].stride[axis];
        added.stride[view] = reverses ? -stride : stride;
        if (reverses)
            walk->data[view] += (added.count - 1) * stride;
    }
    if (walk->axis_count > 0 && axis_follows(walk, &added, &walk->axis[walk->axis_count - 1]))
        walk->axis[walk->axis_count - 1].count *= added.count;
    else
        walk->axis[walk->axis_count++] = added;
}

// The fastest axis of the first view that does not run along the rows, or 0.
static int walk_crossing_axis(const Walk *walk) {
    for (int view = 1; view < walk->view_count; view++) {
        int fastest = 0;
        for (int axis = 1; axis < walk->axis_count; axis++) {
            int64_t distance = llabs(walk->axis[axis].stride[view]);
            if (distance > 0 && distance < llabs(walk->axis[fastest].stride[view]))
                fastest = axis;
        }
        if (fastest > 0)
            return fastest;
    }
    return 0;
}

static void walk_shape_patches(Walk *walk, int64_t voxels) {
    int crossing = walk_crossing_axis(walk);
    walk->transposes = crossing > 0;
    for (; crossing > 1; crossing--) {
        WalkAxis kept = walk->axis[crossing];
        walk->axis[crossing] = walk->axis[crossing - 1];
        walk->axis[crossing - 1] = kept;
    }
    WalkAxis *columns = &walk->axis[0], *rows = &walk->axis[1];
    int64_t side = (int64_t)1 << (ilogb((double)voxels) / 2);
    columns->tile =
        min_i64(columns->count, voxels / min_i64(rows->count, walk->transposes ? side : 1));
    rows->tile = min_i64(rows->count, voxels / columns->tile);
}

static void walk_place_patches(Walk *walk) {
    const WalkAxis *columns = &walk->axis[0], *rows = &walk->axis[1];
    for (int view = 0; view < walk->view_count; view++) {
        Patch *patch = &walk->patch[view];
        patch->data = walk->data[view];
        for (int axis = 0; axis < walk->axis_count; axis++)
            patch->data += walk->axis[axis].at * walk->axis[axis].stride[view];
        patch->columns = min_i64(columns->tile, columns->count - columns->at);
        patch->rows = min_i64(rows->tile, rows->count - rows->at);
        patch->step = columns->stride[view];
        patch->pitch = rows->stride[view];
    }
}

void walk_begin(Walk *walk, const View *views, int view_count, int64_t voxels) {
    walk->view_count = view_count;
    walk->axis_count = 0;
    for (int view = 0; view < view_count; view++) {
        walk->data[view] = views[view].data;
        walk->patch[view].type = views[view].type;
    }
    Order order = order_of(&views[0]);
    for (int place = 0; place < AXES; place++)
        if (views[0].box.count[order.axis[place]] > 1)
            walk_add_axis(walk, views, order.axis[place]);
    while (walk->axis_count < 2)
        walk->axis[walk->axis_count++] = (WalkAxis){.count = 1, .tile = 1};
    walk_shape_patches(walk, voxels);
    walk_place_patches(walk);
}

bool walk_advance(Walk *walk) {
    for (WalkAxis *axis = walk->axis; axis < walk->axis + walk->axis_count; axis++) {
        axis->at += axis->tile;
        if (axis->at < axis->count) {
            walk_place_patches(walk);
            return true;
        }
        axis->at = 0;
    }
    return false;
}
