#include "src/steps/pyramid.h"

#include "src/job/pyramid_keys.h"
#include "src/steps/axes.h"
#include "src/steps/number.h"
#include "src/steps/zarr_storage.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// Sizes that were rounded as text, or converted between units, count as equal this close together.
#define SIZE_TOLERANCE 1e-6

typedef struct {
    const Value *table; // May be NULL.
    PyramidMethod method;
    // The size of a voxel of level 0 along each axis of space, all in one unit, and 0 along others.
    double sizes[AXES];
    int64_t binned[AXES]; // How many voxels of level 0 lie behind one of the newest level.
} Pyramid;

// Unless all the sizes are known and can be compared, the voxels are taken to be cubes.
static void measure_voxel(const Axes *axes, double sizes[AXES]) {
    bool are_known = true;
    for (int axis = 0; axis < AXES; axis++) {
        const Axis *it = &axes->axis[axis];
        sizes[axis] = 0;
        if (it->kind != AXIS_SPACE)
            continue;
        sizes[axis] = unit_convert(it->size, it->unit, axes->axis[LAST_AXIS].unit);
        are_known = are_known && sizes[axis] > 0;
    }
    for (int axis = 0; !are_known && axis < AXES; axis++)
        sizes[axis] = axes->axis[axis].kind == AXIS_SPACE;
}

// An axis of one voxel cannot be halved, so it does not hold back the others either.
static void choose_halvings(const Pyramid *pyramid, const Shape *shape, int64_t factor[AXES]) {
    double sizes[AXES], smallest = INFINITY;
    for (int axis = 0; axis < AXES; axis++) {
        bool can_halve = pyramid->sizes[axis] > 0 && shape->length[axis] > 1;
        sizes[axis] = can_halve ? pyramid->sizes[axis] * (double)pyramid->binned[axis] : INFINITY;
        smallest = fmin(smallest, sizes[axis]);
    }
    for (int axis = 0; axis < AXES; axis++)
        factor[axis] = sizes[axis] < 2 * smallest * (1 - SIZE_TOLERANCE) ? 2 : 1;
}

// The job's factor for an axis. One number is for all the axes of space.
static int64_t given_factor(const Pyramid *pyramid, const Value *given, int axis) {
    if (given->kind != VALUE_LIST)
        return pyramid->sizes[axis] > 0 ? list_integer(given, 0) : 1;
    int item = axis - (AXES - given->count);
    return item < 0 ? 1 : list_integer(given, item);
}

// The factors from a level of this shape to the next. An axis that is too short for its factor is
// left as it is.
static void choose_factors(const Pyramid *pyramid, const Shape *shape, int64_t factor[AXES]) {
    const Value *given = table_find(pyramid->table, "factor");
    if (!given)
        choose_halvings(pyramid, shape, factor);
    for (int axis = 0; given && axis < AXES; axis++) {
        int64_t wanted = given_factor(pyramid, given, axis);
        factor[axis] = wanted <= shape->length[axis] ? wanted : 1;
    }
}

// Only the axes that a pyramid shrinks count, since time and channels have a chunk for each index.
static bool fits_one_chunk(const Pyramid *pyramid, const Graph *level) {
    const Value *given = table_find(pyramid->table, "factor");
    for (int axis = 0; axis < AXES; axis++) {
        bool shrinks = given ? given_factor(pyramid, given, axis) > 1 : pyramid->sizes[axis] > 0;
        if (shrinks && graph_output(level)->shape.length[axis] > level->storage.chunk[axis])
            return false;
    }
    return true;
}

// What the `bin` step does to voxels of this type, with the result converted back to it.
static Recipe bin_recipe(PyramidMethod method, DType type, const int64_t factor[AXES]) {
    static const Reducer reducers[] = {
        [PYRAMID_MEAN] = REDUCE_SUM, [PYRAMID_MIN] = REDUCE_MIN, [PYRAMID_MAX] = REDUCE_MAX};
    Recipe recipe = {.primitive = PRIMITIVE_VOTE,
                     .copies_bits = method == PYRAMID_MODE,
                     .working = dtype_working_type(type),
                     .nan_bits = dtype_nan_bits(type)};
    memcpy(recipe.reduce.factor, factor, sizeof recipe.reduce.factor);
    if (method != PYRAMID_MODE) {
        recipe.primitive = PRIMITIVE_REDUCE;
        recipe.reduce.reducer = reducers[method];
        recipe.reduce.divisor = method == PYRAMID_MEAN ? (double)extent_voxels(factor) : 1;
    }
    return recipe;
}

// Coordinates name the centres of voxels, and a bin's centre lies between those of its voxels. An
// axis of unknown size is measured in voxels of level 0.
static void axis_bin(Axis *axis, int64_t factor) {
    if (factor == 1)
        return;
    double size = axis->size > 0 ? axis->size : 1;
    axis_set_origin(axis, axis->origin + (double)(factor - 1) * size / 2);
    axis->size = size * (double)factor;
}

// Gives an empty graph its one node, which reads a contiguous scratch file.
static bool level_add_node(Graph *level, const Node *node, Error *error) {
    DatasetInfo *info = arena_new(&level->arena, 1, sizeof *info, error);
    level->nodes = memory_new(1, sizeof(Node), error);
    level->datasets = memory_new(1, sizeof(DatasetInfo *), error);
    if (!info || !level->nodes || !level->datasets || !node->label)
        return false;
    *info = (DatasetInfo){.shape = node->shape, .type = node->type, .chunk = {1, 1, 1, 1, 1, 1}};
    level->nodes[level->node_count++] = *node;
    level->datasets[level->dataset_count++] = info;
    return true;
}

// Appends level `number` to the one before it.
static bool level_append(Pyramid *pyramid, Graph *before, int number, const int64_t factor[AXES],
                         Error *error) {
    Graph *level = before->next = memory_new(1, sizeof *level, error);
    Recipe *recipe = arena_new(&before->arena, 1, sizeof *recipe, error);
    if (!level || !recipe)
        return false;
    const Node *source = graph_output(before);
    Node node = {.kind = NODE_DATASET,
                 .shape = source->shape,
                 .type = source->type,
                 .label = arena_printf(&level->arena, error, "level %d", number),
                 .serial = number == 1 ? graph_scratch_numbers(before) : source->serial + 1};
    level->name = arena_printf(&level->arena, error, "%d", number);
    level->axes = before->axes;
    for (int axis = 0; axis < AXES; axis++) {
        node.shape.length[axis] /= factor[axis];
        pyramid->binned[axis] *= factor[axis];
        axis_bin(&level->axes.axis[axis], factor[axis]);
    }
    level->storage = zarr_storage_fit(&before->storage, &node.shape);
    *recipe = bin_recipe(pyramid->method, node.type, factor);
    before->by_product = recipe;
    return level->name && level_add_node(level, &node, error);
}

static bool check_factor(const Pyramid *pyramid, const Shape *shape, Error *error) {
    const Value *given = table_find(pyramid->table, "factor");
    if (!given)
        return true;
    if (given->kind == VALUE_LIST && !shape_check_rank(shape, given, given->count, error))
        return false;
    double voxels = 1;
    for (int axis = 0; axis < AXES; axis++)
        voxels *= (double)given_factor(pyramid, given, axis);
    return (voxels > 1 && voxels <= MAX_VOTERS) ||
           value_refuse(given, error,
                        "a pyramid's factor must bin 2 to %d voxels into one, and this bins %.0f; "
                        "write it like [1, 2, 2], or set levels = 1 for no pyramid",
                        MAX_VOTERS, voxels);
}

static void warn_of_rounding(const Pyramid *pyramid, const Graph *graph, Warnings *warnings) {
    DType type = graph_output(graph)->type;
    if (graph->next && pyramid->method != PYRAMID_MODE && (type == DTYPE_U64 || type == DTYPE_I64))
        warnings_add(warnings,
                     "the pyramid's levels are computed as float64, which rounds integers "
                     "beyond 2^53; for labels, set output.pyramid.method to \"mode\"");
}

bool pyramid_build(Graph *graph, const Value *table, Warnings *warnings, Error *error) {
    PyramidMethod usual = graph->keeps_labels ? PYRAMID_MODE : PYRAMID_MEAN;
    Pyramid pyramid = {.table = table,
                       .method = (PyramidMethod)table_integer(table, "method", usual),
                       .binned = {1, 1, 1, 1, 1, 1}};
    graph->name = "0";
    measure_voxel(&graph->axes, pyramid.sizes);
    if (!check_factor(&pyramid, &graph_output(graph)->shape, error))
        return false;
    int64_t wanted = table_integer(table, "levels", 0);
    int count = 1;
    for (Graph *level = graph; wanted > 0 ? count < wanted : !fits_one_chunk(&pyramid, level);
         level = level->next) {
        int64_t factor[AXES];
        choose_factors(&pyramid, &graph_output(level)->shape, factor);
        if (extent_voxels(factor) == 1)
            break;
        if (!level_append(&pyramid, level, count++, factor, error))
            return false;
    }
    warn_of_rounding(&pyramid, graph, warnings);
    if (count < wanted)
        warnings_add(warnings,
                     "the pyramid has %d level%s and not %" PRId64
                     ", since the last is too small to bin",
                     count, plural(count), wanted);
    return true;
}
