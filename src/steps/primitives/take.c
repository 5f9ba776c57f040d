// The take primitive: along one axis, each result is the source's voxel at the index that a table
// gives. The table is the stage's second input.
#include "src/steps/interval.h"
#include "src/steps/primitives/primitive.h"

#include <stdlib.h>

// An estimate of the reach looks at about this many entries of the table.
enum { ESTIMATE_PROBES = 32 };

// The spread of a table in order is measured on at least this many windows, or on all. Each window
// is at least this many strides long.
enum { LEAST_WINDOWS = 1 << 16, STRIDES_A_WINDOW = 16 };

// How far apart the indices in a table can be: no two that are at most 2^k entries apart differ by
// more than over[k]. This bounds a block's reach without another look at the table.
typedef struct {
    int64_t over[63];
} Spread;

static Box take_reach(const Graph *graph, const Stage *stage, int input, const Box *kernel,
                      Precision precision) {
    if (input == INPUT_INDICES)
        return *kernel;
    const Link *indices = &stage->input[INPUT_INDICES];
    const int64_t *table = graph->nodes[indices->node].table;
    Box box = map_box(&indices->map, kernel), reach = *kernel;
    Interval entries = box_interval(&box, LAST_AXIS);
    int64_t stride =
        precision == REACH_EXACT ? 1 : divide_up(box.count[LAST_AXIS], ESTIMATE_PROBES);
    Interval values = {table[entries.last], table[entries.last]};
    for (int64_t entry = entries.first; entry < entries.last; entry += stride)
        values = interval_with(values, table[entry]);
    box_set_interval(&reach, stage->recipe.take_axis, values);
    return reach;
}

static bool values_never_fall(const int64_t *values, int64_t count) {
    for (int64_t i = 1; i < count; i++)
        if (values[i] < values[i - 1])
            return false;
    return true;
}

// The tables of `drop` and `where` can hold millions of entries, but they are in order, so a
// window's two ends give its spread. A long table is looked at in strides, with windows that are
// longer by a stride to make up for it.
static void spread_measure_in_order(const int64_t *values, int64_t count, Spread *spread) {
    for (int level = 0; level < COUNT_OF(spread->over); level++) {
        int64_t distance = min_i64(INT64_C(1) << level, count - 1), widest = 0;
        int64_t stride = 1 + min_i64(distance / STRIDES_A_WINDOW, count / LEAST_WINDOWS);
        for (int64_t i = 0; i + distance < count; i += stride)
            widest =
                max_i64(widest, values[min_i64(i + distance + stride - 1, count - 1)] - values[i]);
        spread->over[level] = widest;
    }
}

// At each level, windows[i] is the range of the values from entry i to entry i + 2^level.
static bool spread_measure_any_order(const int64_t *values, int64_t count, Spread *spread,
                                     Error *error) {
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

static const void *take_measure(const Graph *graph, const Stage *stage, Arena *arena,
                                Error *error) {
    const Node *table = &graph->nodes[stage->input[INPUT_INDICES].node];
    int64_t count = table->shape.length[LAST_AXIS];
    Spread *spread = arena_new(arena, 1, sizeof *spread, error);
    if (!spread)
        return NULL;
    if (!values_never_fall(table->table, count))
        return spread_measure_any_order(table->table, count, spread, error) ? spread : NULL;
    spread_measure_in_order(table->table, count, spread);
    return spread;
}

// Any distance is a sum of powers of two, so the spread over it is at most the sum of theirs. It is
// also at most the spread over the next power of two.
static int64_t spread_over(const Spread *spread, int64_t distance) {
    int64_t sum = 0;
    int level = 0;
    for (; distance >> level; level++)
        if (distance >> level & 1)
            sum += spread->over[level];
    return min_i64(sum, spread->over[level]);
}

static void take_bound(const Stage *stage, int input, const void *measurements,
                       int64_t extent[AXES]) {
    if (input == INPUT_INDICES)
        return;
    int64_t entries[AXES];
    map_extent(&stage->input[INPUT_INDICES].map, extent, entries);
    extent[stage->recipe.take_axis] = spread_over(measurements, entries[LAST_AXIS] - 1) + 1;
}

static AxisUse take_axis_use(const Stage *stage, int input, int axis) {
    return input == INPUT_SOURCE && axis == stage->recipe.take_axis ? AXIS_LOOKED_UP : AXIS_BATCHED;
}

const PrimitiveKind primitive_take = {
    .reach = take_reach,
    .bound = take_bound,
    .axis_use = take_axis_use,
    .measure = take_measure,
    .has_irregular_reach = true,
};
