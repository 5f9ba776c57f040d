// The warp primitive: each result is interpolated around a source position that has a term from
// another input. The stage's PositionTable bounds those terms.
#include "src/steps/position_table.h"
#include "src/steps/primitives/resample.h"

#include <stdlib.h>
#include <string.h>

// An estimate of the reach looks at no more tiles than this along each axis, unless the box has
// so few that all are as quickly seen.
enum { ESTIMATE_PROBES = 5, FEW_TILES = 512 };

static TermRanges ranges_exact(const PositionTable *table, const Box *tiles) {
    TermRanges ranges = term_ranges_none();
    int64_t tile[AXES];
    memcpy(tile, tiles->start, sizeof tile);
    do {
        const TermRanges *row = position_table_at(table, tile);
        for (int64_t i = 0; i < tiles->count[LAST_AXIS]; i++)
            term_ranges_add(&ranges, &row[i]);
    } while (index_advance_beside(tile, tiles, LAST_AXIS));
    return ranges;
}

// A map often has a border that reads nothing. A probe that lands there moves towards the middle of
// the box, since the first tile that it then meets shows how far the reach extends.
static const TermRanges *probe_inwards(const PositionTable *table, const Box *tiles,
                                       int64_t tile[AXES]) {
    const TermRanges *found = position_table_at(table, tile);
    for (bool moves = true; moves && interval_is_empty(found->along[0]);) {
        moves = false;
        for (int axis = 0; axis < AXES; axis++) {
            int64_t rest = tiles->start[axis] + tiles->count[axis] / 2 - tile[axis];
            tile[axis] += (rest > 0) - (rest < 0);
            moves |= rest != 0;
        }
        found = position_table_at(table, tile);
    }
    return found;
}

// Looks at evenly spaced tiles, which include the box's corners.
static TermRanges ranges_estimate(const PositionTable *table, const Box *tiles) {
    Box probes = {0};
    for (int axis = 0; axis < AXES; axis++)
        probes.count[axis] = min_i64(tiles->count[axis], ESTIMATE_PROBES);
    TermRanges ranges = term_ranges_none();
    int64_t probe[AXES] = {0}, tile[AXES];
    do {
        for (int axis = 0; axis < AXES; axis++)
            tile[axis] = tiles->start[axis] + probe[axis] * (tiles->count[axis] - 1) /
                                                  max_i64(1, probes.count[axis] - 1);
        term_ranges_add(&ranges, probe_inwards(table, tiles, tile));
    } while (index_advance_beside(probe, &probes, AXES));
    return ranges;
}

static Box warp_reach(const Graph *graph, const Stage *stage, int input, const Box *kernel,
                      Precision precision) {
    (void)graph;
    if (input != INPUT_SOURCE)
        return *kernel;
    const Resample *resample = &stage->recipe.resample;
    Box tiles = position_table_tiles(stage->positions, kernel), reach = *kernel;
    TermRanges ranges = precision == REACH_EXACT || box_voxels(&tiles) <= FEW_TILES
                            ? ranges_exact(stage->positions, &tiles)
                            : ranges_estimate(stage->positions, &tiles);
    for (int row = 0; row < resample->axis_count; row++) {
        Interval terms = ranges.along[row], affine = resample_positions(resample, row, kernel);
        if (interval_is_empty(terms))
            return (Box){0};
        Interval taps = resample_taps_between(
            resample, row, (Interval){affine.first + terms.first, affine.last + terms.last});
        box_set_interval(&reach, resample->axis[row],
                         interval_fold(taps, resample->mode, resample->length[row]));
    }
    return reach;
}

// A block's bound comes from the widest range in any window of tiles that could hold the block.
// That is measured for a ladder of window lengths along each axis, and for all their combinations.
// The rungs are 1 more than 0, 1, 2, 3, 4, 6, 8, 12, 16 and so on, since a block that starts within
// a tile meets one more.
static int64_t rung_tiles(int rung) {
    return 1 + (rung < 2 ? rung : (int64_t)(2 + rung % 2) << (rung / 2 - 1));
}

static int rung_holding(int64_t tiles) {
    int rung = 0;
    while (rung_tiles(rung) < tiles)
        rung++;
    return rung;
}

// The widest range along each resampled axis, for one combination of rungs.
typedef struct {
    int64_t along[MAX_RESAMPLED_AXES];
} TermWidths;

static TermWidths widest_of(const TermRanges *windows, int64_t count) {
    TermWidths widths = {0};
    for (int64_t i = 0; i < count; i++)
        for (int row = 0; row < MAX_RESAMPLED_AXES; row++)
            if (!interval_is_empty(windows[i].along[row]))
                widths.along[row] = max_i64(widths.along[row], windows[i].along[row].last -
                                                                   windows[i].along[row].first);
    return widths;
}

// Lengthens each window along an axis by joining it to the one `distance` further on. The windows
// that would pass the table's end are dropped.
static void windows_lengthen(TermRanges *windows, int64_t count[AXES], int axis, int64_t distance) {
    int64_t inner = 1;
    for (int later = axis + 1; later < AXES; later++)
        inner *= count[later];
    int64_t before = count[axis] * inner, outer = extent_voxels(count) / before;
    count[axis] -= distance;
    TermRanges *to = windows;
    for (int64_t line = 0; line < outer; line++)
        for (int64_t i = line * before; i < line * before + count[axis] * inner; i++, to++) {
            *to = windows[i];
            term_ranges_add(to, &windows[i + distance * inner]);
        }
}

// Measures all combinations of rungs along `axis` and those after it, in C order, and returns the
// place for the next. `windows` is followed by room for a copy at each level.
// NOLINTNEXTLINE(misc-no-recursion): there is one level for each axis.
static TermWidths *ladders_measure(TermRanges *windows, const int64_t extent[AXES], int axis,
                                   TermWidths *next) {
    while (axis < AXES && extent[axis] == 1)
        axis++;
    int64_t total = extent_voxels(extent), count[AXES];
    if (axis == AXES) {
        *next = widest_of(windows, total);
        return next + 1;
    }
    TermRanges *copy = memcpy(windows + total, windows, (size_t)total * sizeof *windows);
    memcpy(count, extent, sizeof count);
    for (int rung = 0; rung <= rung_holding(extent[axis]); rung++) {
        if (rung > 0)
            windows_lengthen(copy, count, axis,
                             min_i64(rung_tiles(rung), extent[axis]) - rung_tiles(rung - 1));
        next = ladders_measure(copy, count, axis + 1, next);
    }
    return next;
}

static const void *warp_measure(const Graph *graph, const Stage *stage, Arena *arena,
                                Error *error) {
    (void)graph;
    const PositionTable *table = stage->positions;
    size_t combinations = 1, tiles = (size_t)extent_voxels(table->tiles);
    for (int axis = 0; axis < AXES; axis++)
        combinations *= (size_t)rung_holding(table->tiles[axis]) + 1;
    TermWidths *widths = arena_new(arena, combinations, sizeof *widths, error);
    TermRanges *windows =
        widths ? memory_new((1 + MAX_RESAMPLED_AXES) * tiles, sizeof *windows, error) : NULL;
    if (!windows)
        return NULL;
    memcpy(windows, table->ranges, tiles * sizeof *windows);
    ladders_measure(windows, table->tiles, 0, widths);
    free(windows);
    return widths;
}

static void warp_bound(const Stage *stage, int input, const void *measurements,
                       int64_t extent[AXES]) {
    if (input != INPUT_SOURCE)
        return;
    const PositionTable *table = stage->positions;
    int64_t combination = 0;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t met = divide_up(extent[axis] - 1, table->tile[axis]) + 1;
        combination = combination * (rung_holding(table->tiles[axis]) + 1) +
                      rung_holding(min_i64(met, table->tiles[axis]));
    }
    const TermWidths *widths = (const TermWidths *)measurements + combination;
    const Resample *resample = &stage->recipe.resample;
    for (int row = 0; row < resample->axis_count; row++) {
        int64_t *length = &extent[resample->axis[row]];
        int64_t steps =
            divide_up(widths->along[row], POSITION_ONE) + (resample->is_shift ? *length - 1 : 0);
        *length = min_i64(steps + resample->order + 1, resample->length[row]);
    }
}

// The table is in the kernel's original indices, so each axis that it has must keep those.
static AxisUse warp_axis_use(const Stage *stage, int input, int axis) {
    if (input != INPUT_SOURCE)
        return AXIS_BATCHED;
    return stage->positions->tiles[axis] > 1 ? AXIS_POSITIONED
                                             : resample_axis_use(stage, input, axis);
}

const PrimitiveKind primitive_warp = {
    .reach = warp_reach,
    .bound = warp_bound,
    .measure = warp_measure,
    .axis_use = warp_axis_use,
    .taps = resample_taps,
    .may_fill = true,
    .has_irregular_reach = true,
};
