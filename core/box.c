#include "core/box.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

Shape shape_make(int rank, const int64_t *lengths) {
    Shape shape = {rank, {1, 1, 1, 1, 1, 1}};
    for (int axis = 0; axis < rank; axis++)
        shape.length[AXES - rank + axis] = lengths[axis];
    return shape;
}

Box shape_box(const Shape *shape) {
    Box box = {0};
    for (int axis = 0; axis < AXES; axis++)
        box.count[axis] = shape->length[axis];
    return box;
}

double shape_voxels(const Shape *shape) {
    double voxels = 1;
    for (int axis = 0; axis < AXES; axis++)
        voxels *= (double)shape->length[axis];
    return voxels;
}

Text shape_text(const Shape *shape) {
    Text lengths = {"scalar"};
    size_t used = 0;
    for (int axis = AXES - shape->rank; axis < AXES; axis++)
        used += (size_t)snprintf(lengths.text + used, sizeof lengths.text - used, "%s%" PRId64,
                                 used ? " x " : "", shape->length[axis]);
    return lengths;
}

Box box_intersect(const Box *a, const Box *b) {
    Box both;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t end = min_i64(a->start[axis] + a->count[axis], b->start[axis] + b->count[axis]);
        both.start[axis] = max_i64(a->start[axis], b->start[axis]);
        both.count[axis] = max_i64(0, end - both.start[axis]);
    }
    return both;
}

int64_t box_tile_count(const Box *box, const int64_t tile[AXES]) {
    int64_t tiles = 1;
    for (int axis = 0; axis < AXES; axis++)
        tiles *= divide_up(box->count[axis], tile[axis]);
    return tiles;
}

Box box_tile(const Box *box, const int64_t tile[AXES], int64_t number) {
    Box piece;
    for (int axis = LAST_AXIS; axis >= 0; axis--) {
        int64_t across = divide_up(box->count[axis], tile[axis]);
        int64_t skipped = number % across * tile[axis];
        number /= across;
        piece.start[axis] = box->start[axis] + skipped;
        piece.count[axis] = min_i64(tile[axis], box->count[axis] - skipped);
    }
    return piece;
}

void box_slab_tile(const Box *box, int64_t voxels, int64_t tile[AXES]) {
    for (int axis = LAST_AXIS; axis >= 0; axis--) {
        tile[axis] = max_i64(1, min_i64(box->count[axis], voxels));
        voxels /= tile[axis];
    }
}

Box box_round_out(const Box *box, const int64_t cell[AXES]) {
    Box cells;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t end = round_up(box->start[axis] + box->count[axis], cell[axis]);
        cells.start[axis] = box->start[axis] / cell[axis] * cell[axis];
        cells.count[axis] = end - cells.start[axis];
    }
    return cells;
}

static int compare_numbers(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

// Orders boxes by their ranges on every axis but `along`.
static int compare_cross_sections(const Box *a, const Box *b, int along) {
    int order = 0;
    for (int axis = 0; axis < AXES && order == 0; axis++)
        if (axis != along)
            order = a->start[axis] != b->start[axis]
                        ? compare_numbers(a->start[axis], b->start[axis])
                        : compare_numbers(a->count[axis], b->count[axis]);
    return order;
}

// Puts boxes that could be joined along an axis next to each other.
static int compare_boxes(const void *first, const void *second, void *axis) {
    const Box *a = first, *b = second;
    int along = *(const int *)axis, order = compare_cross_sections(a, b, along);
    return order ? order : compare_numbers(a->start[along], b->start[along]);
}

static size_t coalesce_along(Box *boxes, size_t count, int axis) {
    qsort_r(boxes, count, sizeof(Box), compare_boxes, &axis);
    Box *last = boxes;
    for (const Box *next = boxes + 1; next < boxes + count; next++) {
        if (compare_cross_sections(last, next, axis) == 0 &&
            last->start[axis] + last->count[axis] == next->start[axis])
            last->count[axis] += next->count[axis];
        else
            *++last = *next;
    }
    return (size_t)(last - boxes) + 1;
}

size_t boxes_coalesce(Box *boxes, size_t count) {
    for (size_t before = 0; count > 1 && count != before;) {
        before = count;
        for (int axis = LAST_AXIS; axis >= 0; axis--)
            count = coalesce_along(boxes, count, axis);
    }
    return count;
}
