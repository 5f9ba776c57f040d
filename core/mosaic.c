#include "core/mosaic.h"

// Tiles are mostly listed in the order in which they were scanned, so a run of them lies close
// together, and a search passes over most runs after one comparison.
enum { RUN_TILES = 32 };

static bool boxes_touch(const Box *a, const Box *b) {
    for (int axis = LAST_AXIS; axis >= 0; axis--)
        if (a->start[axis] >= b->start[axis] + b->count[axis] ||
            b->start[axis] >= a->start[axis] + a->count[axis])
            return false;
    return true;
}

bool tile_touches(const MosaicTile *tile, const Box *box) {
    return boxes_touch(&tile->box, box);
}

bool tile_is_fractional(const MosaicTile *tile) {
    for (int axis = 0; axis < AXES; axis++)
        if (tile->fraction[axis] > 0)
            return true;
    return false;
}

static void bounds_extend(Box *bounds, const Box *box) {
    for (int axis = 0; axis < AXES; axis++) {
        int64_t end =
            max_i64(bounds->start[axis] + bounds->count[axis], box->start[axis] + box->count[axis]);
        bounds->start[axis] = min_i64(bounds->start[axis], box->start[axis]);
        bounds->count[axis] = end - bounds->start[axis];
    }
}

static void survey_tile(Mosaic *mosaic, const MosaicTile *tile) {
    const Box *first = &mosaic->tiles[0].box;
    double voxels = 1;
    for (int axis = 0; axis < AXES; axis++) {
        bool is_fractional = tile->fraction[axis] > 0;
        double length = (double)(tile->box.count[axis] + is_fractional);
        mosaic->is_fractional[axis] |= is_fractional;
        mosaic->is_placed[axis] |= is_fractional || tile->box.start[axis] > 0 ||
                                   tile->box.count[axis] != first->count[axis];
        mosaic->mean_length[axis] += length / (double)mosaic->count;
        voxels *= length;
    }
    mosaic->voxels += voxels;
}

bool mosaic_survey(Mosaic *mosaic, Arena *arena, Error *error) {
    size_t runs = (size_t)divide_up(mosaic->count, RUN_TILES);
    if (!(mosaic->bounds = arena_new(arena, runs, sizeof(Box), error)))
        return false;
    for (int64_t i = 0; i < mosaic->count; i++) {
        const MosaicTile *tile = &mosaic->tiles[i];
        survey_tile(mosaic, tile);
        if (i % RUN_TILES == 0)
            mosaic->bounds[i / RUN_TILES] = tile->box;
        bounds_extend(&mosaic->bounds[i / RUN_TILES], &tile->box);
    }
    return true;
}

int64_t mosaic_next_tile(const Mosaic *mosaic, const Box *box, int64_t from) {
    for (int64_t i = from; i < mosaic->count; i++) {
        if (i % RUN_TILES == 0 && !boxes_touch(&mosaic->bounds[i / RUN_TILES], box))
            i += RUN_TILES - 1;
        else if (tile_touches(&mosaic->tiles[i], box))
            return i;
    }
    return mosaic->count;
}

double mosaic_voxels_under(const Mosaic *mosaic, const Box *box) {
    double voxels = 0;
    for (int64_t i = 0; (i = mosaic_next_tile(mosaic, box, i)) < mosaic->count; i++) {
        Box part = box_intersect(&mosaic->tiles[i].box, box);
        voxels += (double)box_voxels(&part);
    }
    return voxels;
}
