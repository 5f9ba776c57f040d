// Nodes are visited from the last to the first. A stage or table with one user is cut down in
// place, and a stage with several stays whole. A dataset gives each user a subset of its own, as a
// new node.
#include "src/steps/narrow.h"

#include "src/steps/chunk_layers.h"
#include "src/steps/narrow_stage.h"
#include "src/steps/primitives/primitive.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Graph *graph;
    int *users;   // By node: how many links, and percentiles, of the stages in use lead to it.
    Subset *kept; // By node, for stages: what its user has asked for.
    Node *added;  // The new nodes. Until they join the graph, their numbers follow its last.
    int added_count;
    size_t added_capacity;
} Narrowing;

// A node is thinly used if at most one of this many voxels is needed.
enum { THIN_USE = 16 };

// A stride that skips no chunk is left to the kernel, so that each chunk is decoded only once. A
// range starts with a chunk, so that the subset has the dataset's own grid of chunks.
static void subset_fit_chunks(Subset *subset, const DatasetInfo *dataset, Map *map) {
    for (int axis = 0; axis < AXES; axis++) {
        Picks *picks = &subset->along[axis];
        int64_t chunk = dataset->chunk[axis];
        if (!picks->starts && picks->step < max_i64(2, dataset_depth(dataset, axis)))
            picks_widen(picks, picks->first / chunk * chunk, picks_end(picks), map, axis);
    }
}

static bool link_narrow_dataset(Narrowing *narrowing, Link *link, Subset *subset, Error *error) {
    Graph *graph = narrowing->graph;
    Node node = graph->nodes[link->node];
    subset_fit_chunks(subset, graph->datasets[node.dataset], &link->map);
    Shape shape = subset_shape(subset, node.shape.rank);
    // Users who each need much of a dataset go on sharing it, and so any scratch copy of it.
    double all_subsets = shape_voxels(&shape) * narrowing->users[link->node];
    if (subset_is_box(subset) && all_subsets >= shape_voxels(&node.shape)) {
        link_keep_whole(link, subset, &node.shape);
        return true;
    }
    Picks *picks = arena_new(&graph->arena, AXES, sizeof *picks, error);
    Node *added = picks ? memory_grow(narrowing->added, (size_t)narrowing->added_count,
                                      &narrowing->added_capacity, sizeof *added, error)
                        : NULL;
    if (!added)
        return false;
    node.shape = shape;
    node.picks = memcpy(picks, subset->along, sizeof subset->along);
    node.serial = NO_NODE;
    narrowing->added = added;
    added[narrowing->added_count] = node;
    link->node = graph->node_count + narrowing->added_count++;
    return true;
}

// Places that overhang the table repeat its ends, so a take's indices all stay valid.
static bool table_narrow(Node *table, const Picks *picks, Arena *arena, Error *error) {
    int64_t size = dtype_size(table->type), last = table->shape.length[LAST_AXIS] - 1;
    char *values = arena_new(arena, (size_t)picks_count(picks), (size_t)size, error);
    if (!values)
        return false;
    for (int64_t place = 0; place < picks_count(picks); place++) {
        int64_t index = max_i64(0, min_i64(picks_index(picks, place), last));
        memcpy(values + place * size, (const char *)table->table + index * size, (size_t)size);
    }
    table->table = values;
    table->shape.length[LAST_AXIS] = picks_count(picks);
    return true;
}

// Cuts down what a link leads to, given the subset of its outer indices that is kept. Afterwards
// the link starts from places in that subset.
static bool link_narrow(Narrowing *narrowing, Link *link, const Subset *outer, Error *error) {
    Arena *arena = &narrowing->graph->arena;
    Node *node = &narrowing->graph->nodes[link->node];
    Subset subset;
    if (!map_narrow(&link->map, outer, arena, &subset, error))
        return false;
    if (node->kind == NODE_DATASET)
        return link_narrow_dataset(narrowing, link, &subset, error);
    if (narrowing->users[link->node] > 1) {
        link_keep_whole(link, &subset, &node->shape);
        return true;
    }
    if (node->kind == NODE_TABLE)
        return subset_is_whole(&subset, &node->shape) ||
               table_narrow(node, &subset.along[LAST_AXIS], arena, error);
    subset_fit_stage(&subset, &node->stage, &link->map);
    narrowing->kept[link->node] = subset;
    return true;
}

// About how many voxels a resampling reads. Along each axis, neighbouring results share their taps
// unless they lie further apart than those reach.
static double voxels_sampled(const Node *node) {
    const Resample *resample = &node->stage.recipe.resample;
    int64_t extent[AXES];
    map_extent(&node->stage.placement, node->shape.length, extent);
    double voxels = shape_voxels(&node->shape), taps = resample->order + 1;
    for (int column = 0; column < resample->axis_count; column++) {
        double spacing = 0, length = (double)extent[resample->axis[column]];
        for (int row = 0; row < resample->axis_count; row++)
            spacing = hypot(spacing, resample->matrix[row][column]);
        voxels *= ((length - 1) * fmin(spacing, taps) + taps) / length;
    }
    return voxels;
}

// An oblique slice needs few voxels from all over its source, which no subset describes. All that
// can be done is to tell the planner, so that it avoids a scratch copy of that source.
static void mark_thin_source(Narrowing *narrowing, const Node *node) {
    int number = node->stage.input[INPUT_SOURCE].node, count = narrowing->graph->node_count;
    if (number < count && narrowing->users[number] > 1)
        return;
    Node *source =
        number < count ? &narrowing->graph->nodes[number] : &narrowing->added[number - count];
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only an added node has such a number.
    Shape shape = number < count ? subset_shape(&narrowing->kept[number], AXES) : source->shape;
    source->is_thinly_used =
        node->is_thinly_used || (node_has_affine_positions(node) &&
                                 voxels_sampled(node) * THIN_USE <= shape_voxels(&shape));
}

static bool stage_narrow(Narrowing *narrowing, Node *node, const Subset *subset, Error *error) {
    Stage *stage = &node->stage;
    if (!subset_is_whole(subset, &node->shape))
        node->serial = NO_NODE;
    node->shape = subset_shape(subset, node->shape.rank);
    for (int i = stage_primitive_inputs(stage); i < stage->input_count; i++)
        if (!link_narrow(narrowing, &stage->input[i], subset, error))
            return false;
    Subset kernel, needed[MAX_PRIMITIVE_INPUTS] = {0};
    if (!map_narrow(&stage->placement, subset, &narrowing->graph->arena, &kernel, error))
        return false;
    // The source comes last, since what is needed of it may depend on what is left of a table.
    for (int i = stage_primitive_inputs(stage) - 1; i >= 0; i--)
        if (!input_needed(narrowing->graph, narrowing->users, stage, i, &kernel, &needed[i],
                          error) ||
            !link_narrow(narrowing, &stage->input[i], &needed[i], error))
            return false;
    stage_renumber(stage, &kernel, needed);
    mark_thin_source(narrowing, node);
    return true;
}

// Puts the new nodes first, since a node may link only to earlier ones. Each node that has been cut
// down gets a serial that no whole node has.
static bool graph_prepend(Graph *graph, const Node *added, int added_count, Error *error) {
    int old_count = graph->node_count, count = old_count + added_count;
    Node *nodes = memory_new((size_t)count, sizeof *nodes, error);
    if (!nodes)
        return false;
    for (int number = 0; number < count; number++) {
        Node *node = &nodes[number];
        *node = number < added_count ? added[number] : graph->nodes[number - added_count];
        if (node->serial == NO_NODE)
            node->serial = old_count + 1 + number;
        int *references[MAX_REFERENCES];
        for (int i = node_references(node, references) - 1; i >= 0; i--)
            *references[i] = (*references[i] + added_count) % count;
    }
    free(graph->nodes);
    graph->nodes = nodes;
    graph->node_count = count;
    return true;
}

static bool narrow_stages(Narrowing *narrowing, Error *error) {
    Graph *graph = narrowing->graph;
    graph_count_users(graph, narrowing->users);
    for (int number = 0; number < graph->node_count; number++) {
        graph->nodes[number].serial = graph->nodes[number].stage.percentiles.serial = number;
        narrowing->kept[number] = subset_whole(&graph->nodes[number].shape);
    }
    for (int number = graph->node_count - 1; number >= 0; number--) {
        Node *node = &graph->nodes[number];
        if (node->kind == NODE_STAGE && narrowing->users[number] > 0 &&
            !stage_narrow(narrowing, node, &narrowing->kept[number], error))
            return false;
    }
    return true;
}

bool graph_narrow(Graph *graph, Error *error) {
    Arena arena = {0};
    size_t count = (size_t)graph->node_count;
    Narrowing narrowing = {.graph = graph,
                           .users = arena_new(&arena, count, sizeof(int), error),
                           .kept = arena_new(&arena, count, sizeof(Subset), error)};
    bool ok = narrowing.users && narrowing.kept && narrow_stages(&narrowing, error) &&
              graph_prepend(graph, narrowing.added, narrowing.added_count, error);
    free(narrowing.added);
    arena_free(&arena);
    return ok;
}
