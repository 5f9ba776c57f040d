#include "core/box_list.h"

#include "core/memory.h"

#include <stdlib.h>

void box_around(Box box, const Box *hole, Box pieces[2 * AXES]) {
    for (int axis = 0; axis < AXES; axis++) {
        Box *after = pieces++, *before = pieces++;
        *before = *after = box;
        before->count[axis] = hole->start[axis] - box.start[axis];
        after->start[axis] = hole->start[axis] + hole->count[axis];
        after->count[axis] = box.start[axis] + box.count[axis] - after->start[axis];
        box.start[axis] = hole->start[axis];
        box.count[axis] = hole->count[axis];
    }
}

static bool box_list_add(BoxList *list, const Box *box, Error *error) {
    if (box_voxels(box) == 0)
        return true;
    Box *boxes = memory_grow(list->boxes, list->count, &list->capacity, sizeof *boxes, error);
    if (!boxes)
        return false;
    list->boxes = boxes;
    boxes[list->count++] = *box;
    return true;
}

// Takes a hole out of the boxes from `first` on. Going backwards, it meets no box twice.
static bool box_list_cut(BoxList *list, size_t first, const Box *hole, Error *error) {
    for (size_t i = list->count; i-- > first;) {
        Box overlap = box_intersect(&list->boxes[i], hole), pieces[2 * AXES];
        if (box_voxels(&overlap) == 0)
            continue;
        box_around(list->boxes[i], &overlap, pieces);
        list->boxes[i] = list->boxes[--list->count];
        for (int piece = 0; piece < 2 * AXES; piece++)
            if (!box_list_add(list, &pieces[piece], error))
                return false;
    }
    return true;
}

bool box_list_add_around(BoxList *list, const Box *box, const Box *holes, size_t hole_count,
                         Error *error) {
    size_t first = list->count;
    bool ok = box_list_add(list, box, error);
    for (size_t i = 0; ok && i < hole_count; i++)
        ok = box_list_cut(list, first, &holes[i], error);
    return ok;
}

void box_list_free(BoxList *list) {
    free(list->boxes);
    *list = (BoxList){0};
}
