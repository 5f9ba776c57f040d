#include "src/steps/reach.h"

#include "core/memory.h"

#include <stdlib.h>

enum { ESTIMATE_PROBES = 32 };

// Covers the rounding of three terms at both ends, out to POSITION_LIMIT.
#define POSITION_ROUNDING (1024.0 / POSITION_ONE)

static Interval resample_positions(const Resample *resample, int row, const Box *kernel) {
    int64_t offset = position_term(resample->offset[row], 1);
    Interval positions = {offset, offset};
    for (int column = 0; column < resample->axis_count; column++) {
        Interval indices = box_interval(kernel, resample->axis[column]);
        int64_t near = position_term(resample->matrix[row][column], indices.first);
        int64_t far = position_term(resample->matrix[row][column], indices.last);
        positions.first += min_i64(near, far);
        positions.last += max_i64(near, far);
    }
    return positions;
}

Interval resample_taps(const Resample *resample, int row, const Box *kernel) {
    int64_t slack = position_slack(resample->mode, resample->order);
    int64_t length = resample->length[row];
    Interval inside = interval_within(resample_positions(resample, row, kernel), -slack,
                                      (length - 1) * POSITION_ONE + slack);
    if (interval_is_empty(inside))
        return (Interval){0, -1};
    return (Interval){position_first_tap(inside.first, resample->order),
                      position_first_tap(inside.last, resample->order) + resample->order};
}

static Interval resample_reach(const Resample *resample, int row, const Box *kernel) {
    return interval_fold(resample_taps(resample, row, kernel), resample->mode,
                         resample->length[row]);
}

static Interval prefilter_reach(const Prefilter *filter, const Box *kernel) {
    Interval indices = box_interval(kernel, filter->axis);
    Interval taps = {indices.first - filter->margin - PREFILTER_REACH,
                     indices.last - filter->margin + PREFILTER_REACH};
    return interval_fold(taps, filter->mode, filter->length);
}

static Interval take_reach(const Graph *graph, const Stage *stage, const Box *kernel,
                           Rigour rigour) {
    const int64_t *table = graph->nodes[stage->indices.node].table;
    Box box = map_box(&stage->indices.map, kernel);
    Interval entries = box_interval(&box, LAST_AXIS);
    int64_t stride = rigour == REACH_EXACT ? 1 : divide_up(box.count[LAST_AXIS], ESTIMATE_PROBES);
    Interval values = {table[entries.last], table[entries.last]};
    for (int64_t entry = entries.first; entry < entries.last; entry += stride)
        values = interval_with(values, table[entry]);
    return values;
}

static Box reduce_reach(const Stage *stage, const Box *kernel) {
    Box reach;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t factor = stage->recipe.reduce.factor[axis];
        reach.start[axis] = kernel->start[axis] * factor;
        reach.count[axis] = min_i64(kernel->count[axis] * factor,
                                    stage->source_shape.length[axis] - reach.start[axis]);
    }
    return reach;
}

Box stage_reach(const Graph *graph, const Stage *stage, const Box *kernel, Rigour rigour) {
    const Recipe *recipe = &stage->recipe;
    Box reach = *kernel;
    if (box_voxels(kernel) == 0)
        return reach;
    switch (recipe->primitive) {
    case PRIMITIVE_COPY: return box_intersect(kernel, &stage->source_box);
    case PRIMITIVE_REDUCE: return reduce_reach(stage, kernel);
    case PRIMITIVE_TAKE:
        box_set_interval(&reach, recipe->take_axis, take_reach(graph, stage, kernel, rigour));
        break;
    case PRIMITIVE_PREFILTER:
        box_set_interval(&reach, recipe->prefilter.axis,
                         prefilter_reach(&recipe->prefilter, kernel));
        break;
    case PRIMITIVE_RESAMPLE:
        for (int row = 0; row < recipe->resample.axis_count; row++)
            box_set_interval(&reach, recipe->resample.axis[row],
                             resample_reach(&recipe->resample, row, kernel));
        break;
    }
    return reach;
}

double recipe_taps(const Recipe *recipe) {
    switch (recipe->primitive) {
    case PRIMITIVE_PREFILTER: return PREFILTER_REACH;
    case PRIMITIVE_REDUCE: return (double)extent_voxels(recipe->reduce.factor);
    case PRIMITIVE_RESAMPLE: break;
    default: return 0;
    }
    double taps = 1;
    for (int row = 0; row < recipe->resample.axis_count; row++)
        taps *= recipe->resample.order + 1;
    return taps;
}

static bool values_never_fall(const int64_t *values, int64_t count) {
    for (int64_t i = 1; i < count; i++)
        if (values[i] < values[i - 1])
            return false;
    return true;
}

// The tables of `drop` and `where` can hold millions of entries, but they are in order, so a
// window's two ends give its spread.
static void spread_measure_in_order(const int64_t *values, int64_t count, Spread *spread) {
    for (int level = 0; level < COUNT_OF(spread->over); level++) {
        int64_t distance = min_i64(INT64_C(1) << level, count - 1), widest = 0;
        for (int64_t i = distance; i < count; i++)
            widest = max_i64(widest, values[i] - values[i - distance]);
        spread->over[level] = widest;
    }
}

bool spread_measure(const Node *table, Spread *spread, Error *error) {
    const int64_t *values = table->table;
    int64_t count = table->shape.length[LAST_AXIS];
    if (values_never_fall(values, count)) {
        spread_measure_in_order(values, count, spread);
        return true;
    }
    Interval *windows = memory_new((size_t)count, sizeof *windows, error);
    if (!windows)
        return false;
    for (int64_t i = 0; i < count; i++)
        windows[i] =
            interval_with((Interval){values[i], values[i]}, values[min_i64(i + 1, count - 1)]);
    int64_t widest = 0;
    for (int level = 0; level < COUNT_OF(spread->over); level++) {
        int64_t distance = INT64_C(1) << level;
        for (int64_t i = 0; distance / 2 < count && i < count; i++) {
            widest = max_i64(widest, windows[i].last - windows[i].first);
            Interval next = windows[min_i64(i + distance, count - 1)];
            windows[i] = interval_with(interval_with(windows[i], next.first), next.last);
        }
        spread->over[level] = widest;
    }
    free(windows);
    return true;
}

// A distance is a sum of powers of two, and so no more than their spreads together.
static int64_t spread_over(const Spread *spread, int64_t distance) {
    int64_t sum = 0;
    int level = 0;
    for (; distance >> level; level++)
        if (distance >> level & 1)
            sum += spread->over[level];
    return min_i64(sum, spread->over[level]);
}

static void resample_widen(const Resample *resample, int64_t extent[AXES]) {
    int64_t taps[MAX_RESAMPLED_AXES] = {0};
    for (int row = 0; row < resample->axis_count; row++) {
        double span = 0;
        bool is_exact = true;
        for (int column = 0; column < resample->axis_count; column++) {
            double slope = fabs(resample->matrix[row][column]);
            int64_t steps = extent[resample->axis[column]] - 1;
            span += slope * (double)steps;
            is_exact = is_exact && (steps == 0 || slope == floor(slope));
        }
        taps[row] = (int64_t)ceil(is_exact ? span : span + POSITION_ROUNDING) + resample->order + 1;
    }
    for (int row = 0; row < resample->axis_count; row++)
        extent[resample->axis[row]] = min_i64(taps[row], resample->length[row]);
}

static void take_widen(const Stage *stage, const Spread *spread, int64_t extent[AXES]) {
    int64_t entries[AXES];
    map_extent(&stage->indices.map, extent, entries);
    extent[stage->recipe.take_axis] = spread_over(spread, entries[LAST_AXIS] - 1) + 1;
}

void stage_widen(const Stage *stage, const Spread *spread, int64_t extent[AXES]) {
    const Recipe *recipe = &stage->recipe;
    switch (recipe->primitive) {
    case PRIMITIVE_COPY:
        for (int axis = 0; axis < AXES; axis++)
            extent[axis] = max_i64(1, min_i64(extent[axis], stage->source_box.count[axis]));
        break;
    case PRIMITIVE_REDUCE:
        for (int axis = 0; axis < AXES; axis++)
            extent[axis] = min_i64(extent[axis] * recipe->reduce.factor[axis],
                                   stage->source_shape.length[axis]);
        break;
    case PRIMITIVE_PREFILTER:
        extent[recipe->prefilter.axis] =
            min_i64(extent[recipe->prefilter.axis] + INT64_C(2) * PREFILTER_REACH,
                    recipe->prefilter.length);
        break;
    case PRIMITIVE_TAKE: take_widen(stage, spread, extent); break;
    case PRIMITIVE_RESAMPLE: resample_widen(&recipe->resample, extent); break;
    }
}

void map_extent(const Map *map, const int64_t outer[AXES], int64_t inner[AXES]) {
    for (int axis = 0; axis < AXES; axis++)
        inner[axis] = llabs(map->step[axis]) * (outer[map->axis[axis]] - 1) + 1;
}
