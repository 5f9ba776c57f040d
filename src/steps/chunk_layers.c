#include "src/steps/chunk_layers.h"

#include "src/steps/primitives/primitive.h"

#include <stdlib.h>

// Contiguous storage is read as if it had chunks of this size, since smaller reads cost more in
// calls than they save in bytes.
enum { LEAST_READ_BYTES = 64 << 10 };

static const ChunkLayers SINGLE_INDICES = {.depth = 1}, BLOCKED = {.depth = 1, .is_blocked = true};

int64_t dataset_depth(const DatasetInfo *dataset, int axis) {
    if (extent_voxels(dataset->chunk) > 1)
        return dataset->chunk[axis];
    int64_t bytes = dtype_size(dataset->type);
    for (int inner = axis + 1; inner < AXES; inner++)
        bytes *= dataset->shape.length[inner];
    return divide_up(LEAST_READ_BYTES, bytes);
}

static ChunkLayers layers_join(ChunkLayers one, ChunkLayers other) {
    ChunkLayers both = other.depth > one.depth ? other : one;
    both.has_stride = one.has_stride || other.has_stride;
    both.is_blocked = one.is_blocked || other.is_blocked || (both.has_stride && both.depth > 1);
    return both;
}

// The layers of a map's inner axis, as its outer indices see them.
static ChunkLayers layers_outside(ChunkLayers inner, const Map *map, int axis) {
    int64_t step = map->step[axis], depth = inner.depth;
    if (llabs(step) > 1)
        return (ChunkLayers){
            .depth = 1, .has_stride = true, .is_blocked = inner.is_blocked || llabs(step) < depth};
    int64_t phase = ((inner.phase + map->offset[axis]) % depth + depth) % depth;
    inner.phase = step > 0 ? phase : depth - 1 - phase;
    return inner;
}

// The inner axis that moves with an outer one, or -1 if the map broadcasts along that.
static int map_inner_axis(const Map *map, int outer_axis) {
    for (int axis = 0; axis < AXES; axis++)
        if (map->step[axis] != 0 && map->axis[axis] == outer_axis)
            return axis;
    return -1;
}

// The layers of one input of a stage's primitive, along an axis of the stage's node.
static ChunkLayers input_layers(const Graph *graph, const int *users, const Stage *stage, int input,
                                int axis) {
    int kernel_axis = map_inner_axis(&stage->placement, axis);
    if (kernel_axis < 0)
        return BLOCKED;
    AxisUse use = stage_kind(stage)->axis_use(stage, input, kernel_axis);
    if (use == AXIS_BATCHED)
        return layers_outside(link_layers(graph, users, &stage->input[input], kernel_axis),
                              &stage->placement, kernel_axis);
    return use == AXIS_LOOKED_UP ? SINGLE_INDICES : BLOCKED;
}

static ChunkLayers stage_layers(const Graph *graph, const int *users, const Stage *stage,
                                int axis) {
    ChunkLayers layers = SINGLE_INDICES;
    for (int i = 0; i < stage->input_count; i++)
        layers = layers_join(layers, i < stage_primitive_inputs(stage)
                                         ? input_layers(graph, users, stage, i, axis)
                                         : link_layers(graph, users, &stage->input[i], axis));
    return layers;
}

ChunkLayers link_layers(const Graph *graph, const int *users, const Link *link, int outer_axis) {
    const Node *node = &graph->nodes[link->node];
    int axis = map_inner_axis(&link->map, outer_axis);
    if (axis < 0)
        return SINGLE_INDICES;
    ChunkLayers layers = SINGLE_INDICES;
    if (node->kind == NODE_DATASET)
        layers.depth = dataset_depth(graph->datasets[node->dataset], axis);
    else if (users[link->node] > 1)
        layers = BLOCKED;
    else if (node->kind == NODE_STAGE)
        layers = stage_layers(graph, users, &node->stage, axis);
    return layers_outside(layers, &link->map, axis);
}
