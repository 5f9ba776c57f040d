#include "core/map.h"

#include <stdlib.h>

Map map_identity(void) {
    return (Map){.axis = {0, 1, 2, 3, 4, 5}, .step = {1, 1, 1, 1, 1, 1}};
}

Map map_compose(const Map *inner, const Map *outer) {
    Map both;
    for (int axis = 0; axis < AXES; axis++) {
        int middle = inner->axis[axis];
        both.axis[axis] = outer->axis[middle];
        both.offset[axis] = inner->offset[axis] + inner->step[axis] * outer->offset[middle];
        both.step[axis] = inner->step[axis] * outer->step[middle];
    }
    return both;
}

Box map_box(const Map *map, const Box *outer) {
    Box inner = {0};
    if (box_voxels(outer) == 0)
        return inner;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t first = map->offset[axis] + map->step[axis] * outer->start[map->axis[axis]];
        int64_t reach = map->step[axis] * (outer->count[map->axis[axis]] - 1);
        inner.start[axis] = min_i64(first, first + reach);
        inner.count[axis] = llabs(reach) + 1;
    }
    return inner;
}

void map_extent(const Map *map, const int64_t outer[AXES], int64_t inner[AXES]) {
    for (int axis = 0; axis < AXES; axis++)
        inner[axis] = llabs(map->step[axis]) * (outer[map->axis[axis]] - 1) + 1;
}

View map_view(const Map *map, const View *inner, const Box *outer) {
    View view = {.type = inner->type, .box = *outer};
    if (box_voxels(outer) == 0)
        return view;
    int64_t corner[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        corner[axis] = map->offset[axis] + map->step[axis] * outer->start[map->axis[axis]];
        view.stride[map->axis[axis]] += map->step[axis] * inner->stride[axis];
    }
    view.data = view_at(inner, corner);
    return view;
}

View map_view_inward(const Map *map, const View *outer) {
    View view = {.data = outer->data, .type = outer->type, .box = map_box(map, &outer->box)};
    for (int axis = 0; axis < AXES; axis++) {
        if (view.box.count[axis] <= 1)
            continue;
        int64_t stride = outer->stride[map->axis[axis]];
        view.stride[axis] = map->step[axis] * stride;
        if (map->step[axis] < 0)
            view.data += (view.box.count[axis] - 1) * stride;
    }
    return view;
}
