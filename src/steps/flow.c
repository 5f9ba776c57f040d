#include "src/steps/flow.h"

#include "core/mosaic.h"
#include "src/job/stated.h"
#include "src/job/tables.h"
#include "src/steps/number.h"
#include "src/steps/primitives/primitive.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void label_add(Text *label, const char *words) {
    enum { LONGEST = 60 };
    size_t used = strlen(label->text);
    if (*words == '\0' || strstr(label->text, "..."))
        return;
    bool fits = used == 0 || used + strlen(words) <= LONGEST;
    snprintf(label->text + used, sizeof label->text - used, "%s%s", used ? " + " : "",
             fits ? words : "...");
}

static bool flow_is_open(const Flow *flow) {
    return flow->link.node == NO_NODE;
}

static const Node *flow_node(const Flow *flow) {
    return flow_is_open(flow) ? &flow->open : &flow->lowering->graph->nodes[flow->link.node];
}

// Whether the moves since the last stage have kept every voxel. They repeat none, so it is enough
// to count.
static bool flow_is_whole(const Flow *flow) {
    return extent_voxels(flow->shape.length) == extent_voxels(flow_node(flow)->shape.length);
}

// Positions are for the last axes, and in RGB tiles or ImageJ's stacks those are not all of space.
static void warn_of_placed_channels(const Flow *flow, const DatasetInfo *info) {
    for (int axis = 0; axis < AXES; axis++)
        if (dataset_is_placed(info, axis) && flow->start_axes.axis[axis].kind == AXIS_CHANNEL)
            warnings_add(flow->lowering->warnings,
                         "the mosaic moves its tiles along their channels, since 'positions' is "
                         "for the last of the axes %s; give 0 in the channels' place, or first "
                         "transpose the tiles in a batch",
                         axes_text(&flow->start_axes, flow->shape.rank).text);
}

bool flow_start(Flow *flow, Lowering *lowering, const Value *table, int dataset, Error *error) {
    const DatasetInfo *info = lowering->graph->datasets[dataset];
    Operand whole;
    if (!lowering_read(lowering, dataset, &whole, error))
        return false;
    *flow = (Flow){.lowering = lowering,
                   .table = table,
                   .is_source = table != table_find(lowering->root, "input"),
                   .shape = whole.shape,
                   .link = whole.link,
                   .missing = tables_missing(lowering->root, table),
                   .label = info->label,
                   .start_axes = info->axes,
                   .lineage = lineage_start(&whole.shape)};
    flow->lineage.values_copied = info->type == info->stored_type || info->has_other_sign;
    if (info->has_other_sign && !lowering_wrap_mark(lowering, &flow->missing, info->type, error))
        return false;
    const Value *mark = flow->missing;
    if (info->mosaic && !info->mosaic->is_exact) {
        flow->lineage.values_copied = false;
        flow->missing = NULL; // The reader has made them NaN, before it blended them.
    }
    if (!stated_axes_apply(table, &whole.shape, &flow->start_axes, lowering->warnings, error))
        return false;
    warn_of_placed_channels(flow, info);
    return !mark || number_check_fits(mark, info->type, "the dataset's", error);
}

bool flow_trace(Flow *flow, const IndexChange *change, const Shape *shape, Error *error) {
    return shape_check_size(shape, flow->step, "this step's result", error) &&
           lineage_change(&flow->lineage, change, &flow->shape, shape, flow->lowering, flow->step,
                          error);
}

void flow_name_move(Flow *flow) {
    label_add(&flow->moves_label, step_kind(flow->step)->name);
}

bool flow_move(Flow *flow, const Map *map, const Shape *shape, Error *error) {
    IndexChange change = change_from_map(map);
    if (!flow_trace(flow, &change, shape, error))
        return false;
    // A stride along an axis of length 1 means nothing, and a product of them could overflow.
    Map tidy = *map;
    for (int axis = 0; axis < AXES; axis++)
        if (shape->length[tidy.axis[axis]] == 1 && llabs(tidy.step[axis]) > 1)
            tidy.step[axis] = 1;
    flow->link.map = map_compose(&flow->link.map, &tidy);
    flow->shape = *shape;
    if (flow->step && step_kind(flow->step)->effect == STEP_MOVES)
        flow_name_move(flow);
    return true;
}

static void warn_of_rounding(const Lowering *lowering, int number) {
    const Node *node = &lowering->graph->nodes[number];
    if (node->type == DTYPE_U64 || node->type == DTYPE_I64)
        warnings_add(lowering->warnings,
                     "64-bit integers are computed as float64, which rounds those beyond 2^53; "
                     "only moves and order 0 resampling, with no change of type, keep every bit");
}

bool flow_close(Flow *flow, Error *error) {
    if (!flow_is_open(flow))
        return true;
    Lowering *lowering = flow->lowering;
    Node *node = &flow->open;
    Recipe *recipe = &node->stage.recipe;
    if (!recipe->copies_bits)
        warn_of_rounding(lowering, node->stage.input[INPUT_SOURCE].node);
    for (int i = stage_primitive_inputs(&node->stage); i < node->stage.input_count; i++)
        warn_of_rounding(lowering, node->stage.input[i].node);
    if (!recipe->counts_losses)
        recipe->nan_bits = dtype_nan_bits(node->type);
    node->label = arena_printf(&lowering->graph->arena, error, "%s",
                               flow->open_label.text[0] ? flow->open_label.text : "copy");
    return node->label && lowering_add_node(lowering, node, &flow->link.node, error);
}

// A step that has turned out to be a move opens no stage and adds no op, so it never comes here.
static void flow_note_change(Flow *flow) {
    flow->lineage.values_changed |= flow->step && step_effect(flow->step) != STEP_MOVES;
}

// The new stage copies bits unchanged, until flow_convert() is called.
static Stage *flow_open_stage(Flow *flow, Primitive primitive, const Shape *shape,
                              const char *label, Error *error) {
    flow_note_change(flow);
    if (!flow_close(flow, error))
        return NULL;
    DType stored = flow_node(flow)->type;
    flow->open = (Node){.kind = NODE_STAGE, .shape = *shape, .type = stored};
    Stage *stage = &flow->open.stage;
    *stage = (Stage){
        .recipe = {.primitive = primitive, .copies_bits = true, .working = flow->lowering->working},
        .placement = map_identity(),
        .source_shape = flow->shape,
        .source_box = shape_box(&flow->shape),
        .input[INPUT_SOURCE] = flow->link,
        .input_count = 1,
        .percentiles.node = NO_NODE};
    flow->open_label = flow->moves_label;
    flow->moves_label = (Text){""};
    label_add(&flow->open_label, label);
    flow->shape = *shape;
    flow->link = (Link){NO_NODE, map_identity()};
    return stage;
}

static void flow_convert(Flow *flow, DType type) {
    flow->open.type = type;
    flow->open.stage.recipe.copies_bits = false;
    flow->lineage.values_copied = false;
}

Stage *flow_open(Flow *flow, Primitive primitive, const Shape *shape, const char *label,
                 Error *error) {
    Stage *stage = flow_open_stage(flow, primitive, shape, label, error);
    if (stage)
        flow_convert(flow, flow->lowering->working);
    return stage;
}

// Moves after the open stage become part of it.
static void flow_place(Flow *flow) {
    Stage *stage = &flow->open.stage;
    stage->placement = map_compose(&stage->placement, &flow->link.map);
    for (int i = stage_primitive_inputs(stage); i < stage->input_count; i++)
        stage->input[i].map = map_compose(&stage->input[i].map, &flow->link.map);
    flow->open.shape = flow->shape;
    flow->link.map = map_identity();
    label_add(&flow->open_label, flow->moves_label.text);
    flow->moves_label = (Text){""};
}

static bool stage_is_plain_copy(const Stage *stage) {
    return stage->recipe.primitive == PRIMITIVE_COPY &&
           box_voxels(&stage->source_box) == extent_voxels(stage->source_shape.length);
}

// Short parts never add up to a long tail, so a job without formulas keeps to its quickest kernels.
static bool stage_has_room(const Stage *stage, const TailPart *part) {
    const Recipe *recipe = &stage->recipe;
    int ops = recipe->op_count + part->op_count;
    int operands = recipe->operand_count + part->operand_count;
    if (tail_is_short(recipe) && ops_are_short(part->ops, part->op_count, part->operand_count))
        return ops <= MAX_SHORT_OPS && operands <= MAX_SHORT_OPERANDS;
    return stage_is_plain_copy(stage) && ops <= MAX_OPS && operands <= MAX_OPERANDS;
}

// An open stage with the flow's indices, and room in its tail for the part, which may be empty.
static Stage *flow_extend(Flow *flow, const TailPart *part, Error *error) {
    if (!flow_is_open(flow) || !flow_is_whole(flow) || !stage_has_room(&flow->open.stage, part))
        return flow_open_stage(flow, PRIMITIVE_COPY, &flow->shape, "", error);
    flow_place(flow);
    return &flow->open.stage;
}

static bool flow_append(Flow *flow, const TailPart *part, const char *label, Error *error) {
    Stage *stage = flow_extend(flow, part, error);
    if (!stage)
        return false;
    Recipe *recipe = &stage->recipe;
    for (int i = 0; i < part->op_count; i++) {
        Op op = part->ops[i];
        if (op.operand != NO_OPERAND && op.operand < FIRST_SHELF)
            op.operand = (int16_t)(op.operand + recipe->operand_count);
        recipe->op[recipe->op_count++] = op;
    }
    for (int i = 0; i < part->operand_count; i++)
        stage->input[stage->input_count++] = part->operands[i];
    recipe->operand_count += part->operand_count;
    flow_convert(flow, flow->lowering->working);
    label_add(&flow->open_label, label);
    return true;
}

bool flow_mark_missing(Flow *flow, Error *error) {
    if (!flow->missing)
        return true;
    Op op = {OP_MISSING, NO_OPERAND,
             .value = (double)number_rounded(flow->missing->number, flow_node(flow)->type)};
    flow->missing = NULL;
    return flow_append(flow, &(TailPart){&op, .op_count = 1}, "missing", error);
}

bool flow_apply_tail(Flow *flow, const TailPart *part, Error *error) {
    flow_note_change(flow);
    return flow_mark_missing(flow, error) &&
           flow_append(flow, part, step_kind(flow->step)->name, error);
}

bool flow_apply(Flow *flow, const Op *ops, int count, const Link *operand, Error *error) {
    Op numbered[MAX_SHORT_OPS] = {0};
    for (int i = 0; i < count; i++) {
        numbered[i] = ops[i];
        numbered[i].operand = operand && i == 0 ? 0 : NO_OPERAND;
    }
    return flow_apply_tail(flow, &(TailPart){numbered, count, operand, operand ? 1 : 0}, error);
}

// Whether the output has a mark of its own for the bad pixels that are still unmarked.
static bool flow_changes_mark(const Flow *flow) {
    const Value *mark = flow->lowering->output_missing;
    return flow->missing && mark && mark->number != flow->missing->number;
}

// Whether voxels of this type now will be the output's, bit for bit.
static bool flow_only_moves_on(const Flow *flow, DType type) {
    return !flow->is_source && flow->later_effect == STEP_MOVES &&
           type == flow->lowering->output_type && !flow_changes_mark(flow);
}

// A fill may be rounded to the stored type only where it would be so rounded anyway.
static bool flow_can_store(const Flow *flow, long double fill, DType type) {
    return number_fits(fill, type) &&
           (isnan(fill) || number_rounded(fill, type) == fill || type == flow->lowering->working ||
            flow_only_moves_on(flow, type));
}

Stage *flow_open_picking(Flow *flow, Primitive primitive, const Shape *shape, const Value *fill,
                         Error *error) {
    // Marking can wait, unless a fill might then be taken for a bad pixel.
    if (primitive_kind(primitive)->may_fill && !flow_only_moves_on(flow, flow_node(flow)->type) &&
        !flow_mark_missing(flow, error))
        return NULL;
    Stage *stage = flow_open_stage(flow, primitive, shape, step_kind(flow->step)->name, error);
    if (!stage || !fill)
        return stage;
    stage->recipe.fill = (double)fill->number;
    if (flow->label == LABEL_BOOL && fill->number != 0 && fill->number != 1)
        flow->lowering->keeps_labels &= flow->is_source;
    if (flow_can_store(flow, fill->number, flow->open.type))
        stage->recipe.fill_bits = number_bits(fill->number, flow->open.type);
    else
        flow_convert(flow, flow->lowering->working);
    return stage;
}

bool flow_check_fill(const Flow *flow, const Value *fill, Error *error) {
    const Lowering *lowering = flow->lowering;
    if (!fill || flow->is_source || flow->later_effect >= STEP_SELECTS)
        return true;
    if (isnan(fill->number) && flow->lowering->output_missing)
        return true;
    if (lowering->keeps_labels && flow->label == LABEL_BOOL && fill->number != 0 &&
        fill->number != 1)
        return value_refuse(fill, error,
                            "%s = %.15Lg does not fit the output's type, bool; use 0 or 1, or set "
                            "output.dtype",
                            fill->key, fill->number);
    if (number_check_fits(fill, lowering->output_type, "the output's", error))
        return true;
    size_t used = strlen(error->message);
    snprintf(error->message + used, sizeof error->message - used, ", or set output.dtype");
    return false;
}

bool flow_gather(Flow *flow, int *node, Error *error) {
    if (!flow_mark_missing(flow, error) || !flow_close(flow, error))
        return false;
    Flow part = *flow;
    if (!flow_is_whole(&part) &&
        !(flow_extend(&part, &(TailPart){0}, error) && flow_close(&part, error)))
        return false;
    *node = part.link.node;
    return true;
}

bool flow_store(Flow *flow, Error *error) {
    DType type = flow->lowering->output_type;
    const Value *nan_as = flow->lowering->output_missing;
    if (nan_as && !number_check_fits(nan_as, type, "the output's", error))
        return false;
    if ((flow_node(flow)->type != type || flow_changes_mark(flow)) &&
        !flow_mark_missing(flow, error))
        return false;
    Stage *stage = flow_extend(flow, &(TailPart){0}, error);
    if (!stage)
        return false;
    if (flow->open.type != type || (nan_as && dtype_is_float(type)))
        flow_convert(flow, type);
    stage->recipe.counts_losses = true;
    stage->recipe.nan_bits = nan_as ? number_bits(nan_as->number, type) : dtype_nan_bits(type);
    return flow_close(flow, error);
}
