#include "io/array/read/mosaic/place.h"

#include "core/sign.h"
#include "kernels/maths.h"

#include <inttypes.h>
#include <math.h>

// A position that is this close to a whole number is taken for it, so that the rounding of a
// division by the voxel size costs no tile its edge.
static const double WHOLE_TOLERANCE = 1e-6;

// Beyond this, a double would hold a position less exactly than that.
static const double FARTHEST_POSITION = 4e9;

// The blending counts a tile's voxels along an axis in 32 bits, as its vectors do.
enum { LONGEST_TILE = 2000000000 };

static const double MOST_CANVAS_VOXELS = 0x1p50; // As for any input.

static double tile_position(const Placing *placing, int64_t row, int axis) {
    int column = axis - (AXES - placing->columns);
    double position = column < 0 ? 0 : placing->positions[row * placing->columns + column];
    return fabs(position - round(position)) <= WHOLE_TOLERANCE ? round(position) : position;
}

static bool find_corner(PlacedTiles *placed, Error *error) {
    for (int64_t row = 0; row < placed->placing.rows; row++)
        for (int axis = 0; axis < AXES; axis++) {
            double position = tile_position(&placed->placing, row, axis);
            if (!(fabs(position) <= FARTHEST_POSITION))
                return error_refuse(error,
                                    "row %" PRId64 " of the positions has %g; each must be a "
                                    "number of voxels between -%g and %g",
                                    row + 1, position, FARTHEST_POSITION, FARTHEST_POSITION);
            if (row == 0 || position < placed->corner[axis])
                placed->corner[axis] = floor(position);
        }
    return true;
}

bool mosaic_begin(Catalog *catalog, Source *whole, const Placing *placing, Error *error) {
    Arena *arena = &catalog->arena;
    PlacedTiles *placed = whole->placed = arena_new(arena, 1, sizeof *placed, error);
    if (!placed)
        return false;
    whole->kind = SOURCE_MOSAIC;
    placed->placing = *placing;
    if (!find_corner(placed, error))
        return false;
    size_t rows = (size_t)placed->placing.rows;
    placed->layout.tiles = arena_new(arena, rows, sizeof(MosaicTile), error);
    placed->members = arena_new(arena, rows, sizeof(Source *), error);
    return placed->layout.tiles && placed->members;
}

static bool place_on_axis(PlacedTiles *placed, int64_t number, int axis, Error *error) {
    MosaicTile *tile = &placed->layout.tiles[number];
    Source *member = placed->members[number];
    double position = tile_position(&placed->placing, number, axis);
    int64_t length = member->shape.length[axis];
    tile->fraction[axis] = ceil(position) - position;
    tile->box.start[axis] = (int64_t)(ceil(position) - placed->corner[axis]);
    tile->box.count[axis] = length - (tile->fraction[axis] > 0);
    if (length == 0 || length > LONGEST_TILE)
        return error_refuse(error,
                            "'%s' in '%s' has the shape %s, but a tile's lengths must be from 1 to "
                            "%d; leave it out",
                            member->dataset, member->path, shape_text(&member->shape).text,
                            LONGEST_TILE);
    if (tile->box.count[axis] == 0)
        return error_refuse(error,
                            "'%s' in '%s' is one voxel thick along the axis on which it is placed "
                            "at %.15g, so it would cover no voxel; round that position",
                            member->dataset, member->path, position);
    placed->canvas[axis] =
        max_i64(placed->canvas[axis], tile->box.start[axis] + tile->box.count[axis]);
    Axis *meaning = &member->axes.axis[axis];
    if (meaning->has_origin && position != placed->corner[axis])
        axis_set_origin(meaning,
                        meaning->size > 0
                            ? meaning->origin - meaning->size * (position - placed->corner[axis])
                            : NAN);
    return true;
}

// The planner knows one chunk shape for each dataset, so it is told the largest.
static void inherit_costs(Source *whole, const Source *member) {
    bool is_decoded = member->filtered || member->staging_bytes > 0;
    if (is_decoded && extent_voxels(member->chunk) > extent_voxels(whole->chunk))
        for (int axis = 0; axis < AXES; axis++)
            whole->chunk[axis] = min_i64(member->chunk[axis], member->shape.length[axis]);
    whole->placed->layout.is_decoded |= is_decoded;
    whole->filtered |= member->filtered;
    whole->staging_bytes = max_i64(whole->staging_bytes, member->staging_bytes + PANEL_BYTES);
    whole->stored_bytes += member->stored_bytes;
}

// Members beyond the last row are only counted, for the message of mosaic_finish().
bool mosaic_add(Source *whole, Source *member, Error *error) {
    PlacedTiles *placed = whole->placed;
    int64_t number = placed->layout.count++;
    if (member->shape.rank < placed->placing.columns)
        return error_refuse(error,
                            "each position has %d numbers, but '%s' in '%s' has the shape %s; give "
                            "a number for each of a tile's last 2 or 3 axes, and nothing else",
                            placed->placing.columns, member->dataset, member->path,
                            shape_text(&member->shape).text);
    if (number >= placed->placing.rows)
        return true;
    placed->members[number] = member;
    inherit_costs(whole, member);
    for (int axis = 0; axis < AXES; axis++)
        if (!place_on_axis(placed, number, axis, error))
            return false;
    return true;
}

bool mosaic_finish(Catalog *catalog, Source *whole, Error *error) {
    PlacedTiles *placed = whole->placed;
    int64_t count = placed->layout.count, rows = placed->placing.rows;
    if (count != rows)
        return error_refuse(error,
                            "the mosaic has %" PRId64 " tile%s, but 'positions' has %" PRId64
                            " row%s; give one row for each match, in order",
                            count, plural(count), rows, plural(rows));
    for (int axis = 0; axis < AXES; axis++)
        whole->shape.length[axis] = placed->canvas[axis];
    placed->layout.blend = placed->placing.blend;
    if (shape_voxels(&whole->shape) > MOST_CANVAS_VOXELS)
        return error_refuse(error,
                            "the mosaic would have the shape %s, which is past the limit of 2^50 "
                            "voxels; check that the positions are in voxels",
                            shape_text(&whole->shape).text);
    return mosaic_survey(&placed->layout, &catalog->arena, error);
}

// The value that a voxel has if it holds the job's mark.
static double stored_mark(double mark, const DatasetInfo *info) {
    if (!dtype_is_float(info->type))
        return info->has_other_sign ? (double)sign_wrap(mark, info->type) : mark;
    return decode_f64(info->type, encode_float_f64(info->type, mark, dtype_nan_bits(info->type)));
}

bool mosaic_set_meaning(Source *whole, const DatasetInfo *info, Warnings *warnings, Error *error) {
    Mosaic *mosaic = &whole->placed->layout;
    double mark = whole->placed->placing.missing;
    bool is_whole = true;
    for (int axis = 0; axis < AXES; axis++)
        is_whole &= !mosaic->is_fractional[axis];
    bool copies_bits = is_whole && mosaic->blend == BLEND_LAST;
    mosaic->type = info->type;
    mosaic->is_exact = copies_bits || (is_whole && mosaic->blend == BLEND_MAX && isnan(mark));
    mosaic->missing = mosaic->is_exact ? NAN : stored_mark(mark, info);
    if (info->label != LABEL_NONE && !mosaic->is_exact)
        return error_refuse(error,
                            "the tiles are of %s type, and this mosaic would blend their labels "
                            "into others; use whole positions, and set blend = \"last\"",
                            info->label == LABEL_BOOL ? "bool" : "enum");
    if (!copies_bits && (info->type == DTYPE_U64 || info->type == DTYPE_I64))
        warnings_add(warnings, "64-bit integers are blended as float64, which rounds those beyond "
                               "2^53; whole positions with blend = \"last\" keep every bit");
    return true;
}
