#include "src/steps/subset.h"

#include <stdlib.h>
#include <string.h>

Subset subset_whole(const Shape *shape) {
    Subset subset;
    for (int axis = 0; axis < AXES; axis++)
        subset.along[axis] = picks_range(0, shape->length[axis]);
    return subset;
}

bool subset_is_box(const Subset *subset) {
    for (int axis = 0; axis < AXES; axis++)
        if (!picks_are_range(&subset->along[axis]))
            return false;
    return true;
}

Shape subset_shape(const Subset *subset, int rank) {
    Shape shape = {.rank = rank};
    for (int axis = 0; axis < AXES; axis++)
        shape.length[axis] = picks_count(&subset->along[axis]);
    return shape;
}

bool subset_is_whole(const Subset *subset, const Shape *shape) {
    Shape kept = subset_shape(subset, shape->rank);
    return subset_is_box(subset) && memcmp(kept.length, shape->length, sizeof kept.length) == 0;
}

// The inner indices that the outer picks lead to along one axis. Where the map flips that axis they
// come in reverse order, so that each cell still ascends, as a read does.
static bool picks_inside(const Map *map, int axis, const Picks *outer, Arena *arena, Picks *inner,
                         Error *error) {
    int64_t offset = map->offset[axis], step = map->step[axis], last = picks_count(outer) - 1;
    int64_t first = offset + step * picks_index(outer, step < 0 ? last : 0);
    *inner = picks_range(first, 1);
    if (step == 0 || last == 0)
        return true;
    *inner = *outer;
    inner->first = first;
    inner->step *= llabs(step);
    if (!outer->starts)
        return true;
    int64_t *starts = arena_new(arena, (size_t)outer->cells, sizeof *starts, error);
    for (int64_t cell = 0; starts && cell < outer->cells; cell++) {
        int64_t place = cell * outer->width;
        starts[cell] = offset + step * picks_index(outer, step < 0 ? last - place : place);
    }
    inner->starts = starts;
    return starts != NULL;
}

bool map_narrow(Map *map, const Subset *outer, Arena *arena, Subset *inner, Error *error) {
    for (int axis = 0; axis < AXES; axis++) {
        Picks *picks = &inner->along[axis];
        if (!picks_inside(map, axis, &outer->along[map->axis[axis]], arena, picks, error))
            return false;
        int64_t step = map->step[axis];
        map->offset[axis] = step < 0 ? picks_count(picks) - 1 : 0;
        map->step[axis] = (step > 0) - (step < 0);
    }
    return true;
}

void picks_widen(Picks *picks, int64_t first, int64_t end, Map *map, int axis) {
    map->offset[axis] = picks_index(picks, map->offset[axis]) - first;
    map->step[axis] *= picks->step;
    *picks = picks_range(first, end - first);
}

int64_t picks_end(const Picks *picks) {
    return picks_index(picks, picks_count(picks) - 1) + 1;
}

void link_keep_whole(Link *link, Subset *subset, const Shape *shape) {
    for (int axis = 0; axis < AXES; axis++)
        picks_widen(&subset->along[axis], 0, shape->length[axis], &link->map, axis);
}
