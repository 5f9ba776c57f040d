// Nodes are visited from the last to the first. A stage or table with one user is cut down in
// place, and a stage with several stays whole. A dataset gives each user a part of its own, as a
// new node.
#include "src/steps/narrow.h"

#include "src/steps/packing.h"
#include "src/steps/primitives/primitive.h"

#include <stdlib.h>
#include <string.h>

// What is kept of each axis of a node, or of a stage's kernel or source indices.
typedef struct {
    Picks along[AXES];
} Part;

typedef struct {
    Graph *graph;
    int *users;  // By node: how many links, and percentiles, of the stages in use lead to it.
    Part *kept;  // By node, for stages: what its user has asked for.
    Node *parts; // The new nodes. Until they join the graph, their numbers follow its last.
    int part_count;
    size_t part_capacity;
} Narrowing;

// A node is thinly used if at most one of this many voxels is needed.
enum { THIN_USE = 16 };

static Part part_whole(const Shape *shape) {
    Part part;
    for (int axis = 0; axis < AXES; axis++)
        part.along[axis] = picks_range(0, shape->length[axis]);
    return part;
}

static bool part_is_box(const Part *part) {
    for (int axis = 0; axis < AXES; axis++)
        if (!picks_are_range(&part->along[axis]))
            return false;
    return true;
}

static Shape part_shape(const Part *part, int rank) {
    Shape shape = {.rank = rank};
    for (int axis = 0; axis < AXES; axis++)
        shape.length[axis] = picks_count(&part->along[axis]);
    return shape;
}

static bool part_is_whole(const Part *part, const Shape *shape) {
    Shape kept = part_shape(part, shape->rank);
    return part_is_box(part) && memcmp(kept.length, shape->length, sizeof kept.length) == 0;
}

// The inner indices that the outer picks lead to along one axis. Where the map flips that axis they
// come in reverse order, so that each cell still ascends, as a read does.
static bool picks_inside(const Map *map, int axis, const Picks *outer, Arena *arena, Picks *inner,
                         Error *error) {
    int64_t offset = map->offset[axis], step = map->step[axis], last = picks_count(outer) - 1;
    int64_t first = offset + step * picks_index(outer, step < 0 ? last : 0);
    *inner = picks_range(first, 1);
    if (step == 0 || last == 0)
        return true;
    *inner = *outer;
    inner->first = first;
    inner->step *= llabs(step);
    if (!outer->starts)
        return true;
    int64_t *starts = arena_new(arena, (size_t)outer->cells, sizeof *starts, error);
    for (int64_t cell = 0; starts && cell < outer->cells; cell++) {
        int64_t place = cell * outer->width;
        starts[cell] = offset + step * picks_index(outer, step < 0 ? last - place : place);
    }
    inner->starts = starts;
    return starts != NULL;
}

// Finds the inner part that an outer part needs, and makes the map lead from the places of the one
// to the places of the other. All that is then left of the map is its flips and its order of axes.
static bool map_narrow(Map *map, const Part *outer, Arena *arena, Part *inner, Error *error) {
    for (int axis = 0; axis < AXES; axis++) {
        Picks *picks = &inner->along[axis];
        if (!picks_inside(map, axis, &outer->along[map->axis[axis]], arena, picks, error))
            return false;
        int64_t step = map->step[axis];
        map->offset[axis] = step < 0 ? picks_count(picks) - 1 : 0;
        map->step[axis] = (step > 0) - (step < 0);
    }
    return true;
}

// Widens evenly spaced picks to all indices from `first` up to `end`, and lets the map that leads
// to them do the skipping instead.
static void picks_widen(Picks *picks, int64_t first, int64_t end, Map *map, int axis) {
    map->offset[axis] = picks_index(picks, map->offset[axis]) - first;
    map->step[axis] *= picks->step;
    *picks = picks_range(first, end - first);
}

static int64_t picks_end(const Picks *picks) {
    return picks_index(picks, picks_count(picks) - 1) + 1;
}

// For a node that stays whole. take_pack() hands no list of picks towards one.
static void link_keep_whole(Link *link, Part *part, const Shape *shape) {
    for (int axis = 0; axis < AXES; axis++)
        picks_widen(&part->along[axis], 0, shape->length[axis], &link->map, axis);
}

// A stride that skips no chunk is left to the kernel, so that each chunk is decoded only once. A
// range starts with a chunk, so that the part has the dataset's own grid of chunks.
static void part_fit_chunks(Part *part, const DatasetInfo *dataset, Map *map) {
    for (int axis = 0; axis < AXES; axis++) {
        Picks *picks = &part->along[axis];
        int64_t chunk = dataset->chunk[axis];
        if (!picks->starts && picks->step < max_i64(2, dataset_depth(dataset, axis)))
            picks_widen(picks, picks->first / chunk * chunk, picks_end(picks), map, axis);
    }
}

static bool link_narrow_dataset(Narrowing *narrowing, Link *link, Part *part, Error *error) {
    Graph *graph = narrowing->graph;
    Node node = graph->nodes[link->node];
    part_fit_chunks(part, graph->datasets[node.dataset], &link->map);
    Shape shape = part_shape(part, node.shape.rank);
    // Users who each need much of a dataset go on sharing it, and so any scratch copy of it.
    double all_parts = shape_voxels(&shape) * narrowing->users[link->node];
    if (part_is_box(part) && all_parts >= shape_voxels(&node.shape)) {
        link_keep_whole(link, part, &node.shape);
        return true;
    }
    Picks *picks = arena_new(&graph->arena, AXES, sizeof *picks, error);
    Node *parts = picks ? memory_grow(narrowing->parts, (size_t)narrowing->part_count,
                                      &narrowing->part_capacity, sizeof *parts, error)
                        : NULL;
    if (!parts)
        return false;
    node.shape = shape;
    node.picks = memcpy(picks, part->along, sizeof part->along);
    node.serial = NO_NODE;
    narrowing->parts = parts;
    parts[narrowing->part_count] = node;
    link->node = graph->node_count + narrowing->part_count++;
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

// The most restrictive use of a kernel axis among the inputs of a stage's primitive.
static AxisUse stage_axis_use(const Stage *stage, int axis) {
    AxisUse use = AXIS_BATCHED;
    for (int input = 0; input < stage_primitive_inputs(stage); input++)
        use = (AxisUse)max_i64(use, stage_kind(stage)->axis_use(stage, input, axis));
    return use;
}

// Along an axis that a stage mixes or pads, it computes a range, and its user does the skipping.
static void part_fit_stage(Part *part, const Stage *stage, Map *map) {
    for (int kernel_axis = 0; kernel_axis < AXES; kernel_axis++) {
        int axis = stage->placement.axis[kernel_axis];
        Picks *picks = &part->along[axis];
        if (stage->placement.step[kernel_axis] != 0 &&
            stage_axis_use(stage, kernel_axis) >= AXIS_GROUPED)
            picks_widen(picks, picks->first, picks_end(picks), map, axis);
    }
}

// Cuts down what a link leads to, given the part of its outer indices that is kept. Afterwards the
// link starts from places in that part.
static bool link_narrow(Narrowing *narrowing, Link *link, const Part *outer, Error *error) {
    Arena *arena = &narrowing->graph->arena;
    Node *node = &narrowing->graph->nodes[link->node];
    Part part;
    if (!map_narrow(&link->map, outer, arena, &part, error))
        return false;
    if (node->kind == NODE_DATASET)
        return link_narrow_dataset(narrowing, link, &part, error);
    if (narrowing->users[link->node] > 1) {
        link_keep_whole(link, &part, &node->shape);
        return true;
    }
    if (node->kind == NODE_TABLE)
        return part_is_whole(&part, &node->shape) ||
               table_narrow(node, &part.along[LAST_AXIS], arena, error);
    part_fit_stage(&part, &node->stage, &link->map);
    narrowing->kept[link->node] = part;
    return true;
}

// The box of one input that a stage reads, along those axes where it reads a range.
static Box input_reach(const Graph *graph, const Stage *stage, int input, const Part *kernel) {
    Box box;
    for (int axis = 0; axis < AXES; axis++) {
        bool is_range = stage_axis_use(stage, axis) >= AXIS_GROUPED;
        box.start[axis] = is_range ? kernel->along[axis].first : 0;
        box.count[axis] = is_range ? picks_count(&kernel->along[axis]) : 1;
    }
    Box reach = stage_reach(graph, stage, input, &box, REACH_EXACT);
    // If every result is the fill, nothing will be read, and so any box will do.
    return box_voxels(&reach) > 0 ? reach : stage->source_box;
}

// Finds what a stage's primitive reads of one input for a subset of its kernel indices.
static bool input_needed(Narrowing *narrowing, const Stage *stage, int input, const Part *kernel,
                         Part *needed, Error *error) {
    Box reach = input_reach(narrowing->graph, stage, input, kernel);
    *needed = *kernel;
    for (int axis = 0; axis < AXES; axis++) {
        AxisUse use = stage_kind(stage)->axis_use(stage, input, axis);
        Picks *picks = &needed->along[axis];
        if (use >= AXIS_GROUPED)
            *picks = picks_range(reach.start[axis], reach.count[axis]);
        else if (use == AXIS_LOOKED_UP &&
                 !take_pack(narrowing->graph, narrowing->users, stage, axis, picks, error))
            return false;
    }
    return true;
}

// Makes a stage agree with inputs that have been cut down. Along most axes, its indices become
// places among those that are kept. Where the work depends on the position, they stay as they were,
// and the maps on either side make up the difference.
static void stage_renumber(Stage *stage, const Part *kernel, const Part *needed) {
    for (int axis = 0; axis < AXES; axis++) {
        if (stage_axis_use(stage, axis) != AXIS_POSITIONED) {
            int64_t count = picks_count(&needed[INPUT_SOURCE].along[axis]);
            stage->source_shape.length[axis] = stage->source_box.count[axis] = count;
            continue;
        }
        stage->placement.offset[axis] += kernel->along[axis].first;
        for (int input = 0; input < stage_primitive_inputs(stage); input++) {
            Map to_places = map_identity();
            to_places.offset[axis] = -needed[input].along[axis].first;
            stage->input[input].map = map_compose(&stage->input[input].map, &to_places);
        }
    }
}

// A slanted need cannot be cut out as a part. All that can be done is to tell the planner.
static void mark_thin_source(Narrowing *narrowing, const Node *node) {
    int number = node->stage.input[INPUT_SOURCE].node, count = narrowing->graph->node_count;
    if (number < count && narrowing->users[number] > 1)
        return;
    Node *source =
        number < count ? &narrowing->graph->nodes[number] : &narrowing->parts[number - count];
    Shape shape = number < count ? part_shape(&narrowing->kept[number], AXES) : source->shape;
    source->is_thinly_used =
        node->is_thinly_used ||
        (node_has_affine_positions(node) &&
         shape_voxels(&node->shape) * stage_taps(&node->stage) * THIN_USE <= shape_voxels(&shape));
}

static bool stage_narrow(Narrowing *narrowing, Node *node, const Part *part, Error *error) {
    Stage *stage = &node->stage;
    if (!part_is_whole(part, &node->shape))
        node->serial = NO_NODE;
    node->shape = part_shape(part, node->shape.rank);
    for (int i = stage_primitive_inputs(stage); i < stage->input_count; i++)
        if (!link_narrow(narrowing, &stage->input[i], part, error))
            return false;
    Part kernel, needed[MAX_PRIMITIVE_INPUTS] = {0};
    if (!map_narrow(&stage->placement, part, &narrowing->graph->arena, &kernel, error))
        return false;
    // The source comes last, since what is needed of it may depend on what is left of a table.
    for (int i = stage_primitive_inputs(stage) - 1; i >= 0; i--)
        if (!input_needed(narrowing, stage, i, &kernel, &needed[i], error) ||
            !link_narrow(narrowing, &stage->input[i], &needed[i], error))
            return false;
    stage_renumber(stage, &kernel, needed);
    mark_thin_source(narrowing, node);
    return true;
}

// The new nodes go first, since a node may link only to earlier ones.
static bool graph_add_parts(Graph *graph, const Node *parts, int part_count, Error *error) {
    int old_count = graph->node_count, count = old_count + part_count;
    Node *nodes = memory_new((size_t)count, sizeof *nodes, error);
    if (!nodes)
        return false;
    for (int number = 0; number < count; number++) {
        Node *node = &nodes[number];
        *node = number < part_count ? parts[number] : graph->nodes[number - part_count];
        if (node->serial == NO_NODE)
            node->serial = old_count + 1 + number;
        int *references[MAX_REFERENCES];
        for (int i = node_references(node, references) - 1; i >= 0; i--)
            *references[i] = (*references[i] + part_count) % count;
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
        narrowing->kept[number] = part_whole(&graph->nodes[number].shape);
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
                           .kept = arena_new(&arena, count, sizeof(Part), error)};
    bool ok = narrowing.users && narrowing.kept && narrow_stages(&narrowing, error) &&
              graph_add_parts(graph, narrowing.parts, narrowing.part_count, error);
    free(narrowing.parts);
    arena_free(&arena);
    return ok;
}
