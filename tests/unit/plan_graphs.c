#include "tests/unit/plan_graphs.h"

#include "src/steps/window.h"
#include <math.h>
#include <string.h>

enum { MOST_RANDOM_VOXELS = 1500 };

static const Shape SINGLE_VOXEL = {AXES, {1, 1, 1, 1, 1, 1}};

void draft_start(Draft *draft) {
    draft->graph = (Graph){.nodes = draft->nodes, .datasets = draft->datasets};
    memcpy(draft->graph.storage.chunk, SINGLE_VOXEL.length, sizeof SINGLE_VOXEL.length);
}

static int draft_node(Draft *draft, Node node) {
    draft->nodes[draft->graph.node_count] = node;
    return draft->graph.node_count++;
}

int draft_dataset(Draft *draft, Shape shape, DType type, const Shape *chunk) {
    int number = draft->graph.dataset_count++;
    DatasetInfo *info = &draft->infos[number];
    *info = (DatasetInfo){.shape = shape, .type = type, .filtered = chunk != NULL};
    memcpy(info->chunk, (chunk ? chunk : &SINGLE_VOXEL)->length, sizeof info->chunk);
    info->stored_bytes = extent_voxels(shape.length) * dtype_size(type) / (chunk ? 3 : 2) * 2;
    info->staging_bytes = chunk ? 2 * extent_voxels(info->chunk) * dtype_size(type) : 0;
    draft->datasets[number] = info;
    return draft_node(
        draft, (Node){.kind = NODE_DATASET, .shape = shape, .type = type, .dataset = number});
}

// Without the shape that it gives, which is the source's for now.
static Node stage_over(const Draft *draft, Link source, Shape seen, Primitive primitive) {
    return (Node){.kind = NODE_STAGE,
                  .shape = seen,
                  .type = draft->nodes[source.node].type,
                  .stage = {.recipe = {.primitive = primitive, .working = DTYPE_F64, .fill = -7},
                            .placement = map_identity(),
                            .source_shape = seen,
                            .source_box = shape_box(&seen),
                            .input[INPUT_SOURCE] = source,
                            .input_count = 1,
                            .percentiles.node = NO_NODE}};
}

static Node plain_stage(const Draft *draft, int source, Primitive primitive) {
    return stage_over(draft, (Link){source, map_identity()}, draft->nodes[source].shape, primitive);
}

int draft_copy(Draft *draft, int source) {
    return draft_node(draft, plain_stage(draft, source, PRIMITIVE_COPY));
}

static void swap_outer_axes(Map *map, Shape *outer, int one, int other) {
    int64_t length = outer->length[one];
    outer->length[one] = outer->length[other];
    outer->length[other] = length;
    for (int axis = 0; axis < AXES; axis++)
        if (map->axis[axis] == one || map->axis[axis] == other)
            map->axis[axis] = one + other - map->axis[axis];
}

int draft_transpose(Draft *draft, int source, int one_axis, int other_axis) {
    Node node = plain_stage(draft, source, PRIMITIVE_COPY);
    swap_outer_axes(&node.stage.placement, &node.shape, one_axis, other_axis);
    return draft_node(draft, node);
}

static Resample *resample_last_axes(Node *node, int count) {
    Resample *resample = &node->stage.recipe.resample;
    *resample = (Resample){.axis_count = count, .order = 1};
    for (int row = 0; row < count; row++) {
        resample->axis[row] = AXES - count + row;
        resample->length[row] = node->shape.length[AXES - count + row];
    }
    return resample;
}

static void keep_centre(Resample *resample) {
    for (int row = 0; row < resample->axis_count; row++)
        for (int column = 0; column < resample->axis_count; column++)
            resample->offset[row] += ((row == column) - resample->matrix[row][column]) *
                                     (double)(resample->length[column] - 1) / 2;
}

int draft_rotate(Draft *draft, int source, const double about[3], double degrees) {
    Node node = plain_stage(draft, source, PRIMITIVE_RESAMPLE);
    Resample *resample = resample_last_axes(&node, 3);
    double norm = hypot(hypot(about[0], about[1]), about[2]), angle = degrees * M_PI / 180;
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 3; column++) {
            double along = about[row] * about[column] / (norm * norm) * (1 - cos(angle));
            double sign = column == (row + 1) % 3 ? 1 : -1;
            resample->matrix[row][column] =
                along +
                (row == column ? cos(angle) : sign * about[3 - row - column] / norm * sin(angle));
        }
    }
    keep_centre(resample);
    return draft_node(draft, node);
}

int draft_rotate_slices(Draft *draft, int source, double degrees) {
    Node node = plain_stage(draft, source, PRIMITIVE_RESAMPLE);
    Resample *resample = resample_last_axes(&node, 2);
    double angle = degrees * M_PI / 180;
    resample->matrix[0][0] = resample->matrix[1][1] = cos(angle);
    resample->matrix[0][1] = sin(angle);
    resample->matrix[1][0] = -sin(angle);
    keep_centre(resample);
    return draft_node(draft, node);
}

static void stage_sum(Node *node, int axis, int64_t factor) {
    Reduce *reduce = &node->stage.recipe.reduce;
    *reduce = (Reduce){.reducer = REDUCE_SUM, .factor = {1, 1, 1, 1, 1, 1}, .divisor = 1};
    reduce->factor[axis] = factor;
    node->shape.length[axis] = divide_up(node->shape.length[axis], factor);
}

int draft_sum(Draft *draft, int source, int axis, int64_t factor) {
    Node node = plain_stage(draft, source, PRIMITIVE_REDUCE);
    stage_sum(&node, axis, factor);
    node.type = DTYPE_F64;
    return draft_node(draft, node);
}

static void stage_take(Draft *draft, Node *node, int axis, const int64_t *indices, int64_t count) {
    Node table = {
        .kind = NODE_TABLE, .shape = shape_make(1, &count), .type = DTYPE_I64, .table = indices};
    Map along_axis = {.axis[LAST_AXIS] = axis, .step[LAST_AXIS] = 1};
    node->stage.input[node->stage.input_count++] = (Link){draft_node(draft, table), along_axis};
    node->stage.recipe.take_axis = axis;
    node->shape.length[axis] = count;
}

int draft_take(Draft *draft, int source, int axis, const int64_t *indices, int64_t count) {
    Node node = plain_stage(draft, source, PRIMITIVE_TAKE);
    stage_take(draft, &node, axis, indices, count);
    return draft_node(draft, node);
}

static void stage_add(Stage *stage, Link operand) {
    Recipe *recipe = &stage->recipe;
    recipe->op[recipe->op_count++] = (Op){OP_ADD, .operand = recipe->operand_count++};
    stage->input[stage->input_count++] = operand;
}

void draft_add(Draft *draft, int stage, int operand) {
    Link link = {operand, map_identity()};
    for (int axis = 0; axis < AXES; axis++)
        link.map.step[axis] = draft->nodes[operand].shape.length[axis] > 1;
    stage_add(&draft->nodes[stage].stage, link);
}

void draft_chunk_output(Draft *draft, Shape chunk) {
    draft->graph.storage = (Storage){.chunked = true, .compression = COMPRESSION_GZIP};
    memcpy(draft->graph.storage.chunk, chunk.length, sizeof chunk.length);
}

// Turns the shape into the one seen through the moves.
static Map random_moves(Dice *dice, Shape *shape, int largest_step) {
    Map map = map_identity();
    for (int axis = 0; axis < AXES; axis++) {
        int64_t length = shape->length[axis];
        int step = dice_chance(dice, 0.2) ? dice_range(dice, 1, largest_step) : 1;
        int skipped = dice_chance(dice, 0.2) ? dice_range(dice, 0, (length - 1) / 2) : 0;
        bool flips = dice_chance(dice, 0.3);
        shape->length[axis] = divide_up(length - skipped, step);
        map.offset[axis] = flips ? length - 1 - skipped : skipped;
        map.step[axis] = flips ? -step : step;
        if (dice_chance(dice, 0.03)) {
            map.step[axis] = 0;
            shape->length[axis] = 1;
        }
    }
    if (dice_chance(dice, 0.5))
        swap_outer_axes(&map, shape, dice_range(dice, 2, LAST_AXIS),
                        dice_range(dice, 3, LAST_AXIS));
    return map;
}

static void random_resample(Dice *dice, Node *node) {
    Resample *resample = resample_last_axes(node, dice_range(dice, 1, 3));
    resample->order = DICE_PICK(dice, int, 0, 1, 3);
    resample->mode = (Mode)dice_range(dice, MODE_CONSTANT, MODE_MIRROR);
    // Halves put many positions on ties and edges.
    double grid = DICE_PICK(dice, double, 1, 2, 3, 1e9);
    for (int row = 0; row < resample->axis_count; row++) {
        double far = (double)resample->length[row] * (dice_chance(dice, 0.2) ? 4 : 0.5);
        resample->offset[row] = round(dice_real(dice, -far / 2, far) * grid) / grid;
        for (int column = 0; column < resample->axis_count; column++)
            resample->matrix[row][column] =
                round((dice_real(dice, -0.8, 0.8) + (row == column)) * grid) / grid;
    }
}

static void random_prefilter(Dice *dice, Node *node, int axis) {
    Mode mode = (Mode)dice_range(dice, MODE_CONSTANT, MODE_MIRROR);
    int64_t margin = mode == MODE_NEAREST || mode == MODE_GRID_CONSTANT ? PREFILTER_REACH : 0;
    node->stage.recipe.prefilter = (Prefilter){axis, mode, node->shape.length[axis], margin};
    node->shape.length[axis] += 2 * margin;
}

static void random_separable(Dice *dice, Node *node, int axis) {
    Recipe *recipe = &node->stage.recipe;
    recipe->window = window_start(&node->shape, (Mode)dice_range(dice, MODE_CONSTANT, MODE_WRAP));
    recipe->window.size[axis] = dice_range(dice, 2, 12);
    recipe->window.size[dice_range(dice, 3, LAST_AXIS)] = dice_range(dice, 2, 5);
    for (int i = 0; i < AXES; i++)
        recipe->separable.peak[i] = recipe->separable.decay[i] = 0.5;
}

static void random_take(Draft *draft, Dice *dice, Node *node, int axis) {
    int64_t length = node->shape.length[axis], count = dice_range(dice, 1, length + 3);
    int64_t *indices = arena_new(&draft->graph.arena, (size_t)count, sizeof *indices, &(Error){0});
    bool is_scattered = dice_chance(dice, 0.5);
    for (int64_t i = 0; i < count; i++)
        indices[i] = is_scattered ? dice_range(dice, 0, length - 1) : i * length / count;
    stage_take(draft, node, axis, indices, count);
}

static void random_padding(Dice *dice, Node *node, int axis) {
    Stage *stage = &node->stage;
    int before = dice_range(dice, 0, 5);
    stage->source_box.start[axis] = before;
    node->shape.length[axis] += before + dice_range(dice, 0, 5);
    stage->source_shape = node->shape;
    Map shift = map_identity();
    shift.offset[axis] = -before;
    stage->input[INPUT_SOURCE].map = map_compose(&stage->input[INPUT_SOURCE].map, &shift);
}

// Any earlier node will do, as it is broadcast along the axes where it is too short. Only a table
// will not, since it belongs to its take.
static Link random_operand(const Draft *draft, Dice *dice, int operand, const Shape *shape) {
    operand -= draft->nodes[operand].kind == NODE_TABLE;
    Link link = {operand, map_identity()};
    for (int axis = 0; axis < AXES; axis++) {
        int64_t length = draft->nodes[operand].shape.length[axis];
        bool flips = dice_chance(dice, 0.3);
        link.map.offset[axis] = flips ? length - 1 : 0;
        link.map.step[axis] = length < shape->length[axis] ? 0 : flips ? -1 : 1;
    }
    return link;
}

static int random_stage(Draft *draft, Dice *dice, int source) {
    Shape seen = draft->nodes[source].shape;
    Link link = {source, random_moves(dice, &seen, 3)};
    Primitive primitive = (Primitive)dice_range(dice, PRIMITIVE_COPY, PRIMITIVE_REDUCE);
    if (primitive == PRIMITIVE_PREFILTER && dice_chance(dice, 0.5))
        primitive = PRIMITIVE_SEPARABLE;
    if (extent_voxels(seen.length) > MOST_RANDOM_VOXELS)
        primitive = PRIMITIVE_REDUCE;
    Node node = stage_over(draft, link, seen, primitive);
    int axis = dice_range(dice, 3, LAST_AXIS);
    switch (primitive) {
    case PRIMITIVE_COPY: random_padding(dice, &node, axis); break;
    case PRIMITIVE_TAKE: random_take(draft, dice, &node, axis); break;
    case PRIMITIVE_PREFILTER: random_prefilter(dice, &node, axis); break;
    case PRIMITIVE_SEPARABLE: random_separable(dice, &node, axis); break;
    case PRIMITIVE_RESAMPLE: random_resample(dice, &node); break;
    case PRIMITIVE_MEDIAN:
    case PRIMITIVE_SORT:
    case PRIMITIVE_VOTE:
    case PRIMITIVE_WARP:
    case PRIMITIVE_REDUCE: stage_sum(&node, axis, dice_range(dice, 2, 4)); break;
    }
    node.stage.placement = random_moves(dice, &node.shape, 1);
    for (int i = dice_range(dice, -2, 2); i > 0; i--)
        stage_add(&node.stage,
                  random_operand(draft, dice, dice_range(dice, 0, source), &node.shape));
    if (dice_chance(dice, 0.1))
        node.stage.percentiles.node = source;
    return draft_node(draft, node);
}

static Shape random_chunk(Dice *dice, Shape shape) {
    for (int axis = 0; axis < AXES; axis++)
        shape.length[axis] = dice_range(dice, 1, shape.length[axis]);
    return shape;
}

// Stages that reduce one axis straight after each other, as a long reduction has them.
static int random_chain(Draft *draft, Dice *dice, int node) {
    int axis = dice_range(dice, 3, LAST_AXIS);
    for (int stages = dice_range(dice, 2, 3); stages > 0; stages--)
        node = draft_sum(draft, node, axis, dice_range(dice, 2, 5));
    return node;
}

void draft_random(Draft *draft, Dice *dice) {
    static const int longest[AXES] = {900, 45, 14, 7, 4, 3};
    draft_start(draft);
    int rank = DICE_PICK(dice, int, 1, 2, 2, 3, 3, 3, 4, 6);
    int64_t lengths[AXES];
    for (int axis = 0; axis < rank; axis++)
        lengths[axis] = dice_range(dice, 1, longest[rank - 1]);
    Shape shape = shape_make(rank, lengths), chunk = random_chunk(dice, shape);
    int node = draft_dataset(draft, shape, DTYPE_F64, dice_chance(dice, 0.5) ? &chunk : NULL);
    for (int stages = dice_range(dice, 1, 4); stages > 0; stages--)
        node = dice_chance(dice, 0.15) ? random_chain(draft, dice, node)
                                       : random_stage(draft, dice, node);
    if (dice_chance(dice, 0.3))
        draft_chunk_output(draft, random_chunk(dice, draft->nodes[node].shape));
}
