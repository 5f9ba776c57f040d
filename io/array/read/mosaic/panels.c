#include "io/array/read/mosaic/panels.h"

#include "io/array/read/dispatch.h"
#include "io/array/read/fill.h"
#include "io/array/read/mosaic/blend.h"
#include "io/array/read/mosaic/place.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    BAND_BYTES = 512 << 10, // What one task blends.
    // To start reading a part takes about as long as to read this many bytes. To cut a row of a
    // file in two wastes the bytes that are skipped, up to the time of a system call.
    PART_COST_BYTES = 32 << 10,
    ROW_COST_BYTES = 4 << 10,
    // A panel that need not be cut still is, if that costs under one part in this many. Small
    // panels are blended while they are in the processor's cache.
    CHEAP_CUT = 8
};

// One call of panels_start().
typedef struct {
    const Source *source;
    const Mosaic *mosaic;
    const View *into;
    const ReadCall *call;
    double room; // The most staging memory that one panel may take.
} MosaicRead;

// A box of the canvas, and the numbers of the tiles that touch it, in order.
typedef struct {
    Box box;
    int64_t *tiles;
    int64_t count;
} TilesUnder;

// The head of a panel's staging buffer. The parts' voxels follow it.
typedef struct {
    TaskGroup reading;
    const Mosaic *mosaic;
    Staging *staging;
    int64_t bytes;
    View into;
    int64_t band[AXES];
    atomic_int_fast64_t bands_left;
    int64_t count;
    TilePart parts[];
} Panel;

// The voxels of a tile that a box needs, numbered like the indices of the canvas.
static Box samples_under(const MosaicTile *tile, const Box *box) {
    Box samples = box_intersect(&tile->box, box);
    for (int axis = 0; axis < AXES; axis++)
        samples.count[axis] += tile->fraction[axis] > 0;
    return samples;
}

static int64_t samples_bytes(const Mosaic *mosaic, const Box *samples) {
    return round_up(box_voxels(samples) * dtype_size(mosaic->type), sizeof(double));
}

static double panel_bytes(const Mosaic *mosaic, const TilesUnder *under) {
    double bytes = sizeof(Panel) + BLEND_LANES * sizeof(double);
    for (int64_t i = 0; i < under->count; i++) {
        Box samples = samples_under(&mosaic->tiles[under->tiles[i]], &under->box);
        bytes += (double)sizeof(TilePart) + (double)samples_bytes(mosaic, &samples);
    }
    return bytes;
}

// The view is numbered like the canvas.
static bool read_tile(const Source *source, int64_t number, View into, const ReadCall *call,
                      Error *error) {
    Source *member = source->placed->members[number];
    into.type = member->type;
    for (int axis = 0; axis < AXES; axis++)
        into.box.start[axis] -= source->placed->layout.tiles[number].box.start[axis];
    return dispatch_read(member, &into, call, error);
}

static bool blend_band(const void *context, int64_t index, Error *error) {
    Panel *panel = *(Panel *const *)context;
    Box box = box_tile(&panel->into.box, panel->band, index);
    View band = view_part(&panel->into, &box);
    bool ok = blend_parts(panel->mosaic, panel->parts, panel->count, &band, error);
    if (atomic_fetch_sub(&panel->bands_left, 1) == 1)
        staging_give(panel->staging, panel, panel->bytes);
    return ok;
}

static bool read_parts(const MosaicRead *read, const TilesUnder *under, Panel *panel,
                       Error *error) {
    ReadCall call = *read->call;
    call.group = &panel->reading;
    char *data = (char *)&panel->parts[under->count];
    bool ok = true;
    staging_set_unhanded(panel->staging, panel->bytes);
    for (int64_t i = 0; ok && i < under->count; i++) {
        const MosaicTile *tile = &read->mosaic->tiles[under->tiles[i]];
        Box samples = samples_under(tile, &under->box);
        panel->parts[i] = (TilePart){tile, view_dense(data, read->mosaic->type, &samples)};
        data += samples_bytes(read->mosaic, &samples);
        ok = read_tile(read->source, under->tiles[i], panel->parts[i].samples, &call, error);
    }
    staging_set_unhanded(panel->staging, 0);
    return ok;
}

static bool start_panel(const MosaicRead *read, const TilesUnder *under, int64_t bytes,
                        Error *error) {
    const Workers *workers = &read->call->workers;
    Panel *panel = staging_take(workers->staging, bytes, error);
    if (!panel)
        return false;
    *panel = (Panel){.mosaic = read->mosaic,
                     .staging = workers->staging,
                     .bytes = bytes,
                     .into = view_part(read->into, &under->box),
                     .count = under->count};
    int64_t voxels = box_voxels(&under->box);
    int64_t work = max_i64(bytes, voxels * dtype_size(read->into->type));
    box_slab_tile(&under->box, divide_up(voxels, divide_up(work, BAND_BYTES)), panel->band);
    int64_t bands = box_tile_count(&under->box, panel->band);
    atomic_init(&panel->bands_left, bands);
    if (read_parts(read, under, panel, error) &&
        pool_submit_after(workers->pool, &panel->reading, read->call->group, blend_band, &panel,
                          sizeof(Panel *), bands, error))
        return true;
    (void)pool_wait(workers->pool, &panel->reading, error);
    staging_give(workers->staging, panel, bytes);
    return false;
}

// A place to cut a box in two, and how many more bytes will then be read, or take as long.
typedef struct {
    int axis;
    int64_t at;
    double cost;
} PanelCut;

// The cut is in the middle. Where all tiles' chunks line up, it moves to an edge between them.
static PanelCut cut_along(const MosaicRead *read, const TilesUnder *under, int axis) {
    const Mosaic *mosaic = read->mosaic;
    int64_t start = under->box.start[axis], length = under->box.count[axis];
    int64_t chunk = read->source->chunk[axis], layers = chunk - 1 + mosaic->is_fractional[axis];
    PanelCut cut = {axis, start + length / 2, 0};
    int64_t edge = (cut.at + chunk / 2) / chunk * chunk;
    if (!mosaic->is_placed[axis] && edge > start && edge < start + length) {
        cut.at = edge;
        layers = 0;
    }
    for (int64_t i = 0; i < under->count; i++) {
        const MosaicTile *tile = &mosaic->tiles[under->tiles[i]];
        Box layer = box_intersect(&tile->box, &under->box);
        if (cut.at <= layer.start[axis] || cut.at >= layer.start[axis] + layer.count[axis])
            continue;
        int64_t line_bytes = layers * dtype_size(mosaic->type);
        if (axis == LAST_AXIS)
            line_bytes += min_i64(tile->box.count[axis] * dtype_size(mosaic->type), ROW_COST_BYTES);
        layer.count[axis] = 1;
        cut.cost += PART_COST_BYTES + (double)box_voxels(&layer) * (double)line_bytes;
    }
    return cut;
}

// A single voxel gets a cut of infinite cost.
static PanelCut cheapest_cut(const MosaicRead *read, const TilesUnder *under) {
    PanelCut best = {.cost = INFINITY};
    for (int axis = 0; axis < AXES; axis++) {
        PanelCut cut = under->box.count[axis] > 1 ? cut_along(read, under, axis) : best;
        best = cut.cost < best.cost ? cut : best;
    }
    return best;
}

static bool start_box(const MosaicRead *read, const TilesUnder *under, Error *error);

static bool start_halves(const MosaicRead *read, const TilesUnder *under, PanelCut cut,
                         Error *error) {
    TilesUnder half = {under->box, memory_new((size_t)under->count, sizeof(int64_t), error), 0};
    int64_t start = under->box.start[cut.axis];
    const int64_t edges[] = {start, cut.at, start + under->box.count[cut.axis]};
    bool ok = half.tiles != NULL;
    for (int side = 0; ok && side < 2; side++) {
        half.box.start[cut.axis] = edges[side];
        half.box.count[cut.axis] = edges[side + 1] - edges[side];
        half.count = 0;
        for (int64_t i = 0; i < under->count; i++)
            if (tile_touches(&read->mosaic->tiles[under->tiles[i]], &half.box))
                half.tiles[half.count++] = under->tiles[i];
        ok = start_box(read, &half, error);
    }
    free(half.tiles);
    return ok;
}

static bool is_one_tile_as_stored(const MosaicRead *read, const TilesUnder *under) {
    const MosaicTile *tile = &read->mosaic->tiles[under->tiles[0]];
    Box covered = box_intersect(&tile->box, &under->box);
    return under->count == 1 && box_voxels(&covered) == box_voxels(&under->box) &&
           blend_only_copies(read->mosaic, tile, read->into->type);
}

static bool start_box(const MosaicRead *read, const TilesUnder *under, Error *error) {
    View part = view_part(read->into, &under->box);
    if (under->count == 0)
        return fill_start(read->source, &part, read->call, error);
    if (is_one_tile_as_stored(read, under))
        return read_tile(read->source, under->tiles[0], part, read->call, error);
    double bytes = panel_bytes(read->mosaic, under);
    PanelCut cut = bytes > PANEL_BYTES ? cheapest_cut(read, under) : (PanelCut){.cost = INFINITY};
    bool is_cut = bytes > read->room ? isfinite(cut.cost) : cut.cost * CHEAP_CUT < bytes;
    return is_cut ? start_halves(read, under, cut, error)
                  : start_panel(read, under, (int64_t)bytes, error);
}

bool panels_start(Source *source, const View *into, const ReadCall *call, Error *error) {
    const Mosaic *mosaic = &source->placed->layout;
    MosaicRead read = {source, mosaic, into, call,
                       PANEL_BYTES + mosaic_extra_staging(mosaic, box_voxels(&into->box))};
    TilesUnder under = {.box = into->box};
    size_t capacity = 0;
    bool ok = true;
    for (int64_t i = 0; ok && (i = mosaic_next_tile(mosaic, &under.box, i)) < mosaic->count; i++) {
        int64_t *tiles = memory_grow(under.tiles, (size_t)under.count, &capacity, sizeof i, error);
        if ((ok = tiles != NULL)) {
            under.tiles = tiles;
            tiles[under.count++] = i;
        }
    }
    ok = ok && start_box(&read, &under, error);
    free(under.tiles);
    return ok;
}
