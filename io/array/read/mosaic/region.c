// A region is computed in patches that stay in the processor's cache, by the inner loops of the CPU
// back end. A voxel's value follows from its own index alone, wherever its patch begins.
//
// Overlaps are narrow, so loops that ended a voxel at a time would spend most of their time there.
// The rows of a patch are therefore padded to whole vectors, and the padding is never stored.
#include "io/array/read/mosaic/region.h"

#include "io/array/read/rows.h"
#include "kernels/cpu/loops.h"

#include <math.h>
#include <string.h>

enum {
    PATCH_VALUES = 4096,
    MOST_PITCH = MAX_WEIGHED_COLUMNS,
    // Resampling needs a further plane, row and value.
    MOST_SAMPLES = 2 * (PATCH_VALUES + MOST_PITCH) + BLEND_LANES
};

// Room for so many values of either working type.
#define VALUE_BUFFER(name, count)                                                                  \
    _Alignas(CACHE_LINE) union {                                                                   \
        float f32[count];                                                                          \
        double f64[count];                                                                         \
    } name

typedef struct {
    const BlendRegion *region;
    const RealLoops *loops;
    DType real; // The working type.
    Box box;
    int64_t rows, pitch;
    void *values, *spare; // Each has room for MOST_SAMPLES.
} RegionPatch;

static int64_t patch_values(const RegionPatch *patch) {
    return patch->rows * patch->pitch;
}

// Converts `rows` rows of a tile to the working type, and returns the number of values in a plane.
// A tile that lies between two planes of the canvas gives two planes. Unless `fraction` is zero,
// each row is interpolated that far towards the next as it is converted.
static int64_t decode_samples(const RegionPatch *patch, const TilePart *part, int64_t rows,
                              double fraction) {
    const View *samples = &part->samples;
    Patch to = patch_dense(patch->values, patch->real, patch->pitch, rows);
    Patch from = patch_dense(view_at(samples, patch->box.start), samples->type, to.columns, rows);
    from.pitch = samples->stride[DOWN];
    for (int plane = 0; plane <= (part->tile->fraction[DEEP] > 0); plane++) {
        if (fraction > 0)
            patch->loops->decode_between(&to, &from, fraction);
        else
            patch->loops->decode(&to, &from);
        to.data += rows * to.pitch;
        from.data += samples->stride[DEEP];
    }
    return rows * to.columns;
}

// At order 1, between samples that are `stride` apart. A whole position is left alone, which keeps
// a NaN from spreading along its axis.
static void interpolate(RegionPatch *patch, double fraction, int64_t stride, int64_t count) {
    if (fraction == 0)
        return;
    void *samples = patch->values;
    patch->values = patch->spare;
    patch->spare = samples;
    patch->loops->between(patch->values, samples, stride, count, fraction);
}

// Leaves a tile's values in the patch. Its rows are interpolated as they are decoded, unless marks
// must become NaN first.
static void sample_tile(RegionPatch *patch, const TilePart *part) {
    const double *fraction = part->tile->fraction, mark = patch->region->mosaic->missing;
    double early = isnan(mark) ? fraction[DOWN] : 0, late = fraction[DOWN] - early;
    int64_t plane = decode_samples(patch, part, patch->rows + (late > 0), early);
    if (!isnan(mark))
        patch->loops->apply(&(Op){OP_MISSING, .value = mark}, patch->values, NULL, patch->spare,
                            fraction[DEEP] > 0 ? 2 * plane : plane);
    interpolate(patch, fraction[DEEP], plane, plane);
    interpolate(patch, late, patch->pitch, patch_values(patch));
    interpolate(patch, fraction[LAST_AXIS], 1, patch_values(patch));
}

// min(i + 0.5, n - i - 0.5) at a tile's own position i of n. An axis on which all tiles lie alike
// would give all the same factor, so it is left out.
static TileRamp ramp_along(const RegionPatch *patch, const MosaicTile *tile, int axis) {
    const Mosaic *mosaic = patch->region->mosaic;
    double fraction = tile->fraction[axis];
    return (TileRamp){.is_flat = mosaic->blend != BLEND_LINEAR || !mosaic->is_placed[axis],
                      .first = (int32_t)(patch->box.start[axis] - tile->box.start[axis]),
                      .last = (int32_t)tile->box.count[axis] - 1,
                      .rise = fraction + 0.5,
                      .fall = fraction > 0 ? 1.5 - fraction : 0.5};
}

static TileWeights weigh_tile(const RegionPatch *patch, const MosaicTile *tile) {
    return (TileWeights){(int32_t)patch->pitch, (int32_t)patch->rows, ramp_along(patch, tile, DEEP),
                         ramp_along(patch, tile, DOWN), ramp_along(patch, tile, LAST_AXIS)};
}

static void average_tiles(RegionPatch *patch, void *means) {
    const BlendRegion *region = patch->region;
    VALUE_BUFFER(totals, PATCH_VALUES);
    size_t bytes = (size_t)(patch_values(patch) * dtype_size(patch->real));
    memset(&totals, 0, bytes);
    memset(means, 0, bytes);
    for (int64_t i = 0; i < region->count; i++) {
        TileWeights weights = weigh_tile(patch, region->parts[i]->tile);
        patch->loops->add_weights(&totals, &weights);
    }
    for (int64_t i = 0; i < region->count; i++) {
        TileWeights weights = weigh_tile(patch, region->parts[i]->tile);
        sample_tile(patch, region->parts[i]);
        patch->loops->add_shares(means, patch->values, &totals, &weights);
    }
}

// A NaN wins, as in np.maximum.
static void find_greatest(RegionPatch *patch, void *greatest) {
    int64_t count = patch_values(patch);
    for (int64_t i = 0; i < patch->region->count; i++) {
        sample_tile(patch, patch->region->parts[i]);
        if (i == 0)
            memcpy(greatest, patch->values, (size_t)(count * dtype_size(patch->real)));
        else
            patch->loops->apply(&(Op){.code = OP_MAXIMUM}, greatest, patch->values, patch->spare,
                                count);
    }
}

static void store_patch(const RegionPatch *patch, const void *values) {
    const Mosaic *mosaic = patch->region->mosaic;
    const View *into = &patch->region->into;
    Patch to = patch_dense(view_at(into, patch->box.start), into->type, patch->box.count[LAST_AXIS],
                           patch->rows);
    to.pitch = into->stride[DOWN];
    if (to.type == mosaic->type && !dtype_is_float(to.type) && to.step <= 2 &&
        isnan(mosaic->missing)) {
        patch->loops->encode_within(&to, values, patch->pitch);
        return;
    }
    Patch padded = patch_dense(patch->spare, to.type, patch->pitch, patch->rows);
    patch->loops->encode(&padded, values, dtype_nan_bits(to.type), &(Losses){0});
    for (int64_t row = 0; row < to.rows; row++)
        memcpy(to.data + row * to.pitch, padded.data + row * padded.pitch,
               (size_t)(to.columns * to.step));
}

static void compute_patch(RegionPatch *patch) {
    const BlendRegion *region = patch->region;
    VALUE_BUFFER(blended, PATCH_VALUES);
    if (region->count == 1)
        sample_tile(patch, region->parts[0]);
    else if (region->mosaic->blend == BLEND_MAX)
        find_greatest(patch, &blended);
    else
        average_tiles(patch, &blended);
    store_patch(patch, region->count == 1 ? patch->values : &blended);
}

// The values in a padded row of a patch. Interpolating along the row needs one more sample than the
// row has voxels.
static int64_t pitch_for(int64_t columns) {
    return round_up(columns + 1, BLEND_LANES);
}

void region_compute(const BlendRegion *region) {
    VALUE_BUFFER(values, MOST_SAMPLES);
    VALUE_BUFFER(spare, MOST_SAMPLES);
    const Loops *loops = variant_best().loops;
    bool is_wide = dtype_working_type(region->mosaic->type) == DTYPE_F64 ||
                   dtype_working_type(region->into.type) == DTYPE_F64;
    RegionPatch patch = {.region = region,
                         .loops = is_wide ? &loops->f64 : &loops->f32,
                         .real = is_wide ? DTYPE_F64 : DTYPE_F32,
                         .values = &values,
                         .spare = &spare};
    const Box *box = &region->into.box;
    int64_t most[AXES] = {1, 1, 1, 1, 1, min_i64(box->count[LAST_AXIS], MOST_PITCH - 1)};
    most[DOWN] = PATCH_VALUES / pitch_for(most[LAST_AXIS]);
    patch.box = *box;
    do {
        for (int axis = 0; axis < AXES; axis++)
            patch.box.count[axis] =
                min_i64(most[axis], box->start[axis] + box->count[axis] - patch.box.start[axis]);
        patch.rows = patch.box.count[DOWN];
        patch.pitch = pitch_for(patch.box.count[LAST_AXIS]);
        compute_patch(&patch);
    } while (next_tile(box, most, patch.box.start));
}
