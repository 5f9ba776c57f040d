// A view is cut at the tiles' edges into regions, each of which lies under the same tiles all over.
#include "io/array/read/mosaic/blend.h"

#include "io/array/read/rows.h"

#include <math.h>
#include <stdlib.h>

// A region has at most this many rows, all in one plane. The processor can then follow each row
// from one region to the next, and fetch it ahead.
enum { REGION_ROWS = 32 };

bool blend_only_copies(const Mosaic *mosaic, const MosaicTile *tile, DType type) {
    return type == mosaic->type && isnan(mosaic->missing) && !tile_is_fractional(tile);
}

static void blend_region(BlendRegion region) {
    const Mosaic *mosaic = region.mosaic;
    const View *into = &region.into;
    if (mosaic->blend == BLEND_LAST && region.count > 1) {
        region.parts += region.count - 1;
        region.count = 1;
    }
    if (region.count == 0)
        view_fill(into, (const char[sizeof(double)]){0});
    else if (region.count == 1 && blend_only_copies(mosaic, region.parts[0]->tile, into->type))
        view_copy(into, &region.parts[0]->samples, &into->box);
    else
        region_compute(&region);
}

// Cuts a region at each edge of a tile on this axis and the later ones. The lists of the smaller
// regions' parts are kept behind its own.
static void sweep(const BlendRegion *region, int axis) {
    if (axis == AXES || region->count == 0) {
        blend_region(*region);
        return;
    }
    Box box = region->into.box;
    const int64_t end = box.start[axis] + box.count[axis];
    for (int64_t at = box.start[axis], next; at < end; at = next) {
        BlendRegion layer = {.mosaic = region->mosaic, .parts = region->parts + region->count};
        next = axis == DEEP ? at + 1 : axis == DOWN ? min_i64(end, at + REGION_ROWS) : end;
        for (int64_t i = 0; i < region->count; i++) {
            const Box *tile = &region->parts[i]->tile->box;
            int64_t first = tile->start[axis], last = first + tile->count[axis] - 1;
            if (at <= last)
                next = min_i64(next, at < first ? first : last + 1);
            if (at >= first && at <= last)
                layer.parts[layer.count++] = region->parts[i];
        }
        box.start[axis] = at;
        box.count[axis] = next - at;
        layer.into = view_part(&region->into, &box);
        sweep(&layer, axis + 1);
    }
}

bool blend_parts(const Mosaic *mosaic, const TilePart *parts, int64_t count, const View *into,
                 Error *error) {
    size_t room = (size_t)count * (1 + MOST_PLACED_AXES);
    BlendRegion region = {mosaic, *into, memory_new(room, sizeof(TilePart *), error), 0};
    if (!region.parts)
        return false;
    for (int64_t i = 0; i < count; i++)
        if (tile_touches(parts[i].tile, &into->box))
            region.parts[region.count++] = &parts[i];
    sweep(&region, AXES - MOST_PLACED_AXES);
    free(region.parts);
    return true;
}
